import subprocess
import sys

import pandas as pd
import pytest

from tests.cli.helpers import invoke_cli, invoke_expecting_error, invoke_json


@pytest.fixture(scope="module")
def directory(tmp_path_factory):
    """A directory with a model, new rows and the run's own predictions, but no training file."""
    directory, frame = tmp_path_factory.mktemp("predict"), pd.read_csv("data/churn.csv")
    frame[:600].to_csv(directory / "train.csv", index=False)
    frame[600:].to_csv(directory / "new.csv", index=False)
    invoke_json(
        *("run", directory / "train.csv", "--target", "churned", "--method", "genetic", "--generations", 2),
        *("--no-check", "--predict", directory / "new.csv", "--predictions", directory / "expected.csv"),
        *("--save-model", directory / "churn_model.json", "--pipeline", directory / "pipeline.py"),
    )
    (directory / "train.csv").unlink()
    return directory


def test_saved_model_gives_the_predictions_of_the_run(directory, tmp_path):
    arguments = ("predict", directory / "churn_model.json", directory / "new.csv")
    result = invoke_json(*arguments, "--predictions", tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_bytes() == (directory / "expected.csv").read_bytes()
    assert result["rows"] == result["real"]["rows"] == 900
    assert "Predicted 800 rows" in invoke_cli(*arguments, "--footer-rows", 100).stdout


def test_pipeline_script_runs_without_featsel(directory):
    code = (
        "import sys, pandas, pipeline; rows = pandas.read_csv('new.csv');"
        "print(*sorted(set(pipeline.fit_pipeline(rows).predict(rows))), 'featsel_core' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], cwd=directory).split() == [
        b"no",
        b"yes",
        b"False",
    ]


def test_predict_imports_no_training_code(directory, tmp_path):
    command = [
        sys.executable,
        "-X",
        "importtime",
        "-m",
        "featsel_core.cli",
        "predict",
        "churn_model.json",
        "new.csv",
    ]
    command += ["--predictions", tmp_path / "out.csv"]
    log = subprocess.run(command, cwd=directory, capture_output=True, text=True, check=True).stderr
    modules = {line.rpartition("|")[2].strip() for line in log.splitlines()}
    assert "pandas" in modules
    assert not modules & {"sklearn", "streamlit", "plotly", "featsel_core.analysis.run"}


def test_bad_input_is_reported_and_inputs_are_not_overwritten(directory, tmp_path):
    model, new = directory / "churn_model.json", directory / "new.csv"
    (tmp_path / "truncated").write_bytes(model.read_bytes()[:500])
    assert "model file" in invoke_expecting_error("predict", tmp_path / "truncated", new)
    assert "model file" in invoke_expecting_error("predict", new, model)
    assert "has no column" in invoke_expecting_error("predict", model, "data/wine.csv")
    assert "would overwrite" in invoke_expecting_error("predict", model, new, "--predictions", new, "--force")
