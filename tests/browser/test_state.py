"""Run uses the settings that the tab displays, and the user's edits are never silently discarded."""

import copy
import io
import re

import numpy as np
import pandas as pd
from playwright.sync_api import expect

SHORT_RUN_QUERY = "example=wine&generations=3&n=6&k=3&check=no"
PLAYER = "document.querySelector('.fs-player')?.parentElement.player?"
LONG_RUN_SETTINGS = {"Generations": 10_000, "Early stopping": 10_000}


def make_table(rows=120):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(50, 5, size=(rows, 19)).round(2)).add_prefix("x")
    frame.loc[:29, ["x0", "x1"]] = -200
    days = [f"{day:02}/{month:02}/2024" for day, month in rng.integers(1, 13, (rows, 2))]
    plans = rng.choice(["basic", "plus", "max"], rows)
    return frame.assign(day=days, plan=plans, churn=np.where(frame["x2"] > 50, "yes", "no"))


def upload_table(user):
    user.upload("mine.csv", make_table().to_csv(index=False).encode())
    user.expect_text("mine.csv: predicting churn")
    return user


def locate_input(user, label):
    return user.page.get_by_role("spinbutton", name=label)


def locate_menu(user, label):
    return user.page.get_by_role("combobox", name=label)


def locate_sidebar(user):
    return user.page.get_by_test_id("stSidebar")


def locate_card(user):
    return user.page.locator(".st-key-result")


def test_tabs_keep_separate_state_after_reload(open_browser):
    first = open_browser("?example=wine")
    first.navigate_to("Genetic algorithm")
    first.fill_input("Generations", 3)
    first.expect_text("Reset to defaults")
    second = copy.copy(first)
    second.page = first.context.new_page()
    second.open()
    second.page.get_by_text("Open another table").click()
    second.click("Diabetes")
    second.navigate_to("Genetic algorithm")
    second.fill_input("Generations", 7)
    second.expect_text("Generation 0 of 7")

    first.page.reload()
    expect(locate_sidebar(first)).to_contain_text("wine.csv")
    expect(locate_input(first, "Generations")).to_have_value("3")
    second.fill_input("Parents k", 4)
    second.expect_text("4 of 20 subsets")
    first.click("Run")
    expect(locate_card(first)).to_contain_text(re.compile("wine.csv.*3 generations"))
    expect(locate_sidebar(second)).to_contain_text("diabetes.csv")


def test_link_and_back_navigation_preserve_upload_and_run(open_browser):
    user = open_browser(f"Genetic_algorithm?{SHORT_RUN_QUERY}&seed=1").expect_text("Not validated")
    user.navigate_to("Table", "Feature selection")
    upload_table(user)
    user.navigate_to("Genetic algorithm")
    user.page.get_by_text("Limits and starting point").click()
    for label, value in LONG_RUN_SETTINGS.items():
        user.fill_input(label, value)
    user.page.get_by_text("Model and method").click()
    user.select_option("Model", "scikit-learn linear, unscaled")
    user.click("Run")
    user.expect_text("Searching…")

    def assert_state_unchanged():
        expect(locate_card(user)).to_contain_text("wine.csv, 178 rows")
        expect(locate_sidebar(user)).to_contain_text("mine.csv: predicting churn")
        expect(locate_input(user, "Generations")).to_have_value("10000")

    entries = user.page.evaluate("navigation.entries().map((entry) => entry.url)")
    link = next(index for index, url in enumerate(entries) if "example=wine" in url)
    user.page.evaluate(f"history.go({link + 1 - len(entries)})")
    assert_state_unchanged()
    user.open(f"Genetic_algorithm?{SHORT_RUN_QUERY}&seed=2")
    assert_state_unchanged()
    user.save_screenshot("link_beside_an_upload")
    user.click("Switch to the link’s")
    expect(locate_input(user, "Generations")).to_have_value("3")
    user.click("Back to my work")
    user.expect_text("Searching…")
    user.click("Stop")
    expect(locate_card(user)).to_contain_text(re.compile("Not validated.*mine.csv"))


def test_form_loads_link_limits_and_run_uses_typed_values(open_browser):
    user = open_browser(
        f"Genetic_algorithm?{SHORT_RUN_QUERY}&max_features=4&min_features=2&patience=9"
    ).expect_text("Not validated")
    user.page.get_by_text("Limits and starting point").click()
    for label, value in {"Maximum features": "4", "Minimum features": "2", "Early stopping": "9"}.items():
        expect(locate_input(user, label)).to_have_value(value)
    assert "earlier settings" not in locate_card(user).inner_text()

    locate_input(user, "Mutation probability q").fill("30")
    user.click("Run")
    user.expect_text("“Mutation probability q” must be a probability from 0 to 1, got 30")
    user.save_screenshot("invalid_setting")
    user.fill_input("Mutation probability q", 0.004)
    user.expect_text("A child mutates with probability 0.4%")
    user.fill_input("Parents k", 6)
    user.expect_text("must be smaller than n")
    locate_input(user, "Parents k").fill("5")
    user.click("Run")
    user.expect_text("95% interval")
    expect(locate_card(user)).to_contain_text("k 5")
    assert 2 <= len(user.get_selected_features()) <= 4

    user.navigate_to("Verdict")
    user.page.locator(".st-key-sets_size button:enabled").first.click()
    user.expect_text("Chosen by hand")
    picked = user.get_selected_features()
    headline = f"You selected {len(picked)} of 13"
    user.navigate_to("Genetic algorithm")
    user.expect_text(headline)
    user.page.reload()
    user.expect_text(headline)
    recipient = open_browser(user.page.url.removeprefix(f"{user.url}/")).expect_text(headline)
    assert set(recipient.get_selected_features()) == set(picked) == set(user.get_selected_features())


def test_share_link_reproduces_stopped_run(open_browser):
    sender = open_browser("Boruta?example=wine&trials=2000&shadow_pool=fixed&n_trees=500")
    sender.wait_for_frame_after(0)
    sender.click("Stop")
    sender.expect_text("Not validated")
    sender.click("Share")
    link = sender.page.locator("code").inner_text()
    step = int(re.search(r"stop_boruta=(\d+)", link)[1])
    assert 0 < step < 2000
    recipient = open_browser(link.removeprefix(f"{sender.url}/")).expect_text("Not validated")
    columns = [
        locate_card(user.wait_until_idle()).get_by_test_id("stColumn").first.inner_text()
        for user in (sender, recipient)
    ]
    assert columns[0] == columns[1]
    for user in (sender, recipient):
        user.page.wait_for_function(f"{PLAYER}.animation.length == {step}")


def test_boruta_thresholds_scale_with_trials(open_browser):
    user = open_browser("?example=students")
    user.navigate_to("Boruta")
    user.fill_input("Trials", 100)
    user.expect_text("84 hits or more is kept")
    expect(locate_input(user, "Discard up to")).to_have_value("16")


def test_table_page_keeps_edits_counts_missing_and_shows_inline_errors(open_browser):
    user = upload_table(open_browser(viewport={"width": 1280, "height": 800}))
    page = user.page
    user.select_option("Metric", "Recall")
    user.select_option("Positive class", "no")
    page.locator("[class*=st-key-finding_row]", has_text="200").get_by_role("button", name="Apply").click()
    user.expect_text("60 filled cells")
    page.get_by_text("Raw file and read options").click()
    user.select_option("Date order", "Day first")
    page.get_by_role("tab", name="Columns and roles").click()
    expect(page.get_by_test_id("glide-cell-3-0")).to_have_text(re.compile(r"0\.25|25%"))
    user.edit_cell("roles", 0, 180, "left out")
    user.expect_text("from 21 features")
    user.select_option("Target column", "x5")
    user.expect_text("predicting x5 from 21 features")
    user.select_option("Target column", "churn")
    user.expect_text("predicting churn from 21 features")
    expect(locate_menu(user, "Metric")).to_have_value(re.compile("recall", re.IGNORECASE))
    expect(locate_menu(user, "Positive class")).to_have_value("no")
    user.expect_text("60 filled cells")

    user.edit_cell("roles", 20, 180, "time")
    expect(
        page.get_by_role("alert").filter(has_text="must be a column of dates or numbers")
    ).to_be_in_viewport(ratio=1)
    # The grid lists only the cells that are in view.
    expect(page.get_by_test_id("glide-cell-2-20")).to_contain_text("must be a column of dates or numbers")
    user.save_screenshot("invalid_role")


def test_cost_constraints_apply_to_run_and_link(open_browser):
    user = open_browser('?example=wine&costs={"proline":9}')
    page = user.page
    page.get_by_role("tab", name="Costs and budget").click()
    user.expect_text("together cost 21")
    user.edit_cell("costs", 0, 400, text="5")
    user.expect_text("together cost 25")
    user.fill_input("Budget", 4)
    for name in ("hue", "flavanoids"):
        user.select_option("Features to group", name)
    page.keyboard.press("Escape")
    user.click("Create group")
    user.expect_text("Ungroup")
    user.save_screenshot("costs")
    user.navigate_to("Genetic algorithm")
    user.fill_input("Generations", 3)
    user.click("Run")
    user.expect_text("95% interval")
    chosen = set(user.get_selected_features())
    assert 0 < len(chosen) <= 4 and not chosen & {"proline", "alcohol"}
    assert len(chosen & {"hue", "flavanoids"}) != 1
    for key in ("budget=4", "together=", "alcohol"):
        expect(page).to_have_url(re.compile(key))


def test_mobile_layout_fits_sheet_menu_and_audit(open_browser):
    workbook = io.BytesIO()
    with pd.ExcelWriter(workbook) as writer:
        make_table().to_excel(writer, sheet_name="March", index=False)
        make_table(60).to_excel(writer, sheet_name="April", index=False)
    user = open_browser(viewport={"width": 390, "height": 844}, wait_for="Feature selection")
    user.upload("mine.xlsx", workbook.getvalue())
    expect(locate_menu(user, "Sheet")).to_be_in_viewport()
    user.save_screenshot("phone_top")
    user.page.get_by_text("Raw file and read options").click()
    user.select_option("Header", "Row 5")
    user.expect_text("116 rows")
    user.select_option("Sheet", "April")
    user.expect_text("60 rows")
    reason = user.page.locator(".fs-finding > :last-child").first
    reason.scroll_into_view_if_needed()
    assert reason.bounding_box()["width"] > 230
    user.save_screenshot("phone_audit")
