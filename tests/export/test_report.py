from dataclasses import replace

import numpy as np
import pytest
from playwright.sync_api import expect

from featsel_core import BorutaSelector
from featsel_core.boruta.settings import BorutaSettings
from featsel_core.errors import InputError
from featsel_core.export import html_report
from featsel_core.genetic.settings import GeneticSettings
from featsel_core.reporting.methods_paragraph import build_methods_paragraph
from featsel_core.table import propose_plan, read_table, set_role
from tests.export.runs import (
    UNSAFE_NAMES,
    get_default_run,
    get_unsafe_names_run,
    make_classification_frame,
    run_analysis,
    to_csv_bytes,
)

# In CSS pixels, inside margins of 1 cm.
A4_WIDTH, A4_HEIGHT = 718, 1047


def test_report_renders_offline_with_escaped_names(browser, tmp_path):
    _, run = get_unsafe_names_run()
    path = tmp_path / "report.html"
    path.write_text(html_report(run), encoding="utf-8")
    with browser.new_context(offline=True) as context:
        page, requests, errors = context.new_page(), [], []
        page.on("request", lambda request: requests.append(request.url))
        page.on("pageerror", lambda error: errors.append(error))
        page.on("console", lambda message: errors.append(message.text))
        page.goto(path.as_uri())
        page.locator(".chart").last.locator(".ytick").first.wait_for()
        assert (requests, errors) == ([path.as_uri()], [])
        assert page.locator(".chart.js-plotly-plot").count() == page.locator(".chart").count() == 9
        assert sorted(page.locator("th.name").all_text_contents()) == sorted(UNSAFE_NAMES)
        assert UNSAFE_NAMES[2] in page.locator(".ytick").all_text_contents()
        assert page.locator(".headline").text_content() == run.verdict.headline
        assert run.source.name in page.title()
        assert not page.locator("img, .modebar-btn[data-title*=loud]").count()


def test_report_summary_fits_one_a4_page(browser):
    run = get_default_run()[1]
    with browser.new_context(viewport={"width": A4_WIDTH, "height": A4_HEIGHT}) as context:
        page = context.new_page()
        page.emulate_media(media="print")
        page.set_content(html_report(run))
        box = page.locator(".first-page").bounding_box()
        assert box["y"] + box["height"] < A4_HEIGHT
        assert "rises from" in page.locator(".verdict").text_content()


@pytest.mark.parametrize("shown", ["run", "selector"])
def test_notebook_display_renders_selection_and_charts(browser, shown):
    frame = make_classification_frame(UNSAFE_NAMES)
    if shown == "run":
        html = get_unsafe_names_run()[1]._repr_html_()
    else:
        fitted = BorutaSelector(trials=14, random_state=0).fit(frame[list(UNSAFE_NAMES)], frame["y"])
        html = fitted._repr_mimebundle_()["text/html"]
    with browser.new_context(offline=True) as context:
        page = context.new_page()
        page.set_content(html)
        view = page.frame_locator("iframe")
        expect(view.locator(".js-plotly-plot")).to_have_count(2)
        assert set(view.locator(".chosen li").all_text_contents()) == set(UNSAFE_NAMES[:2])


def test_methods_paragraph_reflects_settings():
    table = read_table(to_csv_bytes(make_classification_frame().assign(shop=np.arange(120) % 20)))
    plan = set_role(table, propose_plan(table, "y"), "shop", "group")
    genetic = GeneticSettings(n=8, k=3, p=0.25, generations=2, cv=4, seed=7, strategy="classic")
    boruta = BorutaSettings(trials=9, cut_points=(2, 7))
    text = build_methods_paragraph(run_analysis(table, plan, ("boruta", 3), genetic=genetic, boruta=boruta))
    for part in (
        *(
            "120 rows",
            "same “shop”",
            "classic strategy, seed 7",
            "2 generations of 8 subsets",
            "probability 0.25",
        ),
        *("4-fold", "3 trials", "keep at 7", "Boruta was stopped", "not validated"),
    ):
        assert part in text
    assert "outer folds" in build_methods_paragraph(get_unsafe_names_run()[1])


def test_single_method_report_includes_audit_and_versions():
    frame = make_classification_frame().assign(same=1)
    report = html_report(run_analysis(read_table(to_csv_bytes(frame)), genetic=None, check=False))
    assert "Every row has the same value" in report
    assert f"<dd>{np.__version__}</dd>" in report
    assert "<h2>Genetic algorithm" not in report and "95% interval</th>" not in report


def test_html_report_rejects_unfinished_run():
    with pytest.raises(InputError, match="no verdict yet"):
        html_report(replace(get_unsafe_names_run()[1], verdict=None))
