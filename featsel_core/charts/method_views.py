"""The description and overview charts of each selection method, for reports and notebooks."""

from collections.abc import Callable
from typing import Any, NamedTuple

from featsel_core.charts import boruta, fitness_history, genetic
from featsel_core.charts.figure import Figure
from featsel_core.validation.records import ValidationResult


class MethodView(NamedTuple):
    lead: str
    overview: Callable[[Any, ValidationResult | None], list[Figure]]


METHOD_VIEWS = {
    "genetic": MethodView(
        "It evolves subsets of features, looking for a small one that predicts well.",
        lambda result, validation: [
            fitness_history.plot_fitness_history(result, validation),
            genetic.plot_selection_frequency(result),
        ],
    ),
    "boruta": MethodView(
        "It keeps every feature that consistently beats the shadows: shuffled copies of the features.",
        lambda result, _: [
            chart(result)
            for chart in (boruta.plot_binomial, boruta.plot_hits, boruta.plot_importance_distributions)
        ],
    ),
}
