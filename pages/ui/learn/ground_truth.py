"""Lesson 5: all-relevant and minimal selection, on synthetic data with known ground truth."""

from typing import Any

import streamlit as st

from featsel_core.analysis.planned_table import PlannedTable
from featsel_core.lessons.recovery import RecoveryExperimentResult, run_recovery_experiment
from featsel_core.lessons.synthetic_data import FILE_NAME, TARGET, SyntheticDataConfig, build_csv, build_table
from featsel_core.models.registry import MODELS
from featsel_core.sessions.tab import TabSession
from featsel_core.table import propose_plan
from pages.ui.learn.lesson import Lesson, render_choice, render_slider
from pages.ui.shell import navigate_to
from pages.ui.text import build_chips_html, render_caption, render_subheading

DESCRIPTIONS = {
    "Informative": "Each one moves the outcome.",
    "Redundant": "Near copies of informative features.",
    "XOR": "Useless alone. What counts is whether the two have the same sign.",
    "Noise": "Random numbers.",
}


def _render_inputs() -> dict[str, Any]:
    defaults = SyntheticDataConfig()
    models = {key: MODELS[key].label for key in ("blend", "knn", "linear")}
    return {
        "informative": render_slider(
            "Informative", "informative", 0, 8, defaults.informative, 1, DESCRIPTIONS["Informative"]
        ),
        "redundant": render_slider(
            "Redundant", "redundant", 0, 8, defaults.redundant, 1, DESCRIPTIONS["Redundant"]
        ),
        "xor_pairs": render_slider(
            "XOR pairs", "xor_pairs", 0, 3, defaults.xor_pairs, 1, DESCRIPTIONS["XOR"]
        ),
        "noise": render_slider("Noise features", "noise", 0, 60, defaults.noise, 2, DESCRIPTIONS["Noise"]),
        "rows": render_slider("Rows", "rows", 100, 1_500, defaults.rows, 100),
        "noise_level": render_slider(
            "Noise level",
            "noise_level",
            0.0,
            3.0,
            defaults.noise_level,
            0.1,
            "At 1, noise affects the outcome as much as the features do.",
        ),
        "model": render_choice(
            "Fitness model", "model", models, "The model that scores the genetic algorithm’s subsets."
        ),
    }


def _render_result(session: TabSession, result: RecoveryExperimentResult) -> None:
    render_subheading(
        "Selected features", "Filled tags were selected. An orange one is noise: a false positive."
    )
    st.html(_build_comparison_html(result))
    config = result.config
    with st.container(horizontal=True, vertical_alignment="center"):
        if st.button("Use this table on every screen", icon=":material/table:"):
            table = build_table(config)
            session.open_dataset(PlannedTable(table, propose_plan(table, TARGET)))
            navigate_to("table")
        st.download_button(
            "Download it", lambda: build_csv(config), FILE_NAME, on_click="ignore", icon=":material/download:"
        )
        if session.editor.table:
            render_caption(f"It replaces {session.editor.table.name}. Your runs stay.")


def _build_comparison_html(result: RecoveryExperimentResult) -> str:
    rows = [
        f'<tr><th scope="row">{kind}<div class="fs-note">{DESCRIPTIONS[kind]}</div></th>'
        + "".join(
            f"<td>{_build_selection_html(kind, names, search.selected)}</td>"
            for search in (result.boruta, result.genetic)
        )
        + "</tr>"
        for kind, names in result.config.names_by_kind.items()
        if names
    ]
    header = "<th>Ground truth</th><th>Boruta: all-relevant set</th><th>Genetic algorithm: minimal set</th>"
    return f'<table class="fs-grades"><thead><tr>{header}</tr></thead><tbody>{"".join(rows)}</tbody></table>'


def _build_selection_html(kind: str, names: list[str], selected: tuple[str, ...]) -> str:
    if kind != "Noise":
        return build_chips_html({name: "keep" if name in selected else "other" for name in names})
    false_positives = [name for name in names if name in selected]
    rejected_note = (
        f'<div class="fs-note">{len(names) - len(false_positives)} of {len(names)} rightly left out</div>'
    )
    return build_chips_html(dict.fromkeys(false_positives, "wrong")) + rejected_note


LESSON = Lesson(
    title="All-relevant or minimal",
    question="Do you want every relevant feature, or just enough?",
    intro="Generate a table in which you know the truth. Boruta looks for the <b>all-relevant set</b>: every "
    "feature that bears on the outcome. The genetic algorithm looks for a <b>minimal set</b>: a few that "
    "predict as well. See how each one does.",
    exercise="Score subsets with the linear model, or raise the noise level. Which features are lost?",
    render_inputs=_render_inputs,
    experiment=run_recovery_experiment,
    render_result=_render_result,
)
