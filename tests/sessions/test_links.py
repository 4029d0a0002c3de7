from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from featsel_core.analysis import Choice
from featsel_core.analysis.planned_table import load_planned_example
from featsel_core.analysis.request import RunRequest
from featsel_core.boruta.settings import BorutaSettings
from featsel_core.errors import InputError
from featsel_core.genetic.settings import GeneticSettings
from featsel_core.hyperparameters import BORUTA_PARAMETERS, GENETIC_PARAMETERS
from featsel_core.sessions.editor import DatasetEditor
from featsel_core.sessions.links import build_link, parse_link
from featsel_core.table import set_finding, set_kind, set_metric, set_role, set_task
from featsel_core.table.plan.edits import set_budget, set_cost, set_together

BOTH_METHODS = ("genetic", "boruta")


def test_link_contains_example_seed_and_overrides():
    link = RunRequest(
        load_planned_example("wdbc"), {"genetic": GeneticSettings(n=30, strategy="classic", seed=7)}
    )
    assert build_link(link) == {"example": "wdbc", "seed": "7", "n": "30", "strategy": "classic"}


def test_link_round_trips_plan_and_settings():
    editor = DatasetEditor()
    editor.load_dataset(load_planned_example("diabetes"))
    editor.set_target("body mass index")
    editor.apply_edit(set_metric, "mae")
    editor.apply_edit(set_role, "age", "always in")
    genetic = GeneticSettings(p=0.25, model="knn", scoring="mae", start=("age",), max_features=4, seed=1)
    boruta = BorutaSettings(trials=30, cut_points=(5, 25), max_depth=None, seed=2)
    parsed = parse_link(
        build_link(RunRequest(editor.dataset, {"genetic": genetic, "boruta": boruta})), BOTH_METHODS
    )[0]
    assert (parsed.dataset.plan, *parsed.settings.values()) == (editor.dataset.plan, genetic, boruta)


def make_editor(example, *edits):
    editor = DatasetEditor()
    editor.load_dataset(load_planned_example(example))
    for edit in edits:
        editor.apply_edit(*edit)
    return editor


@pytest.mark.parametrize(
    ("example", "edits"),
    [
        ("wine", [(set_cost, "ash", 2.5), (set_together, ("hue", "ash")), (set_budget, 6)]),
        ("wine", [(set_kind, "magnesium", "category"), (set_role, "magnesium", "always in")]),
        ("diabetes", [(set_role, "sex", "event")]),
        ("students", [(set_task, "classification")]),
        ("churn", [(set_role, "last contact (day of week)", "always in")]),
        (
            "churn",
            [(set_role, "last contact", "left out"), (set_role, "last contact (day of week)", "candidate")],
        ),
    ],
)
def test_link_round_trips_every_edit_type(example, edits):
    dataset = make_editor(example, *edits).dataset
    query = build_link(RunRequest(dataset, {}))
    assert parse_link(query, [])[0].dataset.plan == dataset.plan != load_planned_example(example).plan


def test_link_round_trips_toggled_findings():
    findings = [
        finding
        for finding in load_planned_example("churn").plan.findings
        if finding.action and not finding.reread
    ]
    assert findings
    for finding in findings:
        dataset = make_editor("churn", (set_finding, finding.key, not finding.applied)).dataset
        assert parse_link(build_link(RunRequest(dataset, {})), [])[0].dataset.plan == dataset.plan


@pytest.mark.parametrize("choice", [Choice(size=3), Choice(tolerance=0.02), Choice(columns=("ash", "hue"))])
def test_link_round_trips_stop_and_choice(choice):
    dataset = load_planned_example("wine")
    query = build_link(
        RunRequest(dataset, dataset.default_settings, choice, {"genetic": 7, "boruta": 0}, check=False)
    )
    parsed, _ = parse_link(query, BOTH_METHODS)
    assert (parsed.choice, parsed.stop_after, parsed.check) == (choice, {"genetic": 7, "boruta": 0}, False)


def test_link_trials_rescale_default_cut_points():
    request, _ = parse_link({"example": "students", "trials": "60"}, ["boruta"])
    assert request.settings["boruta"].cut_points == (10, 50)
    explicit = replace(request, settings={"boruta": replace(request.settings["boruta"], cut_points=(5, 25))})
    assert build_link(explicit)["cut_points"] == "[5,25]"


def test_link_without_settings_uses_example_preset():
    link = parse_link({"example": "students", "utm_source": "mail"}, ["boruta"])[0]
    assert [(value.trials, value.shadow_pool) for value in link.settings.values()] == [(30, "fixed")]


def test_build_link_returns_none_for_upload():
    assert (
        build_link(
            RunRequest(replace(load_planned_example("wine"), example=None), {"genetic": GeneticSettings()})
        )
        is None
    )


def test_build_link_returns_none_for_unencodable_setting():
    assert (
        build_link(RunRequest(load_planned_example("wine"), {"genetic": GeneticSettings(max_rows=100)}))
        is None
    )


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ({"example": "no such"}, "no example"),
        ({"n": "100000"}, "from 3 to 1,000"),
        ({"k": "20"}, "smaller than n"),
        ({"p": "NaN"}, "from 0 to 1"),
        ({"cv": "[1]"}, "cv must be an integer"),
        ({"model": "3"}, "model"),
        ({"trials": "1e9"}, "trials"),
        ({"cut_points": "[[1],2]"}, "must be a list"),
        ({"target": "colour of eyes"}, "no column"),
    ],
)
def test_parse_link_reports_invalid_value(query, message):
    with pytest.raises(InputError, match=f"link is invalid.*{message}"):
        parse_link({"example": "wine"} | query, BOTH_METHODS)


KEYS = st.sampled_from(
    [
        *GENETIC_PARAMETERS,
        *BORUTA_PARAMETERS,
        "task",
        "metric",
        "positive",
        "group",
        "time",
    ]
)
VALUES = st.text(max_size=6) | st.sampled_from(
    ["null", "true", "-1", "3", "0.2", "[]", "[1,2]", '["ash"]', "{}", "auto"]
)


@settings(derandomize=True, deadline=None, max_examples=80)
@given(st.dictionaries(KEYS, VALUES, max_size=2))
def test_arbitrary_link_raises_input_error_or_round_trips(query):
    try:
        link, _ = parse_link({"example": "wine"} | query, BOTH_METHODS)
    except InputError as error:
        assert str(error).startswith("This link is invalid.")
    else:
        assert parse_link(build_link(link), BOTH_METHODS)[0].cache_key == link.cache_key
