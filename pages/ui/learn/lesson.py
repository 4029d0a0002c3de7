"""The layout of a lesson: a question, parameter inputs, a Run button and the result."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from html import escape
from typing import Any

import streamlit as st

from featsel_core.charts.animations import Animation
from featsel_core.charts.figure import Figure
from featsel_core.lessons.experiment import Progress
from featsel_core.models.registry import MODELS
from featsel_core.parameters import validate_integer
from featsel_core.sessions.tab import TabSession
from featsel_core.workers import Workers
from pages.ui.charts import render_chart, render_player
from pages.ui.progress import render_progress
from pages.ui.shell import get_session
from pages.ui.text import (
    render_bullets,
    render_caption,
    render_error,
    render_headline,
    render_notice,
    try_action,
)

MAX_SEED = 9_999


@dataclass(frozen=True)
class Lesson:
    """A lesson's text and callbacks. `render_inputs` returns the keyword arguments of `experiment`.

    The result goes to `render_walkthrough`, with a run id, and after the conclusion to `render_result`.
    """

    title: str
    question: str
    intro: str
    exercise: str
    render_inputs: Callable[[], dict[str, Any]]
    experiment: Callable[..., Iterator[Any]]
    render_result: Callable[[TabSession, Any], None]
    render_walkthrough: Callable[[Any, str], None] | None = None


@dataclass(frozen=True)
class _LessonRun:
    parameters: dict[str, Any]
    result: Any


def select_lesson(lessons: Sequence[Lesson]) -> int:
    titles = {number: f"{number} · {lesson.title}" for number, lesson in enumerate(lessons, 1)}
    if "lesson" not in st.session_state:
        requested = st.query_params.get("lesson")
        st.session_state["lesson"] = next((number for number in titles if str(number) == requested), 1)
    st.segmented_control(
        "Lesson",
        titles,
        format_func=titles.__getitem__,
        required=True,
        key="lesson",
        width="stretch",
        wrap=True,
        label_visibility="collapsed",
        persist_state="session",
    )
    number: int = st.session_state["lesson"]
    if st.query_params.get("lesson") != str(number):
        st.query_params["lesson"] = str(number)
    return number


def render_next_button(lessons: Sequence[Lesson], number: int) -> None:
    if number < len(lessons):
        st.button(
            f"Next: {lessons[number].title}",
            icon=":material/arrow_forward:",
            icon_position="right",
            on_click=st.session_state.update,
            args=({"lesson": number + 1},),
        )


def render_lesson(session: TabSession, number: int, lesson: Lesson) -> None:
    name = f"lesson {number}"
    st.html(f'<h2 class="fs-question">{lesson.question}</h2><p class="fs-intro">{lesson.intro}</p>')
    with st.container(border=True, horizontal=True, vertical_alignment="bottom", gap="medium", key="inputs"):
        parameters = lesson.render_inputs()
        with st.container(horizontal=True, vertical_alignment="bottom", width="content"):
            seed_help = "It fixes every random draw. The same seed gives the same run."
            # No bounds: the browser would not submit an out-of-range seed, and Run would use the old one.
            parameters["seed"] = render_input(
                st.number_input, "Seed", value=0, key="seed", help=seed_help, width=130
            )
            if st.button("Run", type="primary", icon=":material/play_arrow:", width=110):
                try_action(_start_experiment, session, name, lesson, parameters)
    render_error()
    with st.container(key="outcome"):
        if job := session.tasks.get(name):
            render_progress(job)
            if isinstance(lesson_run := job.get_result(), _LessonRun):
                with st.empty():
                    if parameters != lesson_run.parameters:
                        render_notice(
                            "This result is from earlier settings. Press Run to use these.", "warning"
                        )
                if lesson.render_walkthrough:
                    lesson.render_walkthrough(lesson_run.result, job.id)
                _render_conclusion(lesson, lesson_run)
                lesson.render_result(session, lesson_run.result)
            elif job.is_finished and not job.error:
                render_notice("Stopped before it had a result. Press Run to start again.")


def _start_experiment(session: TabSession, name: str, lesson: Lesson, parameters: dict[str, Any]) -> None:
    validate_integer("seed", parameters["seed"], 0, MAX_SEED)
    session.start_task(name, lambda workers: _run_experiment(lesson, parameters, workers))


def _run_experiment(
    lesson: Lesson, parameters: dict[str, Any], workers: Workers
) -> Iterator[Progress | _LessonRun]:
    for step in lesson.experiment(workers, **parameters):
        yield step if isinstance(step, Progress) else _LessonRun(parameters, step)


def _render_conclusion(lesson: Lesson, lesson_run: _LessonRun) -> None:
    conclusion = lesson_run.result.conclusion
    with st.container(border=True, key="conclusion", gap="xsmall"):
        render_headline(conclusion.headline)
        render_bullets(conclusion.points)
        st.html(f"<b>Try this:</b> {escape(lesson.exercise)}")
        render_caption(f"This run: {_format_parameters(lesson_run.parameters)}.")


def _format_parameters(parameters: Mapping[str, Any]) -> str:
    """Format the scalar parameters. Lists are omitted, since the result names their items."""
    scalars = {name: value for name, value in parameters.items() if not isinstance(value, list)}
    scalars |= {"model": MODELS[parameters["model"]].label} if "model" in parameters else {}
    return ", ".join(f"{name.replace('_', ' ')} {value}" for name, value in scalars.items())


def render_input(widget: Callable[..., Any], *arguments: Any, key: str, **keywords: Any) -> Any:
    """Render `widget`, bound to the query parameter `key`, so that a copied URL restores its value.

    The URL holds only the open lesson's inputs. The tab's session keeps the others through a reload.
    """
    saved_inputs = get_session().lesson_inputs
    saved_inputs[key] = widget(*arguments, key=key, bind="query-params", persist_state="session", **keywords)
    return saved_inputs[key]


def render_slider(
    label: str, key: str, low: float, high: float, default: float, step: float = 1, help: str | None = None
) -> Any:
    return render_input(st.slider, label, low, high, default, step, key=key, help=help)


def render_choice(label: str, key: str, labels: Mapping[str, str], help: str) -> str:
    """Render a select box whose default is the first key of `labels`."""
    return str(render_input(st.selectbox, label, labels, format_func=labels.__getitem__, key=key, help=help))


def render_chart_row(figures: Mapping[str, Figure]) -> None:
    """Render `figures` in a row that stacks on a narrow viewport."""
    with st.container(horizontal=True, gap="medium", key=f"pair_{next(iter(figures))}"):
        for key, figure in figures.items():
            with st.container():
                render_chart(figure, key)


def select_step(steps: Mapping[str, str], key: str) -> str:
    """Render the step selector and the selected step's text, and return that step's name."""
    titles = {name: f"{number} · {name}" for number, name in enumerate(steps, 1)}
    first = next(iter(steps))
    name = st.segmented_control(
        "Step",
        titles,
        default=first,
        format_func=titles.__getitem__,
        required=True,
        key=key,
        wrap=True,
        label_visibility="collapsed",
        persist_state="session",
    )
    st.html(f'<p class="fs-intro">{steps[name or first]}</p>')
    return name or first


def render_step_player(get_animation: Callable[[], Animation], run_id: str, *, at_end: bool) -> None:
    """Render a paused player on the first frame, or on the last if `at_end`."""
    with st.container(key="replay"):
        render_player(
            get_animation, f"lesson {run_id} {at_end}", "lesson_player", autoplay=False, paused=not at_end
        )
