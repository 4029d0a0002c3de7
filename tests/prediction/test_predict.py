"""Predicting and scoring the rows of a new table."""

import io
from functools import cache

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit
from sklearn import metrics

from featsel_core import InputError, read_table, select_columns
from featsel_core.analysis import Choice, choose, predict
from featsel_core.export import FORMATS, predictions_table
from featsel_core.genetic.settings import GeneticSettings
from featsel_core.models.fitted import blend
from featsel_core.prediction.messages import compare_with_interval
from tests.export.runs import get_default_run, make_classification_frame, make_survival_frame, to_csv_bytes

MINIMAL_SETTINGS = {"genetic": GeneticSettings(n=4, k=2, generations=1), "boruta": None}


def run_with_columns(table, columns, check=False, **options):
    run = select_columns(table, "y", check=check, **MINIMAL_SETTINGS, **options)
    return choose(run, table, Choice(columns=list(columns)))


def make_noisy_frame(rows, seed):
    """Return a frame with a binary target, and each row's true probability of "yes"."""
    frame = make_classification_frame("ab", rows, seed)
    probability = expit(1.5 * frame["a"] - 1)
    return frame.assign(
        y=np.where(np.random.default_rng([seed, 1]).random(rows) < probability, "yes", "no")
    ), probability


@cache
def build_noisy_run():
    table = read_table(to_csv_bytes(make_noisy_frame(800, 0)[0]))
    return table, run_with_columns(table, "a", check=True)


@cache
def build_mixed_type_run():
    """Run on a European-format CSV with units, dates and sentinels. Every column affects `y`."""
    rng, rows = np.random.default_rng(0), 300
    values = rng.integers(0, [3, 3, 3, 400, 900, 60, 50, 2], (rows, 8))
    days = pd.Timestamp("1925-01-01") + pd.to_timedelta(values[:, 3] * 9, unit="D")
    cells = {
        "region": np.array(["EU", "NA", "APAC"])[values[:, 0]],
        "code": np.array(["038", "38", "7"])[values[:, 1]],
        "plan": np.array(["Basic plan", "Plus", "Max"])[values[:, 2]],
        "born": days.strftime("%d/%m/%Y"),
        "price": [f"{value / 100:.2f}".replace(".", ",") for value in values[:, 4]],
        "mass": [f"{value} kg" for value in values[:, 5]],
        "age": np.where(values[:, 6] < 5, -999, values[:, 6]),
        "member": np.array(["FALSE", "TRUE"])[values[:, 7]],
    }
    frame = pd.DataFrame(cells).assign(
        y=[str(y).replace(".", ",") for y in (values / values.std(0)).sum(1).round(3)]
    )
    table = read_table(frame.to_csv(index=False, sep=";").encode())
    return frame, table, run_with_columns(table, cells, missing_code=-999, use=list(cells))


def predict_mixed_types(content, **options):
    _, table, run = build_mixed_type_run()
    return predict(run, table, content, **options)


def test_predict_is_calibrated_and_uses_validated_threshold():
    (table, run), (new, probability) = build_noisy_run(), make_noisy_frame(3000, 1)
    predictions = predict(run, table, to_csv_bytes(new[["a"]]))
    assert np.abs(predictions.frame["probability_yes"] - probability).mean() < 0.04
    assert predictions.threshold == run.verdict.check.labels.threshold < 0.45
    assert (
        (predictions.frame["prediction"] == "yes")
        == (predictions.frame["probability_yes"] >= predictions.threshold)
    ).all()
    assert predictions.real is None


@pytest.mark.parametrize(
    ("metric", "score"),
    [
        ("f1", lambda y, predictions: metrics.f1_score(y, predictions["prediction"], pos_label="yes")),
        ("accuracy", lambda y, predictions: metrics.accuracy_score(y, predictions["prediction"])),
        ("log_loss", lambda y, predictions: metrics.log_loss(y, predictions["probability_yes"])),
    ],
)
def test_observed_score_matches_sklearn_on_labeled_rows(metric, score):
    table, new = build_noisy_run()[0], make_noisy_frame(200, 2)[0]
    predictions = predict(
        run_with_columns(table, "a", metric=metric), table, new.assign(y=[None, "?!", *new["y"][2:]])
    )
    assert (predictions.real.rows, predictions.real.score) == (
        198,
        pytest.approx(score(new["y"][2:], predictions.frame[2:])),
    )
    assert "left out of the test score: 1 row of “y” (“?!”)" in predictions.cautions[0]


def test_predict_preserves_multiclass_labels():
    training, new = (
        make_classification_frame("ab", 300, seed).assign(y=lambda f: 10 * np.digitize(f["a"], [-0.5, 0.5]))
        for seed in (0, 1)
    )
    table = read_table(to_csv_bytes(training))
    predictions = predict(run_with_columns(table, "a"), table, new).frame
    assert list(predictions) == ["prediction", "probability_0", "probability_10", "probability_20"]
    assert (predictions["prediction"] == new["y"]).mean() > 0.93
    assert predictions.iloc[:, 1:].sum(axis=1).to_numpy() == pytest.approx(1, abs=1e-5)


def test_predict_returns_relative_risk_for_survival():
    table, new = read_table(to_csv_bytes(make_survival_frame(1500, 0))), make_survival_frame(500, 1)
    predictions = predict(run_with_columns(table, "a", event="ended"), table, new)
    is_central = new["a"].abs() < 1.5
    slope = np.polyfit(new["a"][is_central], np.log(predictions.frame["prediction"][is_central]), 1)[0]
    assert slope == pytest.approx(1, abs=0.25) and predictions.real.score > 0.68


def test_score_interval_narrows_with_row_count():
    table, run = build_noisy_run()
    small = [predict(run, table, make_noisy_frame(50, seed)[0]).real for seed in range(1, 21)]
    large = predict(run, table, make_noisy_frame(4000, 1)[0]).real
    assert sum(compare_with_interval(observed) == 0 for observed in small) >= 17
    assert any(not large.usual[0] < observed.score < large.usual[1] for observed in small)
    assert np.ptp(large.usual) < 0.6 * np.ptp(small[0].usual) and compare_with_interval(large) == 0
    drifted = make_noisy_frame(400, 1)[0].assign(a=lambda frame: frame["a"] / 3 + frame["b"])
    assert "This is worse" in predict(run, table, drifted).summary[-1]


def test_predict_reports_constant_target_and_training_file():
    table, run = get_default_run()
    assert "is undefined" in predict(run, table, make_classification_frame().assign(y="no")).summary[1]
    assert "training file" in predict(run, table, table).cautions[0]


@settings(derandomize=True, deadline=None, max_examples=15)
@given(
    st.lists(st.integers(0, 299), min_size=1, max_size=4), st.permutations(range(8)), st.sampled_from(";,\t")
)
def test_prediction_is_independent_of_file_layout(rows, order, separator):
    frame, table, _ = build_mixed_type_run()
    predictions = predict_mixed_types(frame.iloc[rows, order].to_csv(index=False, sep=separator).encode())
    assert not predictions.surprises
    assert predictions.frame["prediction"].tolist() == pytest.approx(
        predict_mixed_types(table).frame["prediction"][rows].tolist()
    )


def test_predictions_are_independent_of_batch_size(monkeypatch):
    (table, run), new = get_default_run(), make_classification_frame(rows=500, seed=3)
    expected = predict(run, table, new).frame
    monkeypatch.setattr(blend, "BATCH_ROWS", 130)
    pd.testing.assert_frame_equal(predict(run, table, new).frame, expected, check_exact=True)


HEADER = "region,code,plan,born,price,mass,age,member\n"


@pytest.mark.parametrize(
    "row",
    [
        'NA,038,Basic plan,01/02/1928,"1,234",12 kg,-999,TRUE',
        'na,038, BASIC  PLAN ,1928-02-01,"1,2340",12,,true',
        'NA,038,Basic plan,1/2/28,"1,234",12 kg,n/a,True',
    ],
)
def test_ambiguous_cells_follow_training_conventions(row):
    unambiguous = {"region": "NA", "code": "038", "plan": "Basic plan", "born": pd.Timestamp("1928-02-01")}
    unambiguous |= {"price": 1.234, "mass": 12, "age": np.nan, "member": True}
    predictions = predict_mixed_types(f"{HEADER}{row}\n".encode())
    assert not predictions.surprises and predictions.frame.equals(
        predict_mixed_types(pd.DataFrame([unambiguous])).frame
    )


def test_case_sensitive_labels_and_durations_follow_training_table():
    rng = np.random.default_rng(0)
    doses, seconds = rng.integers(3, size=200), rng.integers(1800, 5400, 200)
    times = [f"{t // 3600}:{t // 60 % 60:02}:{t % 60:02}".removeprefix("0:") for t in seconds]
    frame = pd.DataFrame(
        {"gene": np.array(["AA", "Aa", "aa"])[doses], "took": times, "y": doses + seconds / 1000}
    )
    table = read_table(to_csv_bytes(frame))
    run = run_with_columns(table, ["gene", "took"])
    # Without the reference table, these would be parsed as all AA, and as hours.
    rows = [
        *np.flatnonzero((doses == 0) & (seconds < 3600)),
        np.flatnonzero((doses == 1) & (seconds < 3600))[0],
    ]
    predictions = predict(run, table, to_csv_bytes(frame.iloc[rows])).frame["prediction"]
    assert predictions.tolist() == pytest.approx(frame["y"][rows].tolist(), abs=0.2)


def test_unambiguous_decimal_separator_overrides_training_table():
    rows = [f"EU,7,Max,1928-02-01,{price},12,30,TRUE\n" for price in ("1.234", "2.5")]
    assert not predict_mixed_types(f"{HEADER}{''.join(rows)}".encode()).surprises


def test_predict_counts_warnings_and_averages_over_levels_for_unseen_category():
    frame = build_mixed_type_run()[0]
    new = frame.iloc[[0] * 5, :8].reset_index(drop=True).astype(str)
    new["plan"] = ["Gold", "Gold", frame["plan"].mode()[0], "Plus", "Plus"]
    new.loc[3, ["price", "mass"]], new.loc[4, ["price", "mass"]] = ("9000", ""), ("inf", "heavy")
    predictions = predict_mixed_types(new.to_csv(index=False, sep=";").encode())
    assert {(warning.column, warning.kind, warning.rows) for warning in predictions.surprises} == {
        *(("plan", "unseen", 2), ("price", "far", 1), ("price", "unreadable", 1)),
        *(("mass", "blank", 1), ("mass", "unreadable", 1)),
    }
    every_plan = new.iloc[[0] * len(frame)].assign(plan=frame["plan"].to_numpy())
    expected = (
        predict_mixed_types(every_plan.to_csv(index=False, sep=";").encode()).frame["prediction"].mean()
    )
    assert predictions.frame["prediction"][0] == pytest.approx(expected)
    assert predictions.frame.notna().all(axis=None)


@pytest.mark.parametrize("labels", [("FALSE", "TRUE"), ("no", "yes"), ("basic", "plus")])
def test_unseen_value_of_two_level_feature_gets_average_effect(labels):
    rng = np.random.default_rng(0)
    codes = (rng.random(400) < 0.7).astype(int)
    frame = pd.DataFrame({"flag": np.take(labels, codes), "y": 10 * codes + rng.normal(size=400) * 3})
    table = read_table(to_csv_bytes(frame.assign(noise=rng.normal(size=400))))
    predictions = predict(run_with_columns(table, ["flag"]), table, pd.DataFrame({"flag": ["maybe"]}))
    assert predictions.frame["prediction"][0] == pytest.approx(frame["y"].mean(), abs=0.1)
    assert "average effect" in predictions.cautions[0]


def test_headerless_files_match_columns_by_position():
    frame = make_classification_frame("abc")[["y", *"abc"]]
    table = read_table(frame.to_csv(index=False, header=False).encode())
    run = select_columns(table, "column 1", check=False, size=2, **MINIMAL_SETTINGS)
    without_target = frame.drop(columns="y").to_csv(index=False, header=False).encode()
    assert predict(run, table, without_target).frame.equals(predict(run, table, table).frame)
    with pytest.raises(InputError, match="matched by position"):
        predict(run, table, b"1.5,2.5\n3.5,1.5\n")


def test_predict_errors_name_cause():
    table, run = get_default_run()
    assert len(predict(run, table, b"B , A\n1,2\n").frame) == 1
    with pytest.raises(InputError, match=r"no column 'b'.*Its columns are 'a', 'bb'"):
        predict(run, table, b"a,bb\n1,2\n")
    with pytest.raises(InputError, match="not the table that the run was made from"):
        predict(run, make_classification_frame(seed=1), table)
    with pytest.raises(InputError, match="No feature is selected"):
        predict(choose(run, table, Choice(columns=[])), table, table)


@pytest.mark.parametrize("format", FORMATS)
def test_predictions_table_preserves_raw_cells_and_conventions(format):
    table, run = get_default_run()
    predictions = predict(run, table, "id;a;b;prediction\n007;-1,50;-2;=1+1\n008;1,25;3;é\n".encode())
    data = predictions_table(predictions, format)
    reloaded = read_table(data).frame
    assert list(reloaded)[3:] == ["prediction", "prediction (2)", "probability_no", "probability_yes"]
    assert reloaded["prediction (2)"].tolist() == ["no", "yes"]
    assert reloaded["probability_yes"].tolist() == pytest.approx(
        predictions.frame["probability_yes"].tolist(), abs=1e-6
    )
    if format == "csv":
        assert io.StringIO(data.decode("utf-8-sig")).readlines()[1].startswith("007;-1,50;-2;'=1+1;no;")


@pytest.mark.parametrize("offset", [0, 1, -1])
def test_predictions_are_not_negative_if_the_target_has_minimum_zero(offset):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"a": rng.uniform(0, 10, 300)})
    frame["y"] = (3 * frame.a + rng.normal(size=300)).round().clip(lower=0) + offset
    predictions = predict(run_with_columns(frame, "a"), frame, pd.DataFrame({"a": [-20, 5]})).frame
    extrapolated, interpolated = predictions["prediction"]
    assert extrapolated < 0 if offset else extrapolated == 0
    assert interpolated == pytest.approx(15 + offset, abs=1)
