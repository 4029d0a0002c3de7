"""Saving and loading a fitted model."""

import json
import subprocess
import sys
from functools import cache, reduce
from operator import getitem

import numpy as np
import pandas as pd
import pytest

from featsel_core import InputError, fit_model, load_model, read_table
from featsel_core.storage.envelope import compute_checksum
from featsel_core.storage.packed import ShapedArray
from tests.export.runs import make_survival_frame, to_csv_bytes
from tests.fixtures.make_model import EXPECTED_PATH, MODEL_PATH, make_frame
from tests.prediction.test_predict import run_with_columns

FEATURES = ["a", "b", "plan", "city"]
BLEND = ("predictor", "blend")
TREES, LINEAR = (*BLEND, "trees"), (*BLEND, "linear")


def make_task_frame(task, seed, row_count=400):
    if task == "survival":
        return make_frame(row_count, seed).assign(**make_survival_frame(row_count, seed))
    frame = make_frame(row_count, seed)
    return frame.assign(
        y={
            "binary": frame["y"],
            "boolean": frame["y"] == "yes",
            "multiclass": np.digitize(frame["a"], [-0.5, 0.5]),
            "regression": frame["a"] ** 2 + frame["a"],
        }[task]
    )


@cache
def fit_task_model(task, row_count=400):
    table = read_table(to_csv_bytes(make_task_frame(task, 0, row_count)))
    options = {"event": "ended"} if task == "survival" else {}
    return fit_model(run_with_columns(table, FEATURES, **options), table)


def edit_fixture(keys, edit):
    """Return the fixture with `edit` applied to the value at `keys`, and a correct checksum."""
    document = json.loads(MODEL_PATH.read_bytes())
    parent = reduce(getitem, keys[:-1], document["model"])
    parent[keys[-1]] = edit(parent[keys[-1]])
    return json.dumps(document | {"checksum": compute_checksum(document["model"])}).encode()


def edit_array(edit):
    return lambda stored: ShapedArray(edit(ShapedArray.unpack(stored)[0])).pack()


@pytest.mark.parametrize("task", ["binary", "boolean", "multiclass", "regression", "survival"])
def test_predictions_are_identical_after_saving(task, tmp_path):
    model, new = fit_task_model(task), make_task_frame(task, 1)
    new.loc[:3, ["plan", "city"]], new.loc[3:6, ["a", "plan"]] = "unseen", np.nan
    model.save(tmp_path / "model.json")
    loaded = load_model(tmp_path / "model.json")
    expected, actual = model.predict(new), loaded.predict(new)
    pd.testing.assert_frame_equal(actual.frame, expected.frame, check_exact=True)
    assert expected.real and (actual.real, repr(actual)) == (expected.real, repr(expected))
    assert json.loads(loaded.to_bytes())["model"] == json.loads(model.to_bytes())["model"]


def test_file_size_does_not_grow_with_training_rows():
    small, large = (len(fit_task_model("regression", count).to_bytes()) for count in (2_000, 10_000))
    assert large < 1.3 * small


def test_format_1_fixture_opens_and_predicts():
    model, expected = load_model(MODEL_PATH), pd.read_csv(EXPECTED_PATH)
    predictions = model.predict(expected[[*FEATURES, "y"]])
    assert (model.features, model.target, model.metric.key) == (tuple(FEATURES), "y", "roc_auc")
    pd.testing.assert_frame_equal(predictions.frame, expected[list(predictions.frame)], atol=1e-9)
    assert predictions.real.usual[0] < model.cv_score < predictions.real.usual[1]


def test_loading_and_predicting_import_no_training_code():
    script = (
        "import sys, featsel_core; assert featsel_core.load_model(sys.argv[1]).predict(sys.argv[2]).real;"
        "print(*{'numba', 'sklearn', 'featsel_core.analysis'} & set(sys.modules))"
    )
    command = [sys.executable, "-c", script, MODEL_PATH, EXPECTED_PATH]
    assert not subprocess.run(command, capture_output=True, text=True, check=True).stdout.strip()


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda data: data[:-50], "corrupt or truncated"),
        (lambda data: b"\x80\x04K\x01.", "not a model file"),
        (lambda data: data.replace(b'"yes"', b'"yep"'), "checksum does not match"),
        (lambda data: data.replace(b'"version":1', b'"version":2'), "format 2, which is newer"),
        (lambda data: MODEL_PATH.with_name("run_v2.json").read_bytes(), "It is a run file"),
    ],
)
def test_load_model_rejects_damaged_file(edit, message):
    with pytest.raises(InputError, match=message):
        load_model(edit(MODEL_PATH.read_bytes()))


@pytest.mark.parametrize(
    ("keys", "edit"),
    [
        ((*TREES, "split_columns"), edit_array(lambda columns: columns + 1)),
        ((*TREES, "split_columns"), edit_array(lambda columns: columns - 1)),
        ((*TREES, "split_bins"), edit_array(lambda bins: bins.astype(float))),
        ((*TREES, "split_bins"), lambda stored: stored | {"type": "|O"}),
        ((*TREES, "bin_edges"), edit_array(lambda edges: edges[:, ::-1])),
        ((*TREES, "leaf_values", 0), edit_array(lambda values: values[:, 1:])),
        ((*TREES, "columns", 0, "feature"), lambda _: len(FEATURES)),
        ((*LINEAR, "coefficients", 0), edit_array(lambda values: values * np.nan)),
        ((*LINEAR, "columns", 0, "std"), lambda _: 0),
        ((*LINEAR, "columns", -1, "table"), edit_array(lambda table: table[:0])),
        ((*BLEND, "levels"), lambda levels: levels[1:]),
        ((*BLEND, "prior"), lambda stored: stored | {"shape": [7]}),
        (("predictor", "positive_index"), lambda _: 2),
        (("predictor", "threshold"), lambda _: None),
        (("schema", "features"), lambda features: features[1:]),
        (("schema", "features", 2, "codes"), lambda codes: codes[1:]),
        (("schema", "target", "codes"), lambda _: [0, 5]),
        (("cross_validation", "sampling_errors", 0, "row_count"), lambda _: 0),
        (("metric",), lambda _: "rmse"),
    ],
)
def test_load_model_rejects_inconsistent_file(keys, edit):
    with pytest.raises(InputError, match=r"model file (is corrupt|cannot be opened)"):
        load_model(edit_fixture(keys, edit))


def test_path_errors_name_the_path(tmp_path):
    with pytest.raises(InputError, match=r"absent\.json cannot be read"):
        load_model(tmp_path / "absent.json")
    with pytest.raises(InputError, match=r"cannot be written to .*absent"):
        load_model(MODEL_PATH).save(tmp_path / "absent" / "model.json")
