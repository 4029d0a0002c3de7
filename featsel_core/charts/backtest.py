"""Predicted against actual values over time."""

import numpy as np

from featsel_core.analysis.backtest import Backtest
from featsel_core.charts.figure import (
    BLUE,
    GRAY,
    Figure,
    build_axis,
    build_figure,
    build_line,
    escape_text,
    subsample_evenly,
)
from featsel_core.table import Plan

MAX_POINTS = 5_000


def plot_backtest(backtest: Backtest, plan: Plan) -> Figure:
    indices = subsample_evenly(np.arange(len(backtest.actual)), MAX_POINTS)
    times = backtest.actual.index[indices]
    x = (times.astype(str) if times.dtype.kind == "M" else times).tolist()
    traces = [
        build_line("Actual", x, backtest.actual.iloc[indices], GRAY, 1.5),
        build_line("Predicted", x, backtest.predicted.iloc[indices], BLUE, 1.5),
    ]
    subtitle = "The selected features, with each fold fitted on earlier rows only."
    if backtest.is_averaged:
        subtitle += " Rows with the same time are averaged."
    if len(indices) < len(backtest.actual):
        subtitle += f" Showing {len(indices):,} of {len(backtest.actual):,} times."
    y_title = plan.target if plan.task == "regression" else f"Rate of {plan.target} = {plan.positive}"
    return build_figure(
        traces,
        "Predicted and actual over time",
        subtitle,
        height=420,
        hovermode="x unified",
        xaxis=build_axis(escape_text(str(times.name))),
        yaxis=build_axis(escape_text(y_title)),
    )
