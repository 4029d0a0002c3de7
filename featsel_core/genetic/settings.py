"""The genetic algorithm's hyperparameters."""

from dataclasses import dataclass
from numbers import Real
from typing import Any

from featsel_core.errors import InputError
from featsel_core.hyperparameters import GENETIC_PARAMETERS, convert_numpy_fields
from featsel_core.models.registry import validate_model


@dataclass(frozen=True)
class GeneticSettings:
    """Hyperparameters, validated on construction. `GeneticSelector` documents each."""

    n: int = 20
    k: int = 10
    p: float = 0.1
    q: float = 0.1
    generations: int = 100
    strategy: str = "elitist"
    model: Any = "auto"
    scoring: Any = None
    cv: Any = 5
    max_features: int | None = None
    min_features: int | None = None
    start: tuple[str | int, ...] | None = None
    patience: int | str | None = "auto"
    class_weight: str | None = "auto"
    max_rows: int | str | None = "auto"
    seed: int = 0
    init: str = "random"
    selection: str | None = None
    crossover: str | None = None

    def __post_init__(self) -> None:
        convert_numpy_fields(self, "start")
        has_splitter = not isinstance(self.cv, Real | str | None)
        for name, parameter in GENETIC_PARAMETERS.items():
            if not (name == "cv" and has_splitter):
                parameter.validate(getattr(self, name))
        if self.k >= self.n:
            raise InputError(f"k must be smaller than n ({self.n}), got {self.k}. Lower k or raise n.", "k")
        if self.model != "auto":
            validate_model(self.model)

    @property
    def is_elitist(self) -> bool:
        """Whether the search screens a pool, penalizes size, keeps its best and avoids duplicates."""
        return self.strategy == "elitist"

    @property
    def selection_name(self) -> str:
        return self.selection or ("truncation" if self.is_elitist else "roulette")

    @property
    def crossover_name(self) -> str:
        return self.crossover or ("uniform" if self.is_elitist else "one_point")
