"""Display forced features in Boruta's charts as their own category, regardless of their band."""

from collections.abc import Collection, Sequence

from featsel_core.arrays import Ints
from featsel_core.boruta.records import BorutaResult
from featsel_core.boruta.thresholds import DECISION_LABELS
from featsel_core.charts.labels import format_column_labels

FORCED = len(DECISION_LABELS)
MAX_PINNED = 5


def list_pinned_features(result: BorutaResult, highlighted: Sequence[int]) -> list[int]:
    """Return the indices that a chart always displays: `highlighted`, then forced features."""
    return list(dict.fromkeys([*highlighted, *result.forced[:MAX_PINNED]]))


def classify_features(result: BorutaResult, trial: int) -> Ints:
    """Return each feature's band after `trial`, or FORCED for a forced feature."""
    categories = result.get_decisions(trial)
    categories[list(result.forced)] = FORCED
    return categories


def format_boruta_labels(
    result: BorutaResult, columns: Collection[int] | Ints, highlighted: Sequence[int] = ()
) -> list[str]:
    labels = zip(columns, format_column_labels(result.names, columns, highlighted), strict=True)
    return [f"{label} <i>(forced)</i>" if column in result.forced else label for column, label in labels]
