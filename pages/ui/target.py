"""Inputs for the target, the task, the metric and the forced features."""

from functools import partial

import streamlit as st

from featsel_core.analysis.planned_table import PlannedTable
from featsel_core.charts.labels import abbreviate_names
from featsel_core.dataset.survival import MAX_STATUS_VALUES, resolve_event_label
from featsel_core.metrics.registry import DEFAULT_METRIC_KEYS, METRICS, list_metrics
from featsel_core.sessions.editor import DatasetEditor
from featsel_core.table import prepare_column, profile_columns, set_metric, set_positive, set_role, set_task
from featsel_core.table.plan.profiles import prepare_table
from featsel_core.text import pluralize
from pages.ui.text import render_caption
from pages.ui.widgets import MENU_WIDTH, render_column_multiselect, render_select

TASKS = {"classification": "Classification", "regression": "Regression"}
SURVIVAL_PREFIX = "survival:"
AUTOMATIC_METRIC = "auto"
MAX_EVENT_COLUMNS = 20


def render_target_inputs(editor: DatasetEditor) -> None:
    if editor.table is None:
        return
    dataset, containers = editor.dataset, st.columns(4)
    labels = abbreviate_names(editor.table.frame.columns.tolist(), MENU_WIDTH)
    with containers[0]:
        target = dataset.plan.target if dataset else None
        render_select("Target column", list(labels), target, editor.set_target, format_func=labels.get)
    if dataset is None:
        return
    event = dataset.plan.get_column("event")
    with containers[1]:
        tasks = TASKS | {
            SURVIVAL_PREFIX + name: f"Survival: “{labels[name]}”" for name in _list_event_columns(dataset)
        }
        render_select(
            "Task",
            list(tasks),
            SURVIVAL_PREFIX + event if event else dataset.plan.task,
            partial(_set_task, editor),
            format_func=tasks.get,
            help="Predict a class, a number, or the time to an event, which needs an event indicator column.",
        )
    with containers[2]:
        render_metric_select(editor)
    if event:
        _render_event_select(editor, dataset, event, containers[3])
    elif len(dataset.target.classes) == 2:
        with containers[3]:
            render_select(
                "Positive class",
                [str(label) for label in dataset.target.classes],
                str(dataset.target.positive),
                partial(editor.apply_edit, set_positive),
                help="The class that you want to find. F1, recall and precision are about this one.",
            )
    if missing_count := len(dataset.table.frame) - len(dataset.target.values):
        render_caption(f"Left out: {pluralize(missing_count, 'row')} with a blank target.")


def _list_event_columns(dataset: PlannedTable) -> list[str]:
    """List status columns if the target could be a duration. The roles grid offers all others."""
    plan, columns = dataset.plan, profile_columns(prepare_table(dataset.table, dataset.plan))
    target = columns[plan.target]
    is_duration = target.kind == "number" and target.distinct_count > 2 and (target.low or 0) >= 0
    counts = {name: column.distinct_count for name, column in columns.items() if name != plan.target}
    flags = [name for name, count in counts.items() if is_duration and 2 <= count <= MAX_STATUS_VALUES]
    flags.sort(key=counts.__getitem__)
    suggested = [finding.columns[0] for finding in plan.findings if finding.role == "event"]
    return list(dict.fromkeys([*plan.get_columns("event"), *suggested, *flags[:MAX_EVENT_COLUMNS]]))


def _set_task(editor: DatasetEditor, task: str) -> None:
    if task in TASKS:
        editor.apply_edit(set_task, task)
    else:
        editor.apply_edit(set_role, task.removeprefix(SURVIVAL_PREFIX), "event")


def _render_event_select(
    editor: DatasetEditor, dataset: PlannedTable, event: str, container: st.delta_generator.DeltaGenerator
) -> None:
    plan = dataset.plan
    durations, flags = (prepare_column(dataset.table, plan, name) for name in (plan.target, event))
    with container:
        render_select(
            "Event value",
            sorted(map(str, flags.dropna().unique().tolist())),
            str(resolve_event_label(durations, flags, plan.positive)),
            partial(editor.apply_edit, set_positive),
            help="The value of the event column that means the event was observed. All others are censored.",
        )
    if (events := dataset.target.events) is not None:
        render_caption(
            f"The event happened in {events.sum():,} of {pluralize(len(events), 'row')}. For any other, "
            f"“{plan.target}” is only how long it went without one."
        )


def render_metric_select(editor: DatasetEditor) -> None:
    if (dataset := editor.dataset) is None:
        return
    plan = dataset.plan
    labels = {AUTOMATIC_METRIC: f"{METRICS[DEFAULT_METRIC_KEYS[plan.task]].label} (automatic)"}
    labels |= {metric.key: metric.label for metric in list_metrics(plan.task)}
    # A link can name a scikit-learn scorer, which is not in the registry.
    labels.setdefault(plan.metric, plan.metric)
    description = METRICS[plan.metric].description if plan.metric in METRICS else ""
    render_select(
        "Metric",
        list(labels),
        plan.metric if dataset.is_metric_explicit else AUTOMATIC_METRIC,
        lambda key: editor.apply_edit(set_metric, None if key == AUTOMATIC_METRIC else key),
        format_func=labels.get,
        help=f"{description} The genetic algorithm optimizes a metric that you choose. With the automatic "
        "one, its strategy chooses the fitness metric.",
    )


def render_forced_select(editor: DatasetEditor) -> None:
    if editor.dataset is None:
        return
    plan = editor.dataset.plan
    forced = plan.get_columns("always in")

    def set_forced(names: list[str]) -> None:
        for name in sorted(set(forced) ^ set(names)):
            editor.apply_edit(set_role, name, "candidate" if name in forced else "always in")

    description = "Features that are in every subset."
    render_column_multiselect(
        "Forced features", plan.candidates, forced, set_forced, placeholder="None", help=description
    )
