"""Build the finding that reports dependent rows and how validation handles them."""

from dataclasses import replace

import numpy as np
import pandas as pd

from featsel_core.arrays import Ints
from featsel_core.dataset import EncodedDataset
from featsel_core.dataset.dependence.detection import select_group_representatives
from featsel_core.dataset.dependence.panels import find_numbered_subjects, find_panel_entity
from featsel_core.dataset.dependence_report import DependenceKind
from featsel_core.dataset.splits import make_forward_splits
from featsel_core.errors import InputError
from featsel_core.table.messages import quote_text
from featsel_core.table.name_hints import TIME_WORDS, contains_keyword
from featsel_core.table.plan.preparation import build_problem
from featsel_core.table.plan.records import Finding, FindingKind, Plan
from featsel_core.table.table import Table

_SERIAL_CORRELATION_MESSAGE = (
    "Serial correlation: {subject} change gradually {along}. Any two series that drift look correlated, "
    "unless later rows must be predicted from earlier ones."
)
_MEMORIZATION_MESSAGE = "A model could score well just by memorising {relative}."


def try_build_dataset(table: Table, plan: Plan) -> EncodedDataset | None:
    """Return the encoded dataset, or None on InputError.

    The error is raised again when a run starts, so the user can edit the plan first.
    """
    try:
        return build_problem(table, plan)
    except InputError:
        return None


def select_independent_rows(dataset: EncodedDataset) -> Ints:
    """Return the table index of one row from each group of dependent rows."""
    return (
        dataset.rows if dataset.has_explicit_groups else dataset.rows[select_group_representatives(dataset)]
    )


def detect_dependent_rows(dataset: EncodedDataset, plan: Plan) -> Finding | None:
    target, report = quote_text(plan.target), dataset.dependence_report
    if report.kind == DependenceKind.SERIAL_CORRELATION:
        subject, along = f"{target} and other columns", "from row to row"
        if report.time_column:
            subject, along = f"the values of {target}", f"with {quote_text(report.time_column)}"
        if report.series is not None and report.series.any():
            along += f" within each of {report.series.max() + 1:,} series"
        reason = _SERIAL_CORRELATION_MESSAGE.format(subject=subject, along=along)
        if report.time_column and _can_fold_forward(dataset):
            return _build_time_finding(report.time_column, reason)
        action = "Test on later rows"
    elif dataset.synthetic_row_count:
        reason = (
            f"{dataset.synthetic_row_count:,} rows lie exactly between two others of their class, so they "
            f"are synthetic (SMOTE) rows. {_MEMORIZATION_MESSAGE.format(relative='their source rows')}"
        )
        action = "Use only the original rows"
    elif dataset.dependence == DependenceKind.CLUSTERS:
        cluster_count = len(select_group_representatives(dataset))
        reason = (
            f"The {dataset.n_rows:,} rows fall into about {cluster_count:,} clusters of similar rows that "
            f"share their {target}, as repeated measurements of one subject do. "
            f"{_MEMORIZATION_MESSAGE.format(relative='the rest of a cluster')}"
        )
        if not report.is_certain:
            reason += " If they are kinds of row that new data will contain too, that score is valid."
        action = "Keep each cluster together"
    elif dataset.dependence == DependenceKind.DUPLICATES:
        reason = (
            f"{_describe_duplicate_rows(dataset)}. {_MEMORIZATION_MESSAGE.format(relative='the original')}"
        )
        action = "Keep duplicates together"
    elif dataset.times is None and dataset.groups is None:
        return _detect_panel_time(dataset) or _detect_numbered_subjects(dataset)
    else:
        return None
    return Finding(
        FindingKind.SYNTHETIC_ROWS if dataset.synthetic_row_count else FindingKind.RELATED_ROWS,
        (plan.target,),
        reason,
        action,
        is_certain=report.is_certain,
    )


def _detect_panel_time(dataset: EncodedDataset) -> Finding | None:
    """Propose a column that is named like a time, if it indexes the rows together with a category."""
    for column, name in enumerate(dataset.names):
        if dataset.category_counts[column] or not contains_keyword(name, TIME_WORDS):
            continue
        times = dataset.get_columns(np.array([column]))[0]
        entity = find_panel_entity(dataset, times)
        if entity is not None and _can_fold_forward(replace(dataset, times=times)):
            reason = (
                f"The rows are a panel: one for each {quote_text(dataset.names[entity])} and "
                f"{quote_text(name)}. "
                f"{_MEMORIZATION_MESSAGE.format(relative='the rows just before and after')}"
            )
            return _build_time_finding(name, reason)
    return None


def _detect_numbered_subjects(dataset: EncodedDataset) -> Finding | None:
    if (columns := find_numbered_subjects(dataset)) is None:
        return None
    subject, occasion = (dataset.names[column] for column in columns)
    reason = (
        f"The rows are repeated measurements: one for each {quote_text(subject)} and {quote_text(occasion)}. "
        f"{_MEMORIZATION_MESSAGE.format(relative=f'the other rows of each {quote_text(subject)}')}"
    )
    return Finding(FindingKind.GROUP, (subject,), reason, "Use as the group", role="group")


def _can_fold_forward(dataset: EncodedDataset) -> bool:
    """Test whether forward folds can be scored. A time column allows no other folds."""
    return dataset.n_features > 1 and len(make_forward_splits(dataset, 5)) >= 2


def _build_time_finding(name: str, reason: str) -> Finding:
    return Finding(FindingKind.TIME, (name,), reason, "Use as the time column", role="time")


def _describe_duplicate_rows(dataset: EncodedDataset) -> str:
    if dataset.has_explicit_groups:
        return "Some rows are duplicates of rows in another group"
    duplicate_count = dataset.n_rows - len(select_group_representatives(dataset))
    features = pd.DataFrame(dataset.get_columns(np.arange(dataset.n_features)).T)
    exact_count = int(features.assign(target=dataset.target.values).duplicated().sum())
    if exact_count < duplicate_count:
        subject = "One row repeats" if duplicate_count == 1 else f"{duplicate_count:,} rows repeat"
        return f"{subject} the features of another row ({exact_count:,} with the same target)"
    if duplicate_count == 1:
        return "One row is a duplicate of another"
    return f"{duplicate_count:,} rows are duplicates of others"
