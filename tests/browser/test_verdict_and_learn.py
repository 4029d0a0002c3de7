import io
import re

import pandas as pd
from playwright.sync_api import expect

from tests.browser.test_dashboard import MARKUP_NAMES, make_table


def download_file(user, button):
    with user.page.expect_download() as download:
        user.click(button)
    assert "_my_2_" in download.value.suggested_filename
    return download.value.path().read_bytes()


def test_verdict_page_follows_checkboxes_and_run_file_reopens(open_browser):
    user, content = open_browser(), make_table().iloc[:, [0, 1, 2, 3, 4, -1]].to_csv(index=False).encode()
    page = user.page
    user.upload("![f](xss).csv", content)
    user.click("Select features")
    page.get_by_role("tab", name="Features", exact=True).click()
    expect(page.locator(".fs-columns tbody th")).to_have_count(5)
    assert set(page.locator(".fs-columns tbody th").all_inner_texts()) == {*MARKUP_NAMES, "noise 0"}

    for name in MARKUP_NAMES[1:]:
        page.get_by_role("checkbox", name=name, exact=True).uncheck()
    page.get_by_role("checkbox", name=MARKUP_NAMES[0], exact=True).check()
    noise = page.get_by_role("checkbox", name="noise 0")
    noise.uncheck()
    noise.press("Space")
    user.expect_text("with your 2 features")
    user.expect_text("No longer held out")
    expect(noise).to_be_focused()
    expect(page.locator(".fs-columns")).to_have_attribute("aria-busy", "false")
    expect(page.locator(".st-key-what_if")).to_be_in_viewport()
    page.reload()
    user.expect_text("Chosen by hand")

    page.get_by_role("tab", name="Score a new file").click()
    user.expect_text("A file of new rows")
    user.upload("![n](xss).csv", content)
    user.expect_text("rows from 2 features")
    assert "prediction" in pd.read_csv(io.BytesIO(download_file(user, "CSV")))

    page.get_by_role("tab", name="Downloads").click()
    user.expect_text("Reduced table")
    reduced = pd.read_csv(io.BytesIO(download_file(user, "CSV")))
    assert list(reduced) == [MARKUP_NAMES[0], "noise 0", "![y](/xss.png)"]

    other = open_browser("Verdict")
    other.click("Open a run file")
    other.upload("run.json", download_file(user, "Save run file"))
    other.expect_text("A run file holds no rows")
    assert other.get_selected_features() == user.get_selected_features()
    other.page.locator(".st-key-result_footer").get_by_role("link", name="Boruta").click()
    other.wait_for_frame_after(0)


def test_lesson_runs_by_keyboard_opens_paused_and_survives_reload(open_browser):
    user = open_browser("Learn?lesson=3&trials=20")
    page = user.page
    page.get_by_role("button", name="Run").press("Enter")
    user.expect_text("After 20 trials")
    user.wait_for_frame_after(0)
    user.expect_text("its shadow")
    assert user.get_frame_number() == 1
    page.reload()
    user.expect_text("After 20 trials")
    user.click("Next: Overfitting")
    user.expect_text("What if there is nothing to find?")
    expect(page).to_have_url(re.compile("lesson=4"))
