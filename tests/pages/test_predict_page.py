import io

import pandas as pd

from featsel_core import fit_model, select_columns
from tests.pages.driver import AppDriver
from tests.pages.polling import wait_for_job


def upload_rows(driver, frame):
    driver.app.file_uploader[1].set_value(("<i>new.csv", frame.to_csv(index=False).encode(), "text/csv"))
    wait_for_job(driver.rerun().session.tasks["saved model"])
    return driver.rerun().text


def test_model_file_scores_new_rows_with_no_table_open():
    wines = pd.read_csv("data/wine.csv")
    run = select_columns(wines[::2], "cultivar", genetic=None, check=False, progress=False)
    content = fit_model(run, wines[::2]).to_bytes()
    driver = AppDriver("predict").open_file(content[:500], "wine.json")
    assert "Open a model first" in driver.text and "model file" in driver.text

    assert driver.open_file(content, "wine.json").selected_features == run.selected
    assert "Predicts “cultivar”" in driver.text
    assert "has no column" in upload_rows(driver, wines.drop(columns=run.selected[0]))
    text = upload_rows(driver, wines[1::2])
    assert "<i>new.csv" in text and "Predicted 89 rows" in text and "has no column" not in text
    assert driver.session.dataset is None and not driver.session.runs
    assert "Predicted" not in driver.open_file(content, "other.json").text


def test_another_sheet_can_be_scored_after_an_error():
    wines = pd.read_csv("data/wine.csv")
    run = select_columns(wines[::2], "cultivar", genetic=None, check=False, progress=False)
    with pd.ExcelWriter(workbook := io.BytesIO()) as writer:
        wines.drop(columns=run.selected[0]).to_excel(writer, sheet_name="old", index=False)
        wines[:20].to_excel(writer, sheet_name="new", index=False)
    driver = AppDriver("predict").open_file(fit_model(run, wines[::2]).to_bytes(), "wine.json")
    driver.app.file_uploader[1].set_value(("book.xlsx", workbook.getvalue(), "application/octet-stream"))
    wait_for_job(driver.rerun().session.tasks["saved model"])
    assert "has no column" in driver.rerun().text
    wait_for_job(driver.set("Sheet", "new").session.tasks["saved model"])
    assert "Predicted 20 rows" in driver.rerun().text and "has no column" not in driver.text
