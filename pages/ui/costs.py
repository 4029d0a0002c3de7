"""Editors for feature costs, feature groups and the budget."""

import pandas as pd
import streamlit as st

from featsel_core.charts.labels import abbreviate_names
from featsel_core.errors import InputError
from featsel_core.sessions.editor import DatasetEditor
from featsel_core.table import Plan
from featsel_core.table.plan.edits import set_budget, set_cost, set_together
from pages.ui.grid import render_column_grid
from pages.ui.text import render_caption, render_chips, render_subheading, try_action
from pages.ui.widgets import MENU_WIDTH, render_optional_number


def render_cost_constraints(editor: DatasetEditor) -> None:
    if editor.dataset is None:
        return
    plan = editor.dataset.plan
    left, right = st.columns(2, gap="large")
    with left:
        _render_cost_grid(editor, plan)
    with right:
        _render_budget_input(editor, plan)
        _render_groups(editor, plan)


def _render_cost_grid(editor: DatasetEditor, plan: Plan) -> None:
    render_subheading("Feature costs", "In money, minutes or any one unit. Double-click a cost to change it.")
    costs = pd.DataFrame(
        {"Column": plan.candidates, "Cost": [plan.costs.get(name, 1.0) for name in plan.candidates]}
    )
    render_column_grid(
        "costs",
        costs,
        ["Cost"],
        lambda name, _, cost: editor.apply_edit(set_cost, name, cost),
        {"Cost": st.column_config.NumberColumn(format="plain")},
    )


def _render_budget_input(editor: DatasetEditor, plan: Plan) -> None:
    total = sum(plan.costs.get(name, 1) for name in plan.candidates)
    render_subheading(
        "Cost limit", f"No selection costs more than the budget. All features together cost {total:,g}."
    )
    render_optional_number(
        "Budget",
        plan.budget,
        lambda budget: editor.apply_edit(set_budget, budget),
        "budget",
        step=1.0,
        format="%g",
        placeholder="No limit",
        width=240,
    )


def _render_groups(editor: DatasetEditor, plan: Plan) -> None:
    render_subheading("Feature groups", "A group, such as one lab panel, is selected whole or not at all.")
    for index, group in enumerate(plan.together):
        with st.container(border=True, horizontal=True, vertical_alignment="center", wrap=False):
            render_chips(group)
            st.button(
                "Ungroup",
                key=f"ungroup_{index}",
                size="small",
                on_click=try_action,
                args=(editor.apply_edit, set_together, group, False),
            )

    def create_group() -> None:
        if len(names := tuple(st.session_state["new_group"])) < 2:
            raise InputError(f"A group needs at least 2 features, got {len(names)}. Choose more.")
        editor.apply_edit(set_together, names)
        st.session_state["new_group"] = []

    grouped = {name for group in plan.together for name in group}
    if len(ungrouped := [name for name in plan.candidates if name not in grouped]) < 2:
        render_caption("Fewer than two ungrouped features remain.")
        return
    with st.container(horizontal=True, vertical_alignment="bottom"):
        st.multiselect(
            "Features to group",
            ungrouped,
            key="new_group",
            format_func=abbreviate_names(plan.candidates, MENU_WIDTH).__getitem__,
            placeholder="Choose features",
        )
        st.button("Create group", on_click=try_action, args=(create_group,))
