import pytest

from featsel_core.recommendation.feature_messages import describe_method_contribution, explain_feature
from featsel_core.recommendation.records import Choice, FeatureReport, Outcome, Recommendation
from featsel_core.validation.records import Estimate


def make_estimate(score, standard_error):
    return Estimate(score, standard_error, score - 2 * standard_error, score + 2 * standard_error)


def make_recommendation(*rows):
    selected = tuple(row.name for row in rows if row.recommended)
    return Recommendation(Outcome.RECOMMENDED, Choice(), selected, None, "genetic", None, rows)


def list_reasons(*rows):
    return [explain_feature(row, make_recommendation(*rows)) for row in rows]


@pytest.mark.parametrize(
    ("score", "standard_error", "expected"),
    [
        (2.1e-5, 1e-6, "2.1e-05 worse"),
        (-0.02, 0.001, "0.020 better"),
        (300, 400, "300 worse, which may be chance (standard error 400)"),
        (0, 0, "the same"),
    ],
)
def test_importance_is_compared_with_its_standard_error(score, standard_error, expected):
    row = FeatureReport("a", True, worth=make_estimate(score, standard_error))
    assert list_reasons(row) == [f"Without it, the score is {expected}."]


def test_group_importance_is_stated_once():
    group = make_estimate(0.4, 0.01)
    reasons = list_reasons(
        FeatureReport("a", True, worth=make_estimate(0.03, 0.01), dropped_with=("b",), group_worth=group),
        FeatureReport("b", True, worth=make_estimate(0.05, 0.01), dropped_with=("a",), group_worth=group),
    )
    assert "0.030" in reasons[0] and "0.050" in reasons[1]
    assert ["0.40" in reason for reason in reasons] == [False, True]


def test_weak_feature_shows_frequency_and_q_value():
    (reason,) = list_reasons(
        FeatureReport("a", True, worth=make_estimate(0.01, 0.01), frequency=0.1, q_value=0.04)
    )
    assert "10% of the folds" in reason and "q-value is 0.04" in reason


@pytest.mark.parametrize(
    ("found", "expected"),
    [
        (["a", "b"], "all that this method found"),
        (["a", "c"], "1 of these (“a”), plus 1 that this method did not select (“b”)"),
        ([], "2 that this method did not select (“a” and “b”)"),
    ],
)
def test_method_contribution_partitions_the_recommendation(found, expected):
    recommendation = make_recommendation(*(FeatureReport(name, name != "c") for name in "abc"))
    assert describe_method_contribution(recommendation, found).endswith(f"2 features: {expected}.")
