import json
from dataclasses import fields, is_dataclass, replace
from functools import cache

import msgspec
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.linear_model import LogisticRegression

from featsel_core.analysis import Choice, choose
from featsel_core.boruta.settings import BorutaSettings
from featsel_core.dataset.subsets import pack_indices, unpack_masks
from featsel_core.errors import InputError
from featsel_core.export import html_report, load_run, python_script, save_run, verdict_table
from featsel_core.export.run_file import schema, serialization
from featsel_core.genetic.settings import GeneticSettings
from featsel_core.storage import envelope, packed
from featsel_core.table import propose_plan, read_table, set_metric
from tests.export.runs import (
    get_default_run,
    get_unsafe_names_run,
    make_classification_frame,
    run_analysis,
    to_comparable,
    to_csv_bytes,
)
from tests.fixtures.make_run import get_run_file_path

RUN_V1 = get_run_file_path(1)


@cache
def get_run_bytes(version):
    return (
        save_run(get_default_run()[1])
        if version == serialization.RUN_FORMAT.version
        else get_run_file_path(version).read_bytes()
    )


def edit_run_file(path, value, version=1):
    """Return a run file with `value` at `path`, and a recomputed checksum."""
    document = json.loads(get_run_bytes(version))
    parent = document["run"]
    for key in path[:-1]:
        parent = parent[key]
    parent[path[-1]] = value
    return json.dumps(document | {"checksum": envelope.compute_checksum(document["run"])}).encode()


def iter_json_paths(value, path=()):
    items = value.items() if isinstance(value, dict) else enumerate(value[:2]) if type(value) is list else ()
    for key, item in items:
        yield (*path, key)
        yield from iter_json_paths(item, (*path, key))


def test_run_round_trips_exactly():
    _, run = get_unsafe_names_run()
    restored = load_run(save_run(run))
    assert to_comparable(restored) == to_comparable(run)
    assert html_report(restored) == html_report(run)


@pytest.mark.parametrize(
    "options",
    [
        {"stop_at": ("genetic", 2)},
        {"boruta": None, "genetic": GeneticSettings(generations=3, strategy="classic", start=("a", 2))},
        {"genetic": None, "boruta": BorutaSettings(trials=6, cut_points=(1, 5), max_depth=None)},
    ],
)
def test_stopped_and_nondefault_runs_round_trip(options):
    run = run_analysis(read_table(to_csv_bytes(make_classification_frame())), check=False, **options)
    assert to_comparable(load_run(save_run(run))) == to_comparable(run)


@pytest.mark.parametrize(("metric", "target"), [("matthews_corrcoef", "y"), ("f1_macro", "y"), ("mae", "a")])
def test_metric_round_trips_by_key(metric, target):
    table = read_table(to_csv_bytes(make_classification_frame()))
    plan = set_metric(table, propose_plan(table, target), metric)
    run = run_analysis(
        table, plan, genetic=GeneticSettings(n=3, k=2, generations=1), boruta=None, check=False
    )
    assert to_comparable(load_run(save_run(run)).genetic.metric) == to_comparable(run.genetic.metric)


def test_wide_run_file_is_compact_portable_json():
    run = run_analysis(
        read_table(to_csv_bytes(make_classification_frame([f"x{index}" for index in range(1500)], rows=40))),
        check=False,
    )
    data = save_run(run)

    def assert_safe_integer(digits):
        assert abs(int(digits)) <= 2**53

    json.loads(data, parse_int=assert_safe_integer, parse_constant=pytest.fail)
    assert len(data) < 1_000_000
    assert to_comparable(load_run(data)) == to_comparable(run)


def test_save_run_omits_cell_values():
    table, run = get_unsafe_names_run()
    text = save_run(run).decode()
    cells = [str(cell) for cell in table.frame.iloc[:, 0] if len(str(cell)) > 6]
    assert cells
    assert not [cell for cell in cells if f"{cell}," in text or f"{cell}]" in text]


@settings(derandomize=True, deadline=None)
@given(st.sets(st.integers(0, 19_999)) | st.sets(st.integers(0, 70), min_size=20), st.floats())
def test_bitsets_and_scores_round_trip(columns, score):
    stored = [packed.Bitset(pack_indices(columns)).pack(), packed.Score(score).pack()]
    stored = json.loads(json.dumps(stored, allow_nan=False))
    subset, restored = packed.Bitset.unpack(stored[0])[0], packed.Score.unpack(stored[1])[0]
    assert (hex(subset), repr(restored)) == (hex(sum(2**column for column in columns)), repr(score))


@pytest.mark.parametrize("version", [1, 2, 3])
def test_each_version_loads_renders_and_accepts_choice(version):
    run = load_run(get_run_bytes(version))
    assert {"a", "b"} <= set(run.verdict.selected) & set(run.boruta.selected)
    assert html_report(run).count('class="chart"') >= 6
    assert run.genetic.history[0].children and run.verdict.ladder
    assert choose(run, get_default_run()[0], Choice(columns=["a", "e"])).selected == ["a", "e"]


@pytest.mark.parametrize("version", [1, 2])
def test_migration_derives_fitness_from_score_and_penalty(version):
    run = load_run(get_run_bytes(version))
    result = run.genetic
    # The version 1 fixture has no penalties.
    assert result.column_penalties.any() == (version == 2)
    assert (result.settings.init, result.pool) == ("ranked", tuple(range(len(result.names))))
    for step in result.history:
        penalties = unpack_masks(step.population, len(result.names)) @ result.column_penalties
        assert list(step.fitness) == pytest.approx((step.scores - penalties).tolist())
    expected_history = np.maximum.accumulate([max(step.fitness) for step in result.history])
    assert result.fitness_history == pytest.approx(expected_history)
    assert to_comparable(load_run(save_run(run))) == to_comparable(run)


def test_version_1_migration_preserves_values_and_messages():
    stored, run = json.loads(get_run_bytes(1))["run"], load_run(get_run_bytes(1))
    assert run.verdict.headline == stored["verdict"]["headline"]
    assert [row.reason for row in run.verdict.columns] == stored["verdict"]["columns"]["reason"]
    assert [max(step.scores) for step in run.genetic.history] == stored["genetic"]["history"]["best_score"]
    assert run.boruta.hits.tolist() == stored["verdict"]["columns"]["hits"]
    assert run.checks["boruta"].score == stored["boruta_check"]["held_out"]["score"]


@pytest.mark.parametrize(
    "stored",
    [
        member
        for member in vars(schema).values()
        if isinstance(member, type) and is_dataclass(getattr(member, "record", 0))
    ],
)
def test_schema_covers_all_record_fields(stored):
    assert {field.name for field in msgspec.structs.fields(stored)} == {
        field.name for field in fields(stored.record)
    }


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda data: b"", "not a run file"),
        (lambda data: b"\x80\x04\x95 a pickle", "not a run file"),
        (lambda data: b"[" * 100_000, "not a run file"),
        (lambda data: b'{"a": 1}', "not a run file"),
        (lambda data: data[:-40], "truncated"),
        (lambda data: data.replace(b'"version":1', b'"version":99'), "newer"),
        (lambda data: data.replace(b'"version":1', b'"version":"1"'), "no format version"),
        (lambda data: data.replace(b'"rows":120', b'"rows":121', 1), "checksum does not match"),
        (lambda data: data.replace(b'"rows":120', b'"rows":NaN', 1), "corrupt"),
    ],
)
def test_load_run_rejects_corrupt_or_newer_file(change, message):
    with pytest.raises(InputError, match=message):
        load_run(change(RUN_V1.read_bytes()))


def test_load_run_accepts_reformatted_json():
    text = json.dumps(json.loads(RUN_V1.read_bytes()), indent=2).replace("\n", "\r\n")
    assert load_run(text.encode("utf-8-sig")).source.rows == 120


@pytest.mark.parametrize(
    ("path", "value", "message"),
    [
        (("genetic", "history", "chosen", 0), 1 << 5, "generation 1"),
        (("genetic", "history", "survivors", 1, 0), 20, "generation 2"),
        (("genetic", "settings", "k"), 50, "must be smaller"),
        (("genetic", "metric", "key"), "f2", "must be a classification metric, got 'f2'"),
        (("boruta", "names", 0), "z", "column names"),
        (("boruta", "history", "number", 1), 7, "the trials"),
        (("boruta", "history", "columns", 0), packed.IntArray(np.arange(1, 6)).pack(), "trial 1"),
        (("boruta", "history", "columns", 0, "type"), "|O", "unreadable"),
        (("boruta_check", "frequency"), packed.FloatArray(np.zeros(2_000_000)).pack(), "unreadable"),
        (("boruta",), None, "nested cross-validation"),
        (("verdict", "selected"), ["e"], "recommendation's features"),
    ],
)
def test_load_run_rejects_inconsistent_records(path, value, message):
    with pytest.raises(InputError, match=message):
        load_run(edit_run_file(path, value))


@pytest.mark.parametrize("version", [1, 2, 3])
@settings(derandomize=True, deadline=None, max_examples=120)
@given(st.data())
def test_edited_file_is_rejected_or_loads_valid_run(version, data):
    path = data.draw(st.sampled_from(list(iter_json_paths(json.loads(get_run_bytes(version))["run"]))))
    value = data.draw(st.sampled_from([None, True, -1, 0, 10**6, 0.5, "nan", "x", "", [], [9], {}]))
    try:
        run = load_run(edit_run_file(path, value, version))
    except InputError:
        return
    assert to_comparable(load_run(save_run(run))) == to_comparable(run)
    if run.verdict:
        assert html_report(run) and verdict_table(run) and python_script(run)


def test_run_file_enforces_size_limits(monkeypatch):
    data, run = RUN_V1.read_bytes(), get_unsafe_names_run()[1]
    monkeypatch.setattr(packed, "MAX_UNPACKED_BYTES", 1000)
    with pytest.raises(InputError, match="limit"):
        load_run(edit_run_file(("genetic", "history", "chosen", 0), [19_999]))
    monkeypatch.setattr(envelope, "MAX_FILE_BYTES", 1000)
    with pytest.raises(InputError, match="larger than the limit"):
        load_run(data)
    with pytest.raises(InputError, match="fewer generations"):
        save_run(run)


@pytest.mark.parametrize("export", [save_run, python_script])
def test_exports_reject_estimator_object(export):
    _, run = get_unsafe_names_run()
    genetic = replace(run.genetic, settings=GeneticSettings(model=LogisticRegression()))
    with pytest.raises(InputError, match=r"model must be a string or a number.*LogisticRegression"):
        export(replace(run, searches={"genetic": genetic}))
