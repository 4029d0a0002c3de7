"""The settings and the outer splits of nested cross-validation."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from featsel_core.dataset import EncodedDataset
from featsel_core.dataset.splits import (
    Split,
    compute_max_folds,
    is_predefined_split,
    make_splits,
    validate_fold_count,
)
from featsel_core.errors import InputError
from featsel_core.parameters import validate_integer

OUTER_FOLDS, MIN_OUTER_FOLDS = 5, 3
SMALL_TABLE_ROWS, SMALL_TABLE_FOLDS = 120, 10


@dataclass(frozen=True)
class ValidationSettings:
    """Settings of nested cross-validation. `model` is the evaluation model.

    `cv` gives the outer folds if it lists its splits or is a `TimeSeriesSplit`, and is ignored otherwise.
    With `repeats=None`, the folds are redrawn while the interval is wide, more often on a small table.
    """

    scoring: Any = None
    model: Any = "blend"
    cv: Any = OUTER_FOLDS
    repeats: int | None = None
    class_weight: str | None = "auto"
    max_rows: int | str | None = "auto"
    seed: int = 0

    def build_repeated_splits(self, dataset: EncodedDataset) -> list[list[Split]]:
        """Return the outer splits of every repeat that may be needed."""
        if is_predefined_split(self.cv) or "TimeSeriesSplit" in [
            cls.__name__ for cls in type(self.cv).__mro__
        ]:
            splits = make_splits(dataset, self.cv, self.seed)
            if len(splits) < 2:
                raise InputError(
                    f"cv must have at least two splits for nested cross-validation, got {len(splits)}. "
                    "Pass more splits, or a number of folds.",
                    "cv",
                )
            return [splits]
        n_folds = min(OUTER_FOLDS, compute_max_folds(dataset))
        repeats = 3 if dataset.n_rows < 250 else 2 if dataset.n_rows < 2_000 else 1
        if _needs_more_folds(dataset):
            n_folds, repeats = SMALL_TABLE_FOLDS, 2
        repeats = repeats if self.repeats is None else self.repeats
        validate_integer("repeats", repeats, 1, 100)
        validate_fold_count(dataset, MIN_OUTER_FOLDS)
        seeds = np.random.default_rng(self.seed).integers(2**32, size=repeats if dataset.times is None else 1)
        return [make_splits(dataset, n_folds, int(seed)) for seed in seeds]

    def derive_fold_seed(self, fold_index: int) -> int:
        return int(np.random.default_rng([self.seed, fold_index]).integers(2**32))


def _needs_more_folds(dataset: EncodedDataset) -> bool:
    """Return whether holding out a fifth of the rows would bias the score, and a tenth can be scored."""
    return (
        dataset.n_rows < SMALL_TABLE_ROWS
        and dataset.target.is_classification
        and dataset.times is None
        and compute_max_folds(dataset) >= 2 * SMALL_TABLE_FOLDS
    )
