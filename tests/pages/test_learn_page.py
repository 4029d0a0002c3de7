import pytest

from tests.pages.driver import AppDriver
from tests.pages.polling import wait_for_job

SMALL_PARAMETERS = {
    "1": {"small_columns": "6", "race_generations": "2"},
    "2": {"generations": "5"},
    "3": {"trials": "10"},
    "4": {"noise_rows": "40", "noise_columns": "20"},
    "5": {"rows": "100", "noise": "2"},
}


def run_lesson(lesson, **parameters):
    driver = AppDriver("learn", lesson=lesson, **SMALL_PARAMETERS[lesson] | parameters).click("Run")
    job = wait_for_job(driver.session.tasks[f"lesson {lesson}"])
    return driver.rerun(), job.get_result()


@pytest.mark.parametrize("lesson", SMALL_PARAMETERS)
def test_lesson_loads_link_parameters_and_shows_conclusion(lesson):
    driver, lesson_run = run_lesson(lesson, seed="7")
    assert lesson_run.result.conclusion.headline in driver.text and "seed 7" in driver.text
    assert {int(value) for value in SMALL_PARAMETERS[lesson].values()} <= {
        v for v in lesson_run.parameters.values() if isinstance(v, int)
    }
    assert "earlier settings" not in driver.text
    assert "earlier settings" in driver.set("Seed", 8).text


@pytest.mark.parametrize("change", ["No mutation", "Too much mutation", "Small population", "Elitist"])
def test_released_variant_link_runs_that_variant(change):
    assert list(run_lesson("2", changes=change)[1].result.runs) == ["Textbook", "Tuned", change]


def test_lesson_rejects_out_of_range_link_parameters():
    driver = AppDriver("learn", lesson="nonsense", small_columns="30", seed="-1")
    assert "Why not just try" in driver.text
    assert driver.app.slider[0].value == 12
    assert "Seed must be an integer from 0 to 9" in driver.click("Run").text and not driver.session.tasks


@pytest.mark.parametrize(
    ("lesson", "key", "step", "panel"),
    [
        ("2", "textbook_step", "Selection", "wheel"),
        ("2", "textbook_step", "Mutation", "child"),
        ("3", "students_step", "Binomial test", "binomial"),
    ],
)
def test_walkthrough_step_shows_matching_panel(lesson, key, step, panel):
    driver, _ = run_lesson(lesson)
    driver.app.session_state[key] = step
    animation = driver.rerun().animation
    assert panel in animation["rows"][0] and panel in animation["frames"]["1"]["panels"]
    assert animation["paused"] == (step != "Binomial test")


def test_synthetic_table_opens_on_every_page_with_provenance():
    driver, lesson_run = run_lesson("5")
    driver.click("Use this table on every screen")
    assert tuple(driver.session.dataset.plan.candidates) == lesson_run.result.boruta.names
    assert "Generated in lesson 5" in driver.navigate_to("table").text
    assert "generated_table.csv" in driver.navigate_to("verdict").text


def test_lesson_rejects_redundant_without_informative_features():
    assert "copies an informative one" in run_lesson("5", informative="0")[0].text
