import numpy as np
import pandas as pd
import pytest

from featsel_core.export import html_report, python_script
from featsel_core.metrics.registry import format_score
from tests.pages.driver import AppDriver
from tests.pages.polling import wait_until


def test_genetic_result_shows_features_scores_and_provenance():
    driver = AppDriver("genetic", example="wine", generations="4", n="6", k="3", seed="3")
    run = driver.wait_for_run()
    validation = run.checks["genetic"]
    assert set(driver.selected_features) == set(run.genetic.selected)
    scores = (
        validation.all_columns_score,
        validation.dummy_score,
        validation.top_columns_score,
        validation.lasso_score,
    )
    assert all(
        format_score(score) in driver.text for score in (validation.score, *validation.interval, *scores)
    )
    assert "wine.csv" in driver.text and "4 generations" in driver.text and "seed 3" in driver.text
    assert "Held-out score" in [trace["name"] for trace in driver.animation["backdrop"]["scores"]["data"]]
    assert "earlier" not in driver.text
    assert "earlier settings" in driver.set("Seed", 4).text
    assert "earlier table" in driver.navigate_to("table").click("Diabetes").navigate_to("genetic").text


def list_curve_names(driver, chart="scores"):
    return [trace["name"] for trace in driver.animation["backdrop"][chart]["data"]]


def test_earlier_runs_stay_on_chart_until_cleared_or_incomparable():
    driver = AppDriver("genetic", example="wine", generations="3", q="0", check="no")
    driver.wait_for_run()
    driver.set("Mutation probability q", 0.5).click("Run").wait_for_run()
    assert list_curve_names(driver) == ["Best so far (q = 0.5)", "Population mean", "Held-out score", "q = 0"]
    assert list_curve_names(driver, "diversity") == ["q = 0.5", "q = 0"]
    driver.click("Clear earlier runs")
    assert list_curve_names(driver) == ["Best so far", "Population mean", "Held-out score"]
    assert len(driver.session.runs) == 2
    driver.set("Seed", 1).click("Run").wait_for_run()
    assert len(list_curve_names(driver)) == 3 and "previous run (seed = 0) is not drawn" in driver.text
    driver.set("Forced features", ["ash"]).click("Run")
    assert not driver.session.list_earlier_runs(driver.session.get_latest_run())


def test_operator_menus_reach_link_script_and_report():
    driver = AppDriver(example="wine").navigate_to("genetic").set("Generations", 2)
    assert "Folds are unused" in driver.text and "truncation selection" in driver.text
    operators = {"init": "ranked", "selection": "tournament", "crossover": "one_point"}
    for label, value in zip(
        ("Initial population", "Selection", "Crossover"), operators.values(), strict=True
    ):
        driver.set(label, value)
    run = driver.set("Model", "linear").click("Run").wait_for_run()
    assert run.genetic.is_cross_validated and "Folds are unused" not in driver.text
    for name, value in operators.items():
        assert driver.app.query_params[name] in (value, [value])
        assert f"{name}='{value}'" in python_script(run) and f">{value}<" in html_report(run)
    assert driver.set("Selection", "default").session.get_settings("genetic").selection is None


def test_method_page_relates_its_features_to_the_recommendation():
    driver = AppDriver("genetic", example="wine", generations="4", n="6", k="3", seed="3")
    run = driver.wait_for_run()
    assert f"The search found {len(run.genetic.selected)} of 13" in driver.text
    assert f"recommendation has {len(run.selected)} feature" in driver.text
    assert "Subset to use" not in [menu.label for menu in driver.app.selectbox]


def test_maybes_can_be_included_and_downloaded_when_nothing_is_kept():
    driver = AppDriver("boruta", example="wine", trials="5", check="no")
    assert not driver.wait_for_run().boruta.selected
    assert [button.proto.label for button in driver.app.get("download_button")] == ["Download the maybes"]
    assert len(driver.click("Include 13 maybes").selected_features) == 13


def test_constraints_apply_to_search_and_survive_navigation():
    driver = AppDriver(example="wine").navigate_to("genetic").set("Generations", 5).set("Maximum features", 3)
    driver.set("Forced features", ["ash"]).set("Initial subset", ["ash", "hue"]).set("Early stopping", 2)
    result = driver.navigate_to("table").navigate_to("genetic").click("Run").wait_for_run().genetic
    assert (result.settings.patience, result.settings.start) == (2, ("ash", "hue"))
    assert "ash" in result.selected and max(result.best_by_size) <= 3
    assert driver.set("Maximum features", None).session.get_settings("genetic").max_features is None


def test_invalid_settings_show_error_and_block_run():
    driver = AppDriver(example="wine").navigate_to("genetic").set("Parents k", 20)
    assert "must be smaller than n" in driver.click("Run").text and not driver.session.runs
    assert driver.navigate_to("table").navigate_to("genetic").find_widget("Parents k").value == 20
    assert "must be smaller" not in driver.set("Population size n", 21).text
    assert "“Maximum features” must be" in driver.set("Maximum features", 0).text
    assert driver.click("Reset to defaults").find_widget("Parents k").value == 10


def test_link_stashes_previous_state_and_keeps_settings_without_inputs():
    driver = AppDriver(example="diabetes").navigate_to("boruta").set("Trials", 40)
    second_tab = AppDriver(
        "boruta",
        driver.app.session_state["owner"],
        example="wine",
        trials="12",
        check="no",
        max_depth="null",
    )
    assert (
        second_tab.session.get_settings("boruta") == second_tab.wait_for_run().boruta.settings
        and "earlier" not in second_tab.text
    )
    assert (
        second_tab.click("Back to my work").find_widget("Trials").value == 40
        and "diabetes.csv" in second_tab.text
    )


def test_placeholder_chart_shows_current_thresholds():
    driver = AppDriver().click("Five students").navigate_to("boruta").set("Keep from", 21)
    shapes = driver.animation["frames"]["0"]["panels"]["binomial"]["layout"]["shapes"]
    assert {shape["name"]: shape["x0"] for shape in shapes} == {"Discard": -0.5, "Maybe": 5.5, "Keep": 20.5}


def test_boruta_form_warns_of_too_few_trials():
    assert (
        "no hit count reaches a threshold"
        in AppDriver(example="wine").navigate_to("boruta").set("Trials", 5).text
    )


def test_students_example_loads_preset_and_rejects_cross_validation():
    driver = AppDriver().click("Five students").navigate_to("boruta")
    assert [driver.find_widget(label).value for label in ("Trials", "Shadow pool", "Keep from")] == [
        30,
        "fixed",
        25,
    ]
    assert "too few" in driver.navigate_to("genetic").click("Run").text


def test_noise_table_shows_no_features_and_no_download():
    table = (
        pd.DataFrame(np.random.default_rng(1).normal(size=(60, 8))).add_prefix("x").assign(y=["a", "b"] * 30)
    )
    driver = AppDriver().open_file(table.to_csv(index=False).encode()).navigate_to("genetic")
    driver.set("Generations", 3).click("Run").wait_for_run()
    assert "No signal found" in driver.text
    assert not driver.selected_features and not driver.app.get("download_button")


def test_run_reports_infinite_value():
    rows = "".join(f"{'inf' if row == 4 else row * 0.37 % 1},{row % 3},{row % 2}\n" for row in range(30))
    driver = AppDriver().open_file(f"a,b,y\n{rows}".encode()).navigate_to("boruta").click("Run")
    assert "infinite value" in driver.text


def test_stop_keeps_best_subset():
    driver = AppDriver("genetic", example="wdbc", generations="10000", patience="null")
    wait_until(lambda: driver.session.get_latest_run().has_search_result)
    result = driver.rerun().click("Stop").wait_for_run().genetic
    assert result.stop_reason == "stopped" and set(driver.selected_features) == set(result.selected)
    assert "Not validated" in driver.text


def test_loaded_run_replays_without_table():
    run = AppDriver("boruta", example="wine", trials="12", check="no").wait_for_run()
    driver = AppDriver("boruta")
    driver.session.add_run(run)
    driver.app.session_state["boruta_view"] = "Inside a trial"
    assert driver.rerun().animation["rows"] == [["importances", "paths"]]
    assert "Open this run's table" in driver.text


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ({"run": "0123456789ab"}, "That run is not here"),
        ({"example": "wine", "trials": "99999"}, "from 1 to 2,000"),
    ],
)
def test_invalid_link_shows_error(query, message):
    driver = AppDriver("boruta", **query)
    assert message in driver.text and not driver.session.runs
