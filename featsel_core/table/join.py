"""Left-join a second table to the first on a key column."""

from dataclasses import replace

import numpy as np
import pandas as pd

from featsel_core.errors import InputError
from featsel_core.table import name_hints
from featsel_core.table.layout.column_names import make_unique_names
from featsel_core.table.messages import quote_list, quote_text
from featsel_core.table.plan.records import find_column
from featsel_core.table.table import JoinMapping, SecondFile, Table

MAX_CANDIDATE_KEYS = 20
# A column of either table, or its name in each. None means that the key is inferred.
JoinKey = str | tuple[str | None, str | None] | None


class TransposeRequiredError(InputError):
    """The second table's keys are the first table's column names, so the first must be transposed."""


def join_tables(first: Table, second: Table, on: JoinKey) -> Table:
    """Left-join `second` to `first`, many to one, preserving the row order of `first`."""
    left, right = _select_keys(first, second, on)
    left_key, right_key = str(left.name), str(right.name)
    right = right.dropna()
    if duplicates := right[right.duplicated()].unique().tolist():
        raise InputError(
            f"The key {quote_text(right_key)} has duplicates in {second.name}: {quote_list(duplicates)}. "
            "Each row may have only one match. Remove the duplicates, choose another key, or swap the files."
        )
    rows = np.append(right.index, -1)[pd.Index(right).get_indexer(left)]
    n_matched = (rows >= 0).sum()
    notes = [f"Joined {second.name} on {quote_text(left_key)}: {n_matched:,} of {len(rows):,} rows matched."]
    if unmatched_left := left[rows < 0].fillna("(blank)").tolist():
        notes.append(
            f"No match in {second.name} for {quote_list(unmatched_left)}, so its columns are missing there."
        )
    if unmatched_right := right[~right.isin(left)].tolist():
        notes.append(
            f"No match in {first.name} for {quote_list(unmatched_right)}, so those rows are not used."
        )
    added = second.frame.columns.drop(right_key).tolist()
    new_names = make_unique_names([*first.frame.columns, *added], notes)[first.frame.shape[1] :]
    renamed = dict(zip(added, new_names, strict=True))
    added_frame = pd.DataFrame(
        {new: _take_matched_rows(second.frame[old], rows) for old, new in renamed.items()}
    )
    # The second file has its own read options, so only questions that a plan edit can resolve are kept.
    questions = [
        replace(question, columns=(renamed[question.columns[0]],))
        for question in second.questions
        if not question.reread and question.columns[0] in renamed
    ]
    second_notes = [*second.notes, *(question.reason for question in second.questions if question.reread)]
    return replace(
        first,
        frame=pd.concat([first.frame, added_frame], axis=1),
        notes=(
            first.notes[0],
            *notes,
            *first.notes[1:],
            *(f"{second.name}: {note}" for note in second_notes),
        ),
        questions=(*first.questions, *questions),
        declared=first.declared | {new for old, new in renamed.items() if old in second.declared},
        conversions=first.conversions | {new: second.conversions[old] for old, new in renamed.items()},
        second=SecondFile(second.name, second.digest, second.options, (left_key, right_key)),
        _join_mapping=JoinMapping(second, rows, dict(zip(new_names, added, strict=True))),
    )


def list_unmatched_keys(table: Table) -> pd.DataFrame:
    """Return the file name, row number and key of every row of a joined `table` that has no match."""
    assert table.second and table._join_mapping
    second, rows, _ = table._join_mapping
    unmatched = (np.flatnonzero(rows < 0), np.setdiff1d(np.arange(len(second.frame)), rows))
    records = [
        (source.name, source.get_row_number(index), value)
        for source, key, indexes in zip((table, second), table.second.key, unmatched, strict=True)
        if indexes.size
        for index, value in _get_key_values(source, [key])[key].fillna("").iloc[indexes].items()
    ]
    return pd.DataFrame(records, columns=["file", "row", "key"])


def count_unmatched_rows(table: Table) -> int:
    """Return the length of `list_unmatched_keys(table)` without parsing the files again. 0 without a join."""
    if table._join_mapping is None:
        return 0
    second, rows, _ = table._join_mapping
    return int((rows < 0).sum()) + len(second.frame) - len(np.unique(rows[rows >= 0]))


def _take_matched_rows(column: pd.Series, rows: np.ndarray) -> pd.Series:
    if (rows < 0).any() and (column.dtype.kind == "b" or _has_large_integers(column)):
        column = column.astype("boolean" if column.dtype.kind == "b" else "str")
    taken = column.reindex(rows).reset_index(drop=True)
    return taken.cat.remove_unused_categories() if isinstance(taken.dtype, pd.CategoricalDtype) else taken


def _has_large_integers(column: pd.Series) -> bool:
    return column.dtype.kind in "iu" and column.abs().max() >= 2**53


def _select_keys(first: Table, second: Table, on: JoinKey) -> tuple[pd.Series, pd.Series]:
    """Return the values of the pair of key columns with the largest overlap, among those `on` allows."""
    left_name, right_name = _resolve_key_names(first, second, on)
    left_names = [left_name] if left_name else _list_candidate_keys(first, second)
    right_names = [right_name] if right_name else _list_candidate_keys(second, first)
    left, right = _get_key_values(first, left_names), _get_key_values(second, right_names)
    left_values, right_values = ({name: set(keys[name].dropna()) for name in keys} for keys in (left, right))

    def score_pair(pair: tuple[str, str]) -> tuple[int, bool]:
        left_key, right_key = pair
        shared = len(left_values[left_key] & right_values[right_key])
        same_name = _is_same_name(left_key, right_key)
        if not (left_name and right_name):
            # Small integers and labels such as yes and no overlap by coincidence.
            is_number = second.frame[right_key].dtype.kind in "iuf"
            is_named = same_name or left_name or right_name or all(map(_is_key_name, pair))
            if is_number and not (
                is_named or (_is_id_column(first, left_key) and _is_id_column(second, right_key))
            ):
                return 0, False
            is_varied = 2 * len(right_values[right_key]) > len(right) or right_name or _is_key_name(right_key)
            if not is_varied or 5 * shared < min(len(left_values[left_key]), len(right_values[right_key])):
                return 0, False
        return shared, same_name

    pairs = [(left_key, right_key) for left_key in left_names for right_key in right_names]
    best = max(pairs, key=score_pair, default=None)
    shared = score_pair(best)[0] if best else 0
    header = set(_normalize_keys(first.frame.columns.to_series()))
    if first.options.header_row == 0:
        # A header of numeric ids can be read as a data row.
        header = set(_normalize_keys(first.frame.iloc[0].dropna()))
    for name, values in right_values.items():
        if len(found := sorted(values & header)) > max(shared, 1, len(values) // 5):
            raise TransposeRequiredError(
                f"The ids in {quote_text(name)} of {second.name} ({quote_list(found)}) are column names in "
                f"{first.name}, so its samples are columns. Transpose it (--transpose) to join the two."
            )
    if best is None or not shared:
        examples = [
            f"{quote_text(name)} holds {quote_list(keys[name].dropna()[:2].tolist())}"
            for keys in (left, right)
            for name in keys.columns[:1]
        ]
        raise InputError(
            f"No key was found that {first.name} and {second.name} share: {', and '.join(examples)}. "
            "Name the key column, and check that it is spelled the same in both files."
        )
    return left[best[0]], right[best[1]]


def _resolve_key_names(first: Table, second: Table, on: JoinKey) -> tuple[str | None, str | None]:
    left, right = first.frame.columns.tolist(), second.frame.columns.tolist()
    if isinstance(on, str) and "=" in on and on not in left + right:
        on = on.partition("=")[::2]
    if isinstance(on, str):
        name = find_column(on, dict.fromkeys(left + right))
        matches = [[other for other in columns if _is_same_name(name, other)] for columns in (left, right)]
        left_key, right_key = (name if name in found else next(iter(found), None) for found in matches)
        return left_key, right_key
    left_key, right_key = on or (None, None)
    return left_key and find_column(left_key, left), right_key and find_column(right_key, right)


def _list_candidate_keys(table: Table, other: Table) -> list[str]:
    """List the columns that could be keys. A float column does not qualify by being in both tables."""
    dtypes, shared = table.frame.dtypes, {name.casefold() for name in other.frame.columns}
    likely = [
        name
        for name, dtype in dtypes.items()
        if _is_key_name(name) or (name.casefold() in shared and dtype.kind != "f")
    ]
    text = [name for name, dtype in dtypes.items() if dtype.kind in "OM"]
    return list(dict.fromkeys([*likely[:MAX_CANDIDATE_KEYS], *text[:MAX_CANDIDATE_KEYS], dtypes.index[0]]))


def _get_key_values(table: Table, columns: list[str]) -> pd.DataFrame:
    return table.original(columns).apply(_normalize_keys).where(table.frame[columns].notna())


def _normalize_keys(cells: pd.Series) -> pd.Series:
    """Return the keys as NFC text, so 007 differs from 7. -7.0 equals -7, and midnight equals its date."""
    text = cells.astype("str").str.strip().str.normalize("NFC")
    text = text.str.replace(r"^(-?\d+)\.0$", r"\1", regex=True)
    return text.str.replace(r"^(\d{4}-\d\d-\d\d)[ T]00:00(?::00(?:\.0+)?)?$", r"\1", regex=True)


def _is_id_column(table: Table, name: str) -> bool:
    """Return whether a column is unique, and either has a key name or is first and not a row number."""
    column = table.frame[name].dropna()
    is_row_number = column.dtype.kind in "iuf" and column.min() <= 1 and not table.options.transpose
    return column.is_unique and (_is_key_name(name) or (name == table.frame.columns[0] and not is_row_number))


def _is_same_name(name: str, other: str) -> bool:
    tokens = name_hints.tokenize_name(name)
    return name == other or (bool(tokens) and tokens == name_hints.tokenize_name(other))


def _is_key_name(name: str) -> bool:
    is_one_word = len(name_hints.tokenize_name(name)) == 1
    return (
        (is_one_word and name_hints.contains_keyword(name, name_hints.RECORD_WORDS))
        or name_hints.is_id_name(name)
        or name_hints.is_entity_name(name)
        or name_hints.is_unnamed(name)
    )
