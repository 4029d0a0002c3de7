"""The result card and charts of the Genetic algorithm and Boruta pages."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import pandas as pd
import streamlit as st

from featsel_core.analysis import Choice
from featsel_core.boruta.records import BorutaResult
from featsel_core.charts.boruta import plot_importance_distributions
from featsel_core.charts.comparison import build_comparison, describe_incomparable_run
from featsel_core.charts.placeholders import build_boruta_placeholder, build_genetic_placeholder
from featsel_core.charts.shadows import plot_shadows
from featsel_core.jobs.run_job import RunJob
from featsel_core.recommendation.feature_messages import describe_method_contribution
from featsel_core.recommendation.messages import describe_folds
from featsel_core.recommendation.records import Outcome, Recommendation
from featsel_core.selection.search import SearchResult, StopReason
from featsel_core.sessions.tab import TabSession
from featsel_core.table.plan.calendar import append_calendar_columns
from featsel_core.text import pluralize
from featsel_core.validation.records import ValidationResult
from pages.ui.charts import render_chart
from pages.ui.choices import render_refit_progress, request_choice
from pages.ui.progress import render_progress
from pages.ui.replay import render_boruta_replay, render_genetic_replay, render_placeholder_replay
from pages.ui.results import (
    build_file_name,
    format_job_settings,
    get_valid_settings,
    render_no_signal,
    render_provenance,
    render_reduced_download,
    render_stale_warning,
    render_validation,
)
from pages.ui.runs import is_started_here, render_share_button
from pages.ui.score_panel import render_score_panel
from pages.ui.text import render_caption, render_chips, render_headline


def render_result_card(session: TabSession, job: RunJob, method: str) -> None:
    """Render the result card, at a fixed position and height so that the charts below do not shift."""
    with st.container(border=True, key="result", gap="xsmall"):
        render_refit_progress(session, job)
        with st.empty():
            render_stale_warning(session, job, method)
        left, right = st.columns([4, 3], gap="medium")
        with right:
            render_progress(job)
            run, dataset = job.get_result(), session.resolve_dataset(job)
            search, validation = run.searches.get(method), run.checks.get(method)
            manual = run.verdict if run.verdict and run.verdict.outcome == Outcome.MANUAL else None
            if manual and manual.check:
                render_score_panel(
                    manual.check,
                    "Your selection",
                    len(run.source.plan.get_columns("always in")),
                    manual.is_held_out,
                )
            else:
                render_validation(job, validation)
        with left, st.container(gap="xsmall"):
            selected = (
                _render_manual_selection(session, job, manual)
                if manual
                else _render_selection(job, search, validation)
            )
            if search and search.stop_reason != StopReason.RUNNING:
                render_caption(" ".join([*search.notes, *(describe_folds(validation) if validation else ())]))
        with st.container(horizontal=True, vertical_alignment="center", key="result_footer"):
            render_provenance(run.source, format_job_settings(job, method))
            tentative = _list_tentative(search) if search and job.is_finished and not manual else []
            if search and tentative:
                _render_include_tentative_button(session, job, search, tentative)
            name = build_file_name(run, "reduced.csv" if manual else f"{method}_reduced.csv")
            forced = run.source.plan.get_columns("always in")
            if tentative and set(selected) <= set(forced):
                render_reduced_download(dataset, [*forced, *tentative], name, "Download the maybes")
            else:
                label = "Download these features" if manual else "Download this method’s features"
                render_reduced_download(dataset, selected, name, label)
            render_share_button(job, method)


def _render_selection(
    job: RunJob, search: SearchResult | None, validation: ValidationResult | None
) -> Sequence[str]:
    """Render the search's result and return the features to offer for download."""
    if search is None or search.stop_reason == StopReason.RUNNING:
        render_headline("No result" if job.is_finished else "Searching…")
        return ()
    if validation and not validation.has_signal:
        render_no_signal()
        render_chips((), _list_tentative(search))
        return ()
    forced = job.get_result().source.plan.get_columns("always in")
    selected = set(search.selected) - set(forced)
    ranked = [search.names[index] for index in search.ranking if search.names[index] in selected]
    tentative = _list_tentative(search)
    verb = "Boruta kept" if isinstance(search, BorutaResult) else "The search found"
    undecided = f", with {len(tentative):,} undecided" if tentative else ""
    total_text = pluralize(len(search.names) - len(forced), "feature")
    render_headline(f"{verb} {len(ranked) or 'none'} of {total_text}{undecided}")
    render_chips(ranked, tentative, forced)
    if job.is_finished and (recommendation := job.get_result().verdict):
        render_caption(describe_method_contribution(recommendation, ranked))
    return search.selected


def _list_tentative(search: SearchResult) -> list[str]:
    chosen = set(search.selected)
    return [name for name in search.summarize().get("maybe", []) if name not in chosen]


def _render_manual_selection(
    session: TabSession, job: RunJob, recommendation: Recommendation
) -> Sequence[str]:
    with st.container(horizontal=True, vertical_alignment="center"):
        total_text = pluralize(len(recommendation.columns), "feature")
        render_headline(f"You selected {len(recommendation.selected):,} of {total_text}")
        st.button(
            "Undo my selection",
            size="small",
            icon=":material/undo:",
            on_click=request_choice,
            args=(session, job, Choice()),
        )
    render_chips(recommendation.by_worth)
    return recommendation.selected


def _render_include_tentative_button(
    session: TabSession, job: RunJob, search: SearchResult, tentative: list[str]
) -> None:
    st.button(
        f"Include {pluralize(len(tentative), 'maybe')}",
        size="small",
        on_click=request_choice,
        args=(session, job, Choice(columns=(*search.selected, *tentative))),
        help="Selects the kept and the undecided features, for every download.",
    )


def render_genetic_charts(session: TabSession, job: RunJob | None) -> None:
    """Render the player of the search, or a placeholder before the first generation."""
    if job is None or (result := (run := job.get_result()).genetic) is None:
        _render_placeholder_charts(session, "genetic")
        return
    earlier = [search for other in session.list_earlier_runs(job) if (search := other.get_result().genetic)]
    with st.container(key="replay"):
        render_genetic_replay(
            _make_result_getter(job, "genetic"),
            job.id,
            validation=run.checks.get("genetic"),
            comparison=build_comparison(result, earlier),
            comparison_note=describe_incomparable_run(result, earlier),
            on_clear=partial(session.clear_earlier_runs, job),
            autoplay=is_started_here(job),
        )


def render_boruta_charts(session: TabSession, job: RunJob | None) -> None:
    """Render the player and, after the run, each feature's importances and hit count."""
    if job is None or (result := job.get_result().boruta) is None:
        _render_placeholder_charts(session, "boruta")
        return
    plot_sample = None
    if dataset := session.resolve_dataset(job):
        frame = append_calendar_columns(dataset.table, dataset.plan)
        plot_sample = partial(plot_shadows, frame, dataset.plan.target, dataset.encoded, result.settings)
    with st.container(key="replay"):
        highlighted = render_boruta_replay(
            _make_result_getter(job, "boruta"),
            job.id,
            plot_shadows=plot_sample,
            autoplay=is_started_here(job),
        )
    if result.stop_reason == StopReason.RUNNING:
        return
    with st.container(border=True):
        render_chart(plot_importance_distributions(result, highlighted), "importances")
    expander = st.expander("Hits and decision for each feature", key="records", on_change="rerun")
    if expander.open:
        records = {
            "Feature": result.names,
            "Decision": [
                "forced" if index in result.forced else decision
                for index, decision in enumerate(result.verdicts)
            ],
            "Hits": result.hits,
            "Trials": result.trial_counts,
        }
        expander.dataframe(
            pd.DataFrame(records).sort_values("Hits", ascending=False, kind="stable"), hide_index=True
        )


def _render_placeholder_charts(session: TabSession, method: str) -> None:
    if session.dataset and (names := session.dataset.plan.candidates):
        settings = get_valid_settings(session, method) or session.dataset.default_settings[method]
        build_placeholder = build_genetic_placeholder if method == "genetic" else build_boruta_placeholder
        with st.container(key="replay"):
            render_placeholder_replay(build_placeholder(names, settings), method)


def _make_result_getter(job: RunJob, method: str) -> Callable[[], Any]:
    return lambda: job.get_result().searches.get(method)
