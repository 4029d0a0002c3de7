from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import LogisticRegression

from benchmarks import designs
from featsel_core import BorutaSelector, GeneticSelector, InputError, validate
from featsel_core.dataset.building import build_dataset
from featsel_core.dataset.survival import (
    convert_structured_target,
    estimate_cumulative_hazard,
    resolve_event_label,
)
from featsel_core.dataset.target import build_target
from featsel_core.metrics.scoring import score_predictions
from featsel_core.models.preprocessing.censoring import _fit_cox
from featsel_core.recommendation.trends import compute_trends


def make_survival_target(events, times):
    return np.rec.fromarrays([np.array(events, bool), np.array(times, float)], names="event,time")


def test_cumulative_hazard_matches_nelson_aalen():
    hazards = estimate_cumulative_hazard(np.array([3.0, 1, 2, 2, 5]), np.array([1.0, 1, 1, 0, 0]))
    assert hazards == pytest.approx([1 / 5 + 1 / 4 + 1 / 2, 1 / 5, 1 / 5 + 1 / 4, 1 / 5 + 1 / 4, 0.95])


@settings(derandomize=True, max_examples=100, deadline=None)
@given(
    st.lists(st.tuples(st.booleans(), st.integers(0, 5), st.integers(0, 9), st.integers(1, 3)), max_size=25)
)
def test_concordance_matches_brute_force(rows):
    rows = [*rows, (True, 1, 4, 1), (True, 2, 4, 2)]
    events, times, risks, weights = (np.array(part) for part in zip(*rows, strict=True))
    pairs = [
        (weight * other_weight, (np.sign(risk - other_risk) + 1) / 2)
        for event, time, risk, weight in rows
        for other_event, other_time, other_risk, other_weight in rows
        if event and (time < other_time or (time == other_time and not other_event))
    ]
    target = build_target(convert_structured_target(make_survival_target(events, times)))
    score = score_predictions("concordance", risks[None, None] * 1.0, target, weights * target.weights)[0]
    assert score == pytest.approx(
        np.average([concordance for _, concordance in pairs], weights=[w for w, _ in pairs])
    )


def test_cox_fit_recovers_true_coefficients():
    X, y, _ = designs.make_survival(0, rows=6000, shape=2)
    dataset = replace(build_dataset(X, y), weights=np.ones(6000))
    assert _fit_cox(X.T[:4], np.zeros(4), dataset) == pytest.approx([0.9, -0.7, 0.5, 0], abs=0.07)


@pytest.mark.parametrize("dtype", [bool, int, float])
@pytest.mark.parametrize("order", [["status", "days"], ["days", "status"]])
def test_structured_target_accepts_either_field_order_and_drops_missing_rows(dtype, order):
    frame = pd.DataFrame({"status": np.array([1, 0, 1, 1, 0], dtype), "days": [5, 9, np.nan, 2, 7]})
    dataset = build_dataset(np.arange(10).reshape(5, 2), frame[order].to_records(index=False))
    assert (dataset.target.task, dataset.missing_target_count) == ("survival", 1)
    assert dataset.target.events.tolist() == [True, False, True, False]
    assert dataset.target.durations.tolist() == [5, 9, 2, 7]


@pytest.mark.parametrize(
    ("y", "message"),
    [
        (make_survival_target([1, 1, 0, 0], [1, -2, 3, 4]), "-2, which is not a duration"),
        (make_survival_target([0, 0, 0, 0], [1, 2, 3, 4]), "no event"),
        (make_survival_target([1, 0, 0, 0], [1, 2, 3, 4]), "fewer than two rows had the event"),
        (make_survival_target([1, 1, 0, 0], [2, 2, 2, 2]), "the same duration"),
        (np.rec.fromarrays([[0, 1, 2, 1], [1, 2, 3, 4]]), "an event indicator has two"),
        (np.rec.fromarrays([[0, 1, 0, 1], list("abcd")]), "does not hold numbers"),
        (np.rec.fromarrays([[0, 1, 0, 1]] * 3), "two fields"),
    ],
)
def test_fit_rejects_invalid_survival_target(y, message):
    with pytest.raises(InputError, match=message):
        BorutaSelector().fit(np.arange(8).reshape(4, 2), y)


def test_fit_rejects_incompatible_task_model_or_metric():
    X, y, _ = designs.make_survival(0, rows=60)
    for selector, target, message in (
        (BorutaSelector(LogisticRegression()), y, "has no classes"),
        (GeneticSelector(scoring="r2"), y, "Choose one of concordance"),
        (BorutaSelector(task="survival"), y["time"], "needs an event indicator"),
    ):
        with pytest.raises(InputError, match=message):
            selector.fit(X, target)


@pytest.mark.parametrize(
    ("name", "not_yet", "happened"),
    [
        ("status", 0, 1),
        ("status", 1, 2),
        ("OS_STATUS", "0:LIVING", "1:DECEASED"),
        ("outcome", "no relapse", "relapse"),
        ("censored", 1, 0),
        ("is_alive", "Yes", "No"),
        ("cens", 0, 1),
        ("cens", 1, 0),
        ("state", "C", "D"),
    ],
)
def test_resolve_event_label_infers_event(name, not_yet, happened):
    assert (
        resolve_event_label(pd.Series([9, 2, 8, 3]), pd.Series([not_yet, happened] * 2, name=name))
        == happened
    )


@pytest.mark.parametrize(
    "selector", [BorutaSelector(trials=25), BorutaSelector(RandomForestRegressor(8, max_depth=4), trials=12)]
)
def test_boruta_selects_risk_features_but_not_censoring_features(selector):
    X, y, relevant = designs.make_survival(100, rows=1500, effect=2)
    assert set(selector.set_params(random_state=0).fit(X[:, :8], y).get_support(indices=True)) == relevant


def test_validated_concordance_is_close_to_oracle():
    X, y, _ = designs.make_survival(100)
    result = validate(GeneticSelector(random_state=0), X[:, :8], y, repeats=1)
    risks, comparable = X[:, :3] @ [0.9, -0.7, 0.5], y["event"][:, None] & (y["time"][:, None] < y["time"])
    assert result.has_signal
    assert result.score == pytest.approx((risks[:, None] > risks)[comparable].mean(), abs=0.025)
    assert result.frequency[:3].min() == 1


def test_trend_is_relative_hazard_and_flat_for_censoring_feature():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.random((4000, 2)) < 0.5, columns=["exposed", "leaves early"])
    event, censoring_time = rng.exponential(size=(2, 4000)) / [
        1 + 2 * frame["exposed"],
        10 + 40 * frame["leaves early"],
    ]
    trends = compute_trends(
        build_dataset(frame, make_survival_target(event < censoring_time, np.minimum(event, censoring_time))),
        frame,
    )
    assert trends["exposed"].averages == pytest.approx((0.5, 1.5), abs=0.12)
    assert trends["leaves early"].is_flat
