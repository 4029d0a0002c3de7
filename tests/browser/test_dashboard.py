"""End-to-end tests of the method pages. The `open_browser` fixture also fails on any external request."""

import io

import numpy as np
import pandas as pd
from playwright.sync_api import expect

# Unless it is escaped, each name requests an injected URL from the app's server or is rendered as markup.
MARKUP_NAMES = ["![a](/xss.png)", "<img src=/xss.png>", "**b** :smile: $x$", "<b>c</b>"]
GRAPH = "document.querySelector('.fs-player .js-plotly-plot')"


def make_table():
    values = np.random.default_rng(0).normal(size=(150, 20)).round(2)
    frame = pd.DataFrame(values, columns=[*MARKUP_NAMES, *(f"noise {number}" for number in range(16))])
    return frame.assign(**{"![y](/xss.png)": np.where(values[:, :4].sum(axis=1) > 0, *MARKUP_NAMES[:2])})


def open_with_table(open_browser):
    user = open_browser()
    user.upload("![f](xss).csv", make_table().to_csv(index=False).encode())
    user.expect_text("predicting ![y](/xss.png) from 20 features")
    return user


def locate_stop_button(user):
    return user.page.get_by_role("button", name="Stop")


def test_genetic_run_updates_live_keeps_zoom_and_survives_navigation(open_browser):
    user = open_with_table(open_browser)
    page = user.page
    user.navigate_to("Genetic algorithm")
    page.get_by_text("Model and method").click()
    user.fill_input("Generations", 10_000)
    user.fill_input("Seed", 1)
    user.select_option("Model", "scikit-learn linear, unscaled")
    user.expect_text("Generation 0 of 10,000")
    page.wait_for_function(f"window.first = {GRAPH}")
    user.click("Run")
    user.wait_for_frame_after(0)
    page.evaluate("Plotly.relayout(first, {'xaxis.range': [2, 9]}); 0")
    points = page.evaluate("first.data[0].x.length")
    page.wait_for_function(f"first.data[0].x.length > {points}")
    user.fill_input("Parents k", 9)
    user.expect_text("earlier settings")
    user.wait_for_frame_after(user.get_frame_number())
    assert page.evaluate(f"[first === {GRAPH}, first.layout.xaxis.range]") == [True, [2, 9]]
    user.expect_text("Searching…")

    other_user = open_browser(page.url.removeprefix(f"{user.url}/"))
    other_user.expect_text("That run is not here")
    assert "xss" not in other_user.page.content() and not locate_stop_button(other_user).count()

    user.navigate_to("Table", "Feature selection")
    user.navigate_to("Genetic algorithm")
    page.reload()
    user.expect_text("Searching…")
    locate_stop_button(user).click()
    user.expect_text("Not validated")
    chosen = user.get_selected_features()
    with page.expect_download() as download:
        user.click("Download this method’s features")
    reduced = pd.read_csv(io.BytesIO(download.value.path().read_bytes()))
    pd.testing.assert_frame_equal(reduced, make_table()[[*chosen, "![y](/xss.png)"]], check_like=True)


def test_fast_run_plays_from_start_and_keeps_earlier_curve(open_browser):
    user = open_browser("Genetic_algorithm?example=wine&generations=60&q=0&check=no")
    user.expect_text("Not validated")
    user.fill_input("Mutation probability q", 0.5)
    user.expect_text("earlier settings")
    user.page.wait_for_function(f"{GRAPH}?.data")
    # The early frames are shown only briefly, so the page itself watches for them from before the click.
    is_early = f"{GRAPH}?.data?.[0].x.length < 30 && {GRAPH}.data.some(trace => trace.name === 'q = 0')"
    user.page.evaluate(f"setInterval(() => (window.sawEarlyFrame ||= {is_early}), 20)")
    user.click("Run")
    user.page.wait_for_function("window.sawEarlyFrame")
    user.click("Clear earlier runs")
    user.page.wait_for_function(f"{GRAPH}?.data?.every(trace => !trace.name.includes('q = '))")


def test_boruta_run_updates_live_escapes_names_and_replays_by_keyboard(open_browser):
    user = open_with_table(open_browser)
    page = user.page
    user.navigate_to("Boruta")
    user.fill_input("Trials", 2_000)
    page.get_by_text("Set hit thresholds manually").click()
    user.fill_input("Discard up to", 1)
    user.fill_input("Keep from", 8)
    user.click("Run")
    user.wait_for_frame_after(0)
    before = page.evaluate(f"JSON.stringify({GRAPH}?.data)")
    page.wait_for_function(f"before => JSON.stringify({GRAPH}?.data) !== before", arg=before)
    user.wait_for_frame_after(40)
    locate_stop_button(user).click()
    user.expect_text("Not validated")
    assert set(MARKUP_NAMES) <= set(user.get_selected_features())
    for name in MARKUP_NAMES:
        expect(page.locator(".fs-player .ytick").get_by_text(name, exact=True).first).to_be_attached()

    page.get_by_text("Inside a trial").click()
    user.expect_text("Shadow features")
    slider = page.get_by_role("slider", name="Trial")
    slider.press("Home")
    slider.press("ArrowRight")
    page.get_by_role("button", name="Step forward").press("Enter")
    expect(page.locator(".fs-player")).to_have_attribute("data-frame", "3")
    expect(
        page.locator("[data-name=cells] .cell-text").get_by_text(MARKUP_NAMES[1], exact=True).first
    ).to_be_visible()


def test_share_link_reproduces_run_and_chart_click_selects_subset(open_browser):
    sender = open_browser("Genetic_algorithm?example=wine&generations=5&n=6&k=3&strategy=classic&seed=8")
    sender.expect_text("95% interval")
    sender.click("Share")
    link = sender.page.locator("code").inner_text()
    recipient = open_browser(link.removeprefix(f"{sender.url}/"), viewport={"width": 820, "height": 1180})
    recipient.expect_text("95% interval")
    assert recipient.get_selected_features() == sender.get_selected_features() != []
    page = recipient.page
    assert page.get_by_test_id("stMain").evaluate("main => main.scrollWidth <= main.clientWidth")

    page.set_viewport_size({"width": 1440, "height": 900})
    recipient.navigate_to("Verdict")
    sizes = page.get_by_role("figure", name="Score by number of features")
    sizes.scroll_into_view_if_needed()
    sizes.locator(".point").first.click(force=True, delay=50)
    recipient.expect_text("Chosen by hand")
    expect(page.locator("li.fs-keep")).to_have_count(1)
