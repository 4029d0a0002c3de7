"""Boruta's hyperparameters."""

from dataclasses import dataclass
from typing import Any

from featsel_core.errors import InputError
from featsel_core.hyperparameters import BORUTA_PARAMETERS, convert_numpy_fields
from featsel_core.models.registry import ForestSettings, resolve_model, validate_model
from featsel_core.parameters import validate_integer


@dataclass(frozen=True)
class BorutaSettings:
    """Boruta's hyperparameters, validated on construction. `BorutaSelector` documents each."""

    trials: int = 100
    alpha: float = 0.01
    cut_points: tuple[int, int] | None = None
    shadow_pool: str = "adaptive"
    model: Any = "forest"
    importance: Any = None
    n_trees: int | str = "auto"
    max_depth: int | str | None = "auto"
    tree_rows: int | str | None = "auto"
    thresholds: str = "mixed"
    include_maybe: bool = False
    seed: int = 0
    min_features: int | None = None

    def __post_init__(self) -> None:
        convert_numpy_fields(self, "cut_points")
        for name, parameter in BORUTA_PARAMETERS.items():
            parameter.validate(getattr(self, name))
        if not 0 < self.alpha < 0.5:
            raise InputError(f"alpha must be above 0 and below 0.5, got {self.alpha!r}.", "alpha")
        if self.cut_points is not None:
            self._validate_cut_points(self.cut_points)
        validate_model(self.model, needs_importances=True)
        if self.importance is not None and (not callable(self.importance) or self.forest is not None):
            raise InputError(
                "importance must be a function of a fitted estimator, with an estimator as the model, "
                f"got {self.importance!r} with {self.model!r}.",
                "importance",
            )

    def _validate_cut_points(self, cut_points: Any) -> None:
        try:
            discard, keep = cut_points
            validate_integer("discard", discard, 0, self.trials - 1)
            validate_integer("keep", keep, discard + 1, self.trials)
        except (TypeError, ValueError):
            raise InputError(
                f"cut_points must be two increasing hit counts from 0 to {self.trials:,} "
                f"(discard at most, keep at least), got {cut_points!r}.",
                "cut_points",
            ) from None

    @property
    def forest(self) -> ForestSettings | None:
        """The built-in forest's settings, or None if another model supplies the importances."""
        if not resolve_model(self.model).is_built_in:
            return None
        return ForestSettings(self.n_trees, self.max_depth, self.tree_rows, self.thresholds)

    @property
    def uses_residual_screening(self) -> bool:
        """False for the fixed pool and for external estimators, which run standard Boruta."""
        return self.forest is not None and self.shadow_pool != "fixed"

    @property
    def runs_every_trial(self) -> bool:
        """Whether all features stay active and are decided only after the last trial."""
        return self.shadow_pool == "fixed" or self.cut_points is not None
