import json
import threading
from dataclasses import replace

import numpy as np
import pytest

from featsel_core.analysis import Choice, choose
from featsel_core.export import save_run
from featsel_core.jobs import run_job
from featsel_core.metrics.registry import format_score
from featsel_core.table import read_table
from tests.export.runs import (
    UNSAFE_NAMES,
    get_default_run,
    get_unsafe_names_run,
    make_classification_frame,
    run_analysis,
    to_csv_bytes,
)
from tests.fixtures.make_run import get_run_file_path
from tests.pages.driver import AppDriver
from tests.pages.polling import wait_for_job, wait_until

SHORT_RUN_QUERY = {"example": "wine", "generations": "4", "trials": "14"}


def get_feature_rows(driver):
    payloads = (
        json.loads(element.proto.json) for element in open_tab(driver, "Features").app.get("bidi_component")
    )
    return next(data["rows"] for data in payloads if "version" in data)


def open_tab(driver, name):
    driver.app.session_state[f"verdict_view_{len(driver.app.tabs)}"] = name
    return driver.rerun()


def wait_for_refit(driver):
    driver.rerun()
    wait_until(lambda: not driver.session.history.get_active_jobs())
    return driver.rerun()


def open_run_with_table():
    return upload_file(
        open_run_file(get_default_run()[1]),
        "made from",
        "generated.csv",
        to_csv_bytes(make_classification_frame()),
    )


def predict_file(driver, content):
    upload_file(open_tab(driver, "Score a new file"), "new rows", "<i>new.csv", content)
    wait_for_job(driver.session.tasks["new file"])
    return open_tab(driver, "Score a new file").text


def upload_file(driver, label, name, content):
    uploader = next(widget for widget in driver.app.file_uploader if label in widget.label)
    uploader.set_value((name, content, "application/octet-stream"))
    return driver.rerun()


def open_run_file(run):
    return upload_file(AppDriver("verdict"), "run file", "run.json", save_run(run))


def test_page_shows_recommendation_provenance_and_feature_rows():
    driver = AppDriver("verdict", **SHORT_RUN_QUERY)
    recommendation = driver.wait_for_run().verdict
    assert driver.text.split("and why.")[1].strip().startswith(recommendation.headline)
    assert all(
        expected_text in driver.text
        for expected_text in ("wine.csv", "4 generations", "14 trials", *recommendation.explanation)
    )
    listed = get_feature_rows(driver)
    assert {row["name"] for row in listed if row["recommended"]} == set(recommendation.selected)
    assert all(row["reason"] == recommendation.columns[row["column"]].reason for row in listed)
    assert (
        "not for the table that is open now"
        in driver.navigate_to("table").click("Diabetes").navigate_to("verdict").text
    )


def test_manual_selection_is_flagged_updates_link_and_resets():
    driver = AppDriver("verdict", **SHORT_RUN_QUERY)
    run, choice = driver.wait_for_run(), Choice(columns=("ash", "magnesium"))
    driver.session.get_latest_run().apply_choice(choice)
    expected = choose(run, driver.session.dataset.table, choice).verdict.check.score
    text = open_tab(driver, "Features").text
    assert all(
        expected_text in text
        for expected_text in (format_score(expected), "your 2 features", "No longer held out")
    )
    assert "magnesium" in str(driver.app.query_params["columns"])
    assert "No longer held out" not in wait_for_refit(driver.click("Reset")).text


def test_size_or_tolerance_updates_selection():
    driver = open_run_with_table()
    driver.app.button("size_0").click()
    assert "Chosen by hand" in wait_for_refit(driver).text and len(driver.selected_features) == 1
    assert len(wait_for_refit(driver.click("Back to the recommendation")).selected_features) == 2
    driver.app.select_slider[0].set_value("0.2")
    assert "0.200 below the score of all features" in wait_for_refit(driver).text


def test_fdr_control_selects_by_q_value_and_updates_link():
    driver = AppDriver("verdict", **SHORT_RUN_QUERY)
    expected = {row.name for row in driver.wait_for_run().verdict.columns if row.q_value <= 0.01}
    open_tab(driver, "Features").app.button_group("fdr").set_value("q ≤ 0.01")
    assert set(wait_for_refit(open_tab(driver, "Features")).selected_features) == expected
    assert "0.01" in str(driver.app.query_params["fdr"]) and "Features with q ≤ 0.01" in driver.text


def test_stopped_refit_keeps_previous_selection(monkeypatch):
    started = threading.Event()

    def choose_after_stop(*arguments, workers, **options):
        started.set()
        workers.stop.wait(60)
        return choose(*arguments, **options)

    monkeypatch.setattr(run_job, "choose", choose_after_stop)
    driver = open_run_with_table()
    driver.app.button("size_0").click()
    assert driver.rerun().find_widget("Stop") and started.wait(60)
    assert len(wait_for_refit(driver.click("Stop")).selected_features) == 2
    assert not driver.session.get_latest_run().has_user_choice and not driver.session.tasks


def test_rerun_button_excludes_suspected_leak():
    frame = make_classification_frame("abc").assign(
        late=lambda frame: (frame["y"] == "yes") * 9 + frame["c"].round(2)
    )
    driver = AppDriver().open_file(to_csv_bytes(frame)).navigate_to("verdict").click("Select features")
    assert driver.wait_for_run().verdict.suspected_leaks == ("late",)
    assert driver.click("Leave it out").wait_for_run().selected == ["a", "b"]


def test_predictions_update_with_selection():
    driver, new = open_run_with_table(), make_classification_frame(seed=1)
    assert "has no column 'b'" in predict_file(driver, to_csv_bytes(new.drop(columns="b")))
    text = predict_file(driver, to_csv_bytes(new))
    assert all(
        expected_text in text
        for expected_text in ("<i>new.csv", "120 rows from 2 features", "test ROC AUC", "prediction interval")
    )
    driver.session.get_latest_run().apply_choice(Choice(columns=("a",)))
    wait_for_job(open_tab(driver, "Score a new file").session.tasks["new file"])
    assert "120 rows from 1 feature" in open_tab(driver, "Score a new file").text


def test_released_run_file_opens_in_every_tab():
    driver = upload_file(AppDriver("verdict"), "run file", "run.json", get_run_file_path(1).read_bytes())
    assert "A larger one need not" in driver.text and len(get_feature_rows(driver)) == 5
    assert "Open its table" in open_tab(driver, "Score a new file").text
    assert "Run file" in open_tab(driver, "Downloads").text
    assert "cannot repeat an earlier version's search" in driver.text
    assert all(driver.navigate_to(method).animation["length"] for method in ("genetic", "boruta"))


def test_separate_runs_merge_only_with_same_provenance():
    driver = AppDriver("genetic", **SHORT_RUN_QUERY)
    driver.wait_for_run()
    driver.navigate_to("boruta").set("Trials", 14).click("Run").wait_for_run()
    row = get_feature_rows(driver.navigate_to("verdict"))[0]
    assert None not in (row["band"], row["genetic_frequency"]) and len(driver.session.runs) == 2
    driver.app.toggle[0].set_value(False)
    assert get_feature_rows(driver.rerun())[0]["genetic_chose"] is None
    driver.navigate_to("table").set("Metric", "accuracy").navigate_to("boruta").click("Run").wait_for_run()
    assert (
        get_feature_rows(driver.navigate_to("verdict"))[0]["genetic_chose"] is None and not driver.app.toggle
    )


def test_run_file_requires_table_with_same_digest():
    table, run = get_unsafe_names_run()
    driver = open_run_file(run)
    assert run.verdict.headline in driver.text and all(row["locked"] for row in get_feature_rows(driver))
    upload_file(
        driver, "made from", table.name, to_csv_bytes(make_classification_frame(UNSAFE_NAMES, seed=1))
    )
    assert "is not the file" in driver.text and all(row["locked"] for row in get_feature_rows(driver))
    upload_file(driver, "made from", "renamed.csv", to_csv_bytes(make_classification_frame(UNSAFE_NAMES)))
    assert not any(row["locked"] for row in get_feature_rows(driver))


def test_corrupt_run_file_shows_error_and_keeps_displayed_run():
    run = get_unsafe_names_run()[1]
    driver = upload_file(open_run_file(run), "run file", "run.json", save_run(run)[:-50])
    assert "corrupt" in driver.text and run.verdict.headline in driver.text


def test_run_without_recommendation_replays():
    driver = open_run_file(replace(get_unsafe_names_run()[1], verdict=None))
    assert "No verdict" in driver.text and driver.navigate_to("genetic").animation["length"]


@pytest.mark.parametrize(
    ("seed", "expected_text"), [(0, "neither is clearly better"), (1, "cannot be compared")]
)
def test_scores_are_compared_only_on_the_same_table(seed, expected_text):
    other = run_analysis(
        read_table(to_csv_bytes(make_classification_frame(UNSAFE_NAMES, seed=seed)), name="other.csv")
    )
    driver = open_tab(
        upload_file(open_run_file(other), "run file", "run.json", save_run(get_unsafe_names_run()[1])),
        "Earlier runs",
    )
    driver.app.button(f"compare_{driver.session.runs[1].id}").click()
    assert expected_text in open_tab(driver, "Earlier runs").text and "In both: 2" in driver.text


def test_feature_table_is_paginated_and_searchable():
    frame = make_classification_frame([f"c{number}" for number in range(300)], rows=40)
    frame["y"] = np.random.default_rng(0).permutation(frame["y"])
    driver = open_run_file(
        run_analysis(read_table(to_csv_bytes(frame), name="wide.csv"), boruta=None, check=False)
    )
    assert len(get_feature_rows(driver)) == 12 and "300 features" in driver.text
    driver.app.text_input[0].set_value(" C29 ")
    found = [row["name"] for row in get_feature_rows(driver.rerun())]
    assert found[0] == "c29" and len(found) == 11


def test_feature_table_shows_no_score_for_five_rows():
    driver = AppDriver("verdict", example="students", boruta_model="forest")
    driver.wait_for_run()
    assert "gives no score" in open_tab(driver, "Features").text and "5 rows are too few" in driver.text


def test_running_job_is_merged_after_it_finishes():
    driver = AppDriver("genetic", example="wine", generations="10000", strategy="classic", model="forest")
    slow = driver.session.get_latest_run()
    wait_until(lambda: slow.has_search_result)
    driver.navigate_to("boruta").set("Trials", 14).click("Run").wait_for_run()
    assert (
        "still going" in driver.navigate_to("verdict").text
        and get_feature_rows(driver)[0]["genetic_chose"] is None
    )
    driver.click("Stop")
    wait_for_job(slow)
    assert (
        get_feature_rows(driver.rerun())[0]["genetic_chose"] is not None
        and "search was stopped" in driver.text
    )
