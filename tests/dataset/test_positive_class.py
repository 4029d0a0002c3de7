import pytest

from featsel_core.dataset.target import build_target


@pytest.mark.parametrize(
    ("other", "positive"),
    [
        ("ctrl", "case"),
        ("No", "Yes"),
        ("N", "Y"),
        (False, True),
        ("Healthy control", "AD"),
        ("non-responder", "responder"),
    ],
)
@pytest.mark.parametrize("count", [2, 5, 8])
def test_case_label_is_positive_at_any_frequency(other, positive, count):
    assert build_target([other] * (10 - count) + [positive] * count).positive == positive


@pytest.mark.parametrize("labels", [("F", "M"), (0, 1), ("red", "blue"), ("normal", "benign")])
def test_minority_class_is_positive_by_default(labels):
    for rare, common in (labels, labels[::-1]):
        assert build_target([rare] * 2 + [common] * 8).positive == rare
