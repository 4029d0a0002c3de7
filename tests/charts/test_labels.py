import html
from itertools import product

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from featsel_core.charts.labels import abbreviate_names, format_column_labels


@settings(derandomize=True)
@given(st.text(max_size=26))
def test_format_column_labels_escapes_markup(name):
    [label] = format_column_labels([name], [0])
    assert "<" not in label and html.unescape(label) == name


@settings(derandomize=True)
@given(st.sets(st.text("ab _B1?", max_size=14), max_size=12), st.sampled_from([18, 26]))
def test_abbreviate_names_returns_unique_labels(middles, width):
    names = [f"How satisfied are you with {middle} in the last year?" for middle in sorted(middles)]
    abbreviations = abbreviate_names(names, width).values()
    assert len(set(abbreviations)) == len(names) and all(
        len(abbreviation) <= width for abbreviation in abbreviations
    )


@pytest.mark.parametrize(
    ("pattern", "firsts", "seconds"),
    [
        (
            "How do you rate the {} of our shops in the {} of the country?",
            ["price", "staff"],
            ["north", "south"],
        ),
        ("customer_survey_answer_{}_wave_{}_standardised", ["price", "staff"], ["1", "12"]),
        ("customerSurveyAnswer{}Wave{}Standardised", ["Price", "Staff"], ["1", "12"]),
        (
            "请问您在过去的一年当中对于我们公司产品的{}和{}总体上来说是否感到满意呢",
            ["价格", "质量"],
            ["服务", "包装"],
        ),
    ],
)
def test_abbreviate_names_keeps_distinguishing_words(pattern, firsts, seconds):
    words = {pattern.format(*pair): pair for pair in product(firsts, seconds)}
    for name, abbreviation in abbreviate_names(list(words)).items():
        assert all(word in abbreviation for word in words[name]), abbreviation
