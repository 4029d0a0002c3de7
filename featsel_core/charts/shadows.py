"""A table of features beside their shadow features. This is the only chart with raw values."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from featsel_core.boruta.records import Trial
from featsel_core.boruta.settings import BorutaSettings
from featsel_core.boruta.shadows import rebuild_shadow_rows
from featsel_core.charts.figure import (
    BLUE,
    GRID,
    RED,
    TRANSPARENT,
    Figure,
    build_figure,
    escape_text,
    select_top_indices,
    to_rgba,
)
from featsel_core.charts.labels import format_column_labels, truncate_middle
from featsel_core.dataset import EncodedDataset

MAX_TABLE_ROWS = 6
MAX_PAIRS = 3


def plot_shadows(
    frame: pd.DataFrame,
    target: str,
    dataset: EncodedDataset,
    settings: BorutaSettings,
    trial: Trial,
    highlighted: Sequence[int] = (),
) -> Figure:
    """Tabulate sample rows of the target and of `trial`'s top shadows beside their sources."""
    highlighted_shadows = np.flatnonzero(np.isin(trial.shadow_sources, highlighted))[:MAX_PAIRS].tolist()
    shadows = select_top_indices(trial.shadow_importances, highlighted_shadows, MAX_PAIRS)
    shadows = shadows[np.argsort(trial.shadow_sources[shadows], kind="stable")].tolist()
    rows, permutations = rebuild_shadow_rows(dataset, settings, trial, shadows)

    def format_cells(name: str, row_indices: np.ndarray) -> list[str]:
        return [
            _format_cell(value)
            for value in frame[name].iloc[
                dataset.rows[row_indices[:: max(1, len(row_indices) // MAX_TABLE_ROWS)][:MAX_TABLE_ROWS]]
            ]
        ]

    headers, values, fills = [_format_cell(target)], [format_cells(target, rows)], [TRANSPARENT]
    for shadow, permutation in zip(shadows, permutations, strict=True):
        name = dataset.names[trial.shadow_sources[shadow]]
        headers += [
            *format_column_labels(dataset.names, [trial.shadow_sources[shadow]], width=20),
            "its shadow",
        ]
        values += [format_cells(name, rows), format_cells(name, permutation)]
        fills += [to_rgba(BLUE, 0.12), to_rgba(RED, 0.12)]
    style = {"fill": {"color": fills}, "line": {"color": GRID}, "height": 30}
    table = {"type": "table", "header": {"values": headers} | style, "cells": {"values": values} | style}
    subtitle = (
        "A shadow is a feature shuffled, so it says nothing about the target. These did best in this trial."
    )
    return build_figure([table], "Shadow features", subtitle, height=340)


def _format_cell(value: object) -> str:
    text = "" if pd.isna(value) else f"{value:.6g}" if isinstance(value, float) else str(value)
    return escape_text(truncate_middle(text, 20))
