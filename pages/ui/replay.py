"""The animation player and its views, for a running, finished or loaded search."""

from collections.abc import Callable, Sequence

import streamlit as st

from featsel_core.boruta.records import BorutaResult, Trial
from featsel_core.charts.animations import (
    Animation,
    animate_boruta_overview,
    animate_generations,
    animate_genetic_overview,
    animate_trials,
)
from featsel_core.charts.figure import MAX_ROWS, Figure, find_columns
from featsel_core.charts.fitness_history import NO_COMPARISON, Comparison
from featsel_core.genetic.records import GeneticResult
from featsel_core.validation.records import ValidationResult
from pages.ui.charts import render_player
from pages.ui.text import render_caption, render_chip_row


def render_genetic_replay(
    get_result: Callable[[], GeneticResult],
    run_id: str,
    *,
    validation: ValidationResult | None = None,
    comparison: Comparison = NO_COMPARISON,
    comparison_note: str = "",
    on_clear: Callable[[], None] | None = None,
    key: str = "genetic",
    show_detail: bool = False,
    autoplay: bool = True,
) -> None:
    """Render the player for the search that `get_result` returns, complete or partial.

    `show_detail` opens on one generation's individuals instead of the overview. `on_clear` removes the
    earlier runs of `comparison`.
    """
    result = get_result()
    child = 1
    with st.container(horizontal=True, vertical_alignment="center"):
        show_detail = _render_detail_toggle("Inside a generation", key, show_detail)
        if show_detail:
            children = range(1, result.settings.n - result.settings.k + 1)
            child = st.selectbox(
                "Child",
                children,
                format_func="Child {}".format,
                key=f"{key}_child",
                width=130,
                label_visibility="collapsed",
            )
        matches = _render_feature_search(result.names, key)
        _render_pool(result)
        if on_clear and comparison.earlier and not show_detail:
            st.button("Clear earlier runs", type="tertiary", icon=":material/close:", on_click=on_clear)
        if comparison_note and not show_detail:
            render_caption(comparison_note)

    def build_animation() -> Animation:
        return (
            animate_generations(get_result(), child - 1, matches)
            if show_detail
            else animate_genetic_overview(get_result(), validation, matches, comparison)
        )

    render_player(build_animation, f"genetic {run_id}", f"{key}_player", autoplay=autoplay)


def render_boruta_replay(
    get_result: Callable[[], BorutaResult],
    run_id: str,
    *,
    plot_shadows: Callable[[Trial, Sequence[int]], Figure] | None = None,
    key: str = "boruta",
    show_detail: bool = False,
    autoplay: bool = True,
) -> tuple[int, ...]:
    """Render Boruta's player, and return the indices of the features that match the search box.

    `plot_shadows` draws real columns beside their shadows, which requires the table.
    """
    with st.container(horizontal=True, vertical_alignment="center"):
        show_detail = _render_detail_toggle("Inside a trial", key, show_detail)
        matches = _render_feature_search(get_result().names, key)

    def build_animation() -> Animation:
        return (
            animate_trials(get_result(), matches, plot_shadows)
            if show_detail
            else animate_boruta_overview(get_result(), matches)
        )

    render_player(build_animation, f"boruta {run_id}", f"{key}_player", autoplay=autoplay)
    if show_detail and plot_shadows is None:
        render_caption("Open this run's table to see its features beside their shadows.")
    return matches


def render_placeholder_replay(animation: Animation, key: str) -> None:
    """Render empty charts at the replay's position, so that the first frame needs no remount."""
    with st.container(horizontal=True, vertical_alignment="center"):
        _render_detail_toggle(f"Inside a {animation.step_name.lower()}", key, default=False, disabled=True)
    render_player(lambda: animation, f"{key} placeholder", f"{key}_player", autoplay=False)


def _render_detail_toggle(name: str, key: str, default: bool, disabled: bool = False) -> bool:
    views = ["Overview", name]
    view = st.segmented_control(
        "View",
        views,
        default=views[default],
        required=True,
        key=f"{key}_view",
        label_visibility="collapsed",
        disabled=disabled,
    )
    return view == name


def _render_pool(result: GeneticResult) -> None:
    if len(result.pool) < len(result.names):
        with st.popover(f"Pool: {len(result.pool):,} of {len(result.names):,} features"):
            render_caption("Screening kept these features. The search uses no others.")
            render_chip_row({result.names[index]: "other" for index in result.pool})


def _render_feature_search(names: Sequence[str], key: str) -> tuple[int, ...]:
    if len(names) < MAX_ROWS // 2:
        return ()
    query = st.text_input(
        "Find a feature",
        placeholder="Find a feature",
        icon=":material/search:",
        key=f"{key}_find",
        width=220,
        label_visibility="collapsed",
    )
    matches = find_columns(names, query)
    if query.strip() and not matches:
        st.caption("No feature name matches.", width="content")
    return matches
