"""Sidebar forms for each method's hyperparameters.

No input has bounds: the browser would not submit an out-of-range value, and Run would use the old one.
"""

from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from typing import Any

import streamlit as st

from featsel_core.boruta.settings import BorutaSettings
from featsel_core.boruta.thresholds import check_trial_count, compute_hit_thresholds
from featsel_core.errors import InputError
from featsel_core.genetic.fitness import has_closed_form
from featsel_core.genetic.settings import GeneticSettings
from featsel_core.hyperparameters import METHOD_PARAMETERS
from featsel_core.models.registry import list_available_models
from featsel_core.sessions.tab import TabSession
from featsel_core.text import pluralize
from pages.ui.target import render_forced_select, render_metric_select
from pages.ui.text import render_caption, render_notice
from pages.ui.widgets import bind_callback, render_column_multiselect, render_optional_number, render_select

# The menu option for None, which a Streamlit menu would display as empty.
STRATEGY_DEFAULT = "default"
AUTOMATIC_MODEL = {"auto": ("Automatic", "A fast surrogate model, or for Classic a linear model.")}


def format_input_error(error: InputError) -> str:
    """Return the message of `error`, with the label of its parameter's input."""
    for parameters in METHOD_PARAMETERS.values():
        if parameter := parameters.get(error.parameter or ""):
            return error.format_with_label(f"“{parameter.label}”")
    return str(error)


def _list_model_options(needs_importances: bool) -> dict[str, tuple[str, str]]:
    return {model.key: (model.label, model.description) for model in list_available_models(needs_importances)}


class _SettingsForm:
    """Widgets bound to one method's settings overrides."""

    def __init__(self, session: TabSession, method: str) -> None:
        self._session, self._method = session, method
        self.parameters = METHOD_PARAMETERS[method]
        self.values = session.get_overrides(method).values
        self.candidates = session.dataset.plan.candidates if session.dataset else []

    def make_key(self, name: str) -> str:
        return f"{self._method}_{self._session.state.revision}_{name}"

    def set_value(self, field: str, value: Any) -> None:
        self._session.update_settings(self._method, **{field: value})

    def render_number(self, field: str, step: float = 1) -> None:
        st.number_input(
            self.parameters[field].label,
            value=type(step)(self.values[field]),
            step=step,
            format="%g" if isinstance(step, float) else None,
            help=self.parameters[field].help,
            **bind_callback(partial(self.set_value, field), self.make_key(field)),
        )

    def render_optional_number(self, field: str, placeholder: str = "") -> None:
        """Render an integer input that sets `field` to "auto", or else None, when it is cleared."""
        current, parameter = self.values[field], self.parameters[field]
        empty_value = parameter.special[0]
        render_optional_number(
            parameter.label,
            current if isinstance(current, int) else None,
            lambda value: self.set_value(field, empty_value if value is None else value),
            self.make_key(field),
            step=1,
            help=parameter.help,
            placeholder=placeholder or ("Automatic" if empty_value and current is not None else "No limit"),
        )

    def render_choice(self, field: str, models: Mapping[str, tuple[str, str]] | None = None) -> None:
        """Render a menu of the parameter's choices, or of `models`, which gives labels and descriptions."""
        parameter = self.parameters[field]
        options = dict(
            models
            or {key: (key.replace("_", "-").capitalize(), text) for key, text in parameter.choices.items()}
        )
        if None in parameter.special:
            options = {STRATEGY_DEFAULT: ("Automatic", "The strategy’s own operator.")} | options
        render_select(
            parameter.label,
            list(options),
            self.values[field] or STRATEGY_DEFAULT,
            lambda option: self.set_value(field, None if option == STRATEGY_DEFAULT else option),
            format_func=lambda option: options[option][0],
            help="\n\n".join(f"**{name}.** {description}" for name, description in options.values()),
        )

    def render_reset_button(self) -> None:
        if self._session.get_overrides(self._method).has_changes:
            st.button(
                "Reset to defaults",
                type="tertiary",
                icon=":material/undo:",
                on_click=self._session.reset_settings,
                args=(self._method,),
            )


def render_genetic_form(session: TabSession) -> None:
    form = _SettingsForm(session, "genetic")
    for container, field in zip(st.columns([4, 3]), "nk", strict=True):
        with container:
            form.render_number(field)
    form.render_number("q", 0.05)
    form.render_number("p", 0.05)
    form.render_number("generations", 10)
    with st.container(), suppress(InputError):
        render_caption(_describe_operators(session.get_settings("genetic")))
    with st.expander("Operators"):
        for field in ("init", "selection", "crossover"):
            form.render_choice(field)
    with st.expander("Model and method"):
        form.render_choice("strategy")
        form.render_choice("model", AUTOMATIC_MODEL | _list_model_options(needs_importances=False))
        render_metric_select(session.editor)
        form.render_number("cv")
        with st.container(), suppress(InputError):
            if session.dataset and has_closed_form(session.dataset.encoded, session.get_settings("genetic")):
                render_caption("Folds are unused: this fitness is computed in closed form.")
        form.render_number("seed")
    with st.expander("Limits and starting point"):
        form.render_optional_number("max_features")
        form.render_optional_number("min_features")
        form.render_optional_number("patience", "Off")
        render_forced_select(session.editor)
        render_column_multiselect(
            form.parameters["start"].label,
            form.candidates,
            [name for name in form.values["start"] or () if name in form.candidates],
            lambda names: form.set_value("start", tuple(names) or None),
            placeholder="None",
            help=form.parameters["start"].help,
        )
    form.render_reset_button()


def _describe_operators(settings: GeneticSettings) -> str:
    mutation = (
        f"A child mutates with probability {100 * settings.q:g}%, and then each bit flips with probability "
        f"{100 * settings.p:g}%."
        if settings.p and settings.q
        else "Mutation changes no child."
    )
    crossover = settings.crossover_name.replace("_", "-")
    duplicates = " A duplicate child is bred again." if settings.is_elitist else ""
    return (
        f"Each generation, {settings.selection_name} selection picks {settings.k:,} of {settings.n:,} "
        f"subsets as parents, for {crossover} crossover. {mutation}{duplicates}"
    )


def render_boruta_form(session: TabSession) -> None:
    form = _SettingsForm(session, "boruta")
    form.render_number("trials", 10)
    _render_threshold_inputs(form)
    with st.container(), suppress(InputError):
        _render_threshold_summary(session.get_settings("boruta"), max(1, len(form.candidates)))
    with st.expander("Model and method"):
        form.render_choice("shadow_pool")
        form.render_choice("model", _list_model_options(needs_importances=True))
        form.render_optional_number("n_trees")
        form.render_optional_number("max_depth")
        form.render_number("seed")
    form.render_reset_button()


def _render_threshold_inputs(form: _SettingsForm) -> None:
    thresholds, trials = form.values["cut_points"], form.values["trials"]

    def toggle_manual(is_manual: bool) -> None:
        form.set_value("cut_points", (trials // 6, trials - trials // 6) if is_manual else None)

    st.toggle(
        "Set hit thresholds manually",
        thresholds is not None,
        **bind_callback(toggle_manual, form.make_key("by_hand")),
    )
    if thresholds is None:
        form.render_number("alpha", 0.005)
        return
    # The thresholds scale with the trial count, so the widget keys include it.
    labels = {
        form.make_key(f"discard_{trials}"): "Discard up to",
        form.make_key(f"keep_{trials}"): "Keep from",
    }

    def update_thresholds(_: int) -> None:
        form.set_value("cut_points", tuple(st.session_state[key] for key in labels))

    for container, (key, label), threshold in zip(st.columns(2), labels.items(), thresholds, strict=True):
        container.number_input(label, value=threshold, **bind_callback(update_thresholds, key))


def _render_threshold_summary(settings: BorutaSettings, n_features: int) -> None:
    if warning := check_trial_count(n_features, settings):
        render_notice(warning, "warning")
        return
    thresholds = compute_hit_thresholds(n_features, settings)
    keep, discard = thresholds.keep_at_least[-1], thresholds.discard_at_most[-1]
    render_caption(
        f"After {pluralize(settings.trials, 'trial')}, a feature with {pluralize(keep, 'hit')} or more is "
        f"kept, and one with {f'{discard:,} or fewer' if discard else 'none'} is discarded."
    )
