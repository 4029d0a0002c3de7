import io
import tomllib

import numpy as np
import pandas as pd
import pytest

from featsel_core.boruta.settings import BorutaSettings
from featsel_core.folders import APP_DIRECTORY
from featsel_core.genetic.settings import GeneticSettings
from featsel_core.sessions import upload
from featsel_core.table import EXAMPLES, MAX_BYTES
from pages.ui.shell import resolve_owner_id
from tests.pages.driver import AppDriver

ROWS = [f"C{row:03},{row * 7 % 11},{row % 4},{'yes' if row % 3 == 0 else 'no'}" for row in range(60)]
CSV = "\n".join(["customer id,age,visits,churn", *ROWS, "C999,3,1,"]).encode()


@pytest.mark.parametrize("example", EXAMPLES.values(), ids=EXAMPLES)
def test_example_opens_with_target_and_credit(example):
    driver = AppDriver().click(example.title)
    assert driver.find_widget("Target column").value == example.target
    assert example.credit in driver.text


def test_upload_is_described_and_parsed_once(monkeypatch):
    reads, read_table = [], upload.read_table
    monkeypatch.setattr(
        upload, "read_table", lambda *args, **kwargs: reads.append(1) or read_table(*args, **kwargs)
    )
    driver = (
        AppDriver()
        .open_file(CSV)
        .set("Metric", "recall")
        .set("Positive class", "no")
        .navigate_to("boruta")
        .navigate_to("table")
    )
    assert "61 rows and 4 columns" in driver.text and "1 row with a blank target" in driver.text
    assert (driver.session.dataset.plan.metric, driver.session.dataset.plan.positive) == (
        "recall",
        "no",
    )
    assert len(reads) == 1


def test_inferred_option_can_be_overridden_and_restored():
    driver = AppDriver().open_file(CSV).set("Header", 0)
    assert "62 rows" in driver.text
    assert "61 rows" in driver.set("Header", "Automatic").text


def test_sheet_select_loads_other_sheet():
    workbook = io.BytesIO()
    with pd.ExcelWriter(workbook) as writer:
        for sheet, rows in (("first", 30), ("second", 12)):
            pd.read_csv(io.BytesIO(CSV)).head(rows).to_excel(writer, sheet_name=sheet, index=False)
    driver = AppDriver().open_file(workbook.getvalue(), "mine.xlsx")
    assert "30 rows" in driver.text and "12 rows" in driver.set("Sheet", "second").text


def test_rejected_upload_preserves_open_table():
    driver = AppDriver().open_file(CSV).set("Decimal separator", ",").open_file(b"", "empty.csv")
    assert "empty.csv was not read" in driver.text and "61 rows" in driver.text
    assert "was not read" not in driver.click("Dismiss").text
    assert driver.find_widget("Decimal separator").value == ","


def test_excluding_suspected_total_row_preserves_edits():
    driver = AppDriver().open_file(CSV + b"\nTotal,2,1,no").set("Metric", "recall")
    assert "62 rows" in driver.text and "may be a total" in driver.text
    assert "61 rows" in driver.click("Apply").text
    assert driver.session.dataset.plan.metric == "recall"
    assert "62 rows" in driver.click("Reset read options").text


def test_second_file_joins_after_transpose():
    samples = [f"s{number}" for number in range(12)]
    genes = [
        f"g{gene}," + ",".join(str(gene * index * index % 7 + 0.5) for index in range(12))
        for gene in (1, 2, 3)
    ]
    driver = AppDriver().open_file("\n".join([f"gene,{','.join(samples)}", *genes]).encode())
    sheet = "sample,status\n" + "".join(
        f"{name},{'ab'[index % 2]}\n" for index, name in enumerate(samples[1:])
    )
    driver.app.file_uploader[1].set_value(("sheet.csv", sheet.encode(), "text/csv"))
    assert "samples are columns" in driver.rerun().text
    assert "11 of 12 rows matched" in driver.click("Transpose the first file").text
    assert driver.find_widget("Target column").value == "status"
    assert "status" not in driver.click("Remove the second file").session.editor.table.frame


def test_rejected_sheet_still_lists_other_sheets():
    workbook = io.BytesIO()
    with pd.ExcelWriter(workbook) as writer:
        for sheet in ("first", "second"):
            pd.DataFrame(columns=["a", "b"]).to_excel(writer, sheet_name=sheet, index=False)
    assert "second" in AppDriver().open_file(workbook.getvalue(), "mine.xlsx").find_widget("Sheet").options


def test_finding_can_be_undone_and_reapplied():
    driver = AppDriver().open_file(CSV)
    assert driver.session.dataset.plan.roles["customer id"] == "left out"
    assert driver.click("Undo").session.dataset.plan.roles["customer id"] == "candidate"
    assert driver.click("Apply").session.dataset.plan.roles["customer id"] == "left out"


def test_open_question_shows_on_method_page_until_answered():
    driver = AppDriver(example="churn")
    assert "holds dates" in driver.navigate_to("boruta").text
    assert "holds dates" not in driver.navigate_to("table").click("Leave as is").navigate_to("boruta").text


@pytest.mark.parametrize(
    ("content", "message"),
    [(b"", "empty"), (b"age,churn\n", "no rows"), (b"age\n1\n2\n5\n", "only one column")],
)
def test_invalid_file_shows_error(content, message):
    assert message in AppDriver().open_file(content).text


def test_rejected_target_reverts():
    driver = AppDriver().open_file(b"a,same,y\n1,x,0\n2,x,1\n4,x,0\n7,x,1\n").set("Target column", "same")
    assert "only one value" in driver.text
    assert driver.find_widget("Target column").value == "y"


def test_page_shows_only_sign_in_when_unauthenticated(monkeypatch):
    monkeypatch.setattr("streamlit.user", {"is_logged_in": False})
    assert [button.label for button in AppDriver(example="wine").app.button] == ["Sign in"]


def test_run_all_button_uses_current_settings():
    driver = AppDriver(example="wine").navigate_to("boruta").set("Trials", 5).navigate_to("table")
    driver.click("Select features")
    job = driver.session.get_latest_run()
    job.stop()
    assert tuple(job.settings.values()) == (GeneticSettings(), BorutaSettings(trials=5))
    assert driver.app.title[0].value == "Verdict"


def test_upload_limit_matches_reader_limit():
    settings = tomllib.loads((APP_DIRECTORY / ".streamlit" / "config.toml").read_text(encoding="utf-8"))
    assert settings["server"]["maxUploadSize"] * 10**6 == MAX_BYTES


def test_resolve_owner_id_replaces_malformed_cookie_with_random_id():
    owner = resolve_owner_id(None)
    assert resolve_owner_id(owner) == owner != resolve_owner_id(None)
    assert len(resolve_owner_id("1")) == 64


def test_task_switches_between_regression_and_survival():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"age": rng.normal(size=60), "arm": ["out", "in", "in"] * 20, "y": rng.random(60)})
    driver = AppDriver().open_file(table.to_csv(index=False).encode()).set("Task", "survival:arm")
    plan = driver.session.dataset.plan
    assert (plan.task, plan.metric) == ("survival", "concordance")
    assert driver.find_widget("Metric").options[0].startswith("Concordance")
    assert "happened in 20 of 60 rows" in driver.set("Event value", "out").text
    assert "happened in 40 of 60 rows" in driver.set("Event value", "in").text
    driver.navigate_to("genetic").navigate_to("table").set("Task", "regression")
    assert driver.session.dataset.plan.metric == "r2"
    assert driver.find_widget("Metric").options[0] == "R² (automatic)"


def test_menus_abbreviate_long_names_uniquely():
    long_names = [
        f"How satisfied are you with the {topic} of our product overall?" for topic in ("price", "speed")
    ]
    driver = AppDriver().open_file(CSV.replace(b"age,visits", ",".join(long_names).encode()))
    assert driver.find_widget("Target column").options[1:3] == ["How…price…", "How…speed…"]
    assert driver.navigate_to("genetic").find_widget("Initial subset").options == [
        "How…price…",
        "How…speed…",
    ]
