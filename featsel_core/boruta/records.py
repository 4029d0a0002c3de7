"""Records of a Boruta run. They are sufficient for replay and contain no table values."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from featsel_core.arrays import Bools, Floats, Ints
from featsel_core.boruta.settings import BorutaSettings
from featsel_core.boruta.thresholds import (
    DECISION_LABELS,
    KEEP,
    MAYBE,
    HitThresholds,
    check_trial_count,
    compute_hit_thresholds,
)
from featsel_core.dataset.costs import CostConstraints
from featsel_core.dataset.subsets import Subset, pack_indices
from featsel_core.models.registry import resolve_model
from featsel_core.selection.invariants import (
    Invariant,
    find_first_violation,
    is_consecutive_from_one,
    is_in_range,
)
from featsel_core.selection.search import SearchResult, StopReason
from featsel_core.text import pluralize

STOP_MESSAGES = {
    StopReason.RUNNING: "Boruta is still running.",
    StopReason.DECIDED: "Boruta stopped early: every feature was decided.",
    StopReason.MAX_TRIALS: "Boruta ran all its trials.",
    StopReason.STOPPED: "Boruta was stopped, and keeps the decisions reached so far.",
}


@dataclass(frozen=True, eq=False, slots=True)
class Trial:
    """One fitted forest, numbered from 1. `importances` is aligned with `columns`, the active features.

    Each shadow is a permutation of the feature in `shadow_sources`, generated from `shadow_seed`.
    """

    number: int
    columns: Ints
    importances: Floats
    shadow_sources: Ints
    shadow_importances: Floats
    shadow_seed: int

    @property
    def best_shadow(self) -> float:
        return float(self.shadow_importances.max())

    @property
    def is_hit(self) -> Bools:
        return self.importances > self.shadow_importances.max()


@dataclass(frozen=True, eq=False, kw_only=True)
class BorutaResult(SearchResult):
    """The result of a Boruta run. `used_row_count` is the sample size of each trial.

    `screened_features` were also tested on the residuals of stronger features. `is_adjusted` is true if
    importances were adjusted for the forced features.
    """

    FEATURE_STATISTICS: ClassVar = {
        "band": ("Boruta's decision", str),
        "hits": ("Hits", int),
        "trials": ("Trials", int),
    }

    settings: BorutaSettings
    history: tuple[Trial, ...]
    forced: tuple[int, ...]
    screened_features: tuple[int, ...] = ()
    is_adjusted: bool = False

    @cached_property
    def hit_thresholds(self) -> HitThresholds:
        thresholds = compute_hit_thresholds(len(self.names), self.settings)
        return thresholds.truncate(len(self.history)) if self.is_truncated else thresholds

    @property
    def is_truncated(self) -> bool:
        """Whether the final thresholds are scaled to the trials run, as cut points are after a stop."""
        is_stopped = self.stop_reason == StopReason.STOPPED and len(self.history) < self.settings.trials
        return is_stopped and self.settings.cut_points is not None

    @cached_property
    def cumulative_hits(self) -> Ints:
        """Cumulative hits, indexed [trial count, feature]. A discarded feature keeps its last count."""
        hits = np.zeros((len(self.history) + 1, len(self.names)), dtype=np.int16)
        for trial in self.history:
            hits[trial.number, trial.columns] = trial.is_hit
        return hits.cumsum(axis=0, dtype=np.int16)

    @property
    def hits(self) -> Ints:
        return self.cumulative_hits[-1]

    @cached_property
    def trial_counts(self) -> Ints:
        """The number of trials in which each feature was active."""
        return np.bincount(
            np.concatenate([trial.columns for trial in self.history]), minlength=len(self.names)
        )

    @cached_property
    def ranking(self) -> Ints:
        """Feature indices, best first: by decision, then by mean margin over the best shadow."""
        margins = np.zeros(len(self.names))
        for trial in self.history:
            margins[trial.columns] += trial.importances - trial.best_shadow
        return np.lexsort((-margins / self.trial_counts, -self.get_decisions(len(self.history))))

    def get_decisions(self, trial: int) -> Ints:
        """Return each feature's decision (DISCARD, MAYBE or KEEP) after `trial` trials."""
        return self.hit_thresholds.classify_hits(self.cumulative_hits[trial], trial)

    @property
    def verdicts(self) -> tuple[str, ...]:
        return tuple(DECISION_LABELS[decision] for decision in self.get_decisions(len(self.history)))

    @property
    def columns(self) -> tuple[int, ...]:
        """The kept and forced features, extended according to `include_maybe` and `min_features`."""
        support = self.get_decisions(len(self.history)) >= (MAYBE if self.settings.include_maybe else KEEP)
        support[list(self.forced)] = True
        shortfall = max((self.settings.min_features or 0) - support.sum(), 0)
        support[self.ranking[~support[self.ranking]][:shortfall]] = True
        return tuple(np.flatnonzero(support).tolist())

    def select_within_budget(self, limit: float, constraints: CostConstraints) -> Subset:
        return constraints.fill_to_budget(pack_indices(self.forced), self.ranking, limit)

    @property
    def importances(self) -> Floats:
        """Each feature's mean importance over the trials in which it was active, clipped at 0."""
        totals = np.zeros(len(self.names))
        for trial in self.history:
            totals[trial.columns] += trial.importances
        return np.maximum(totals / self.trial_counts, 0)

    def get_feature_statistics(self) -> dict[str, list[Any]]:
        return {"band": list(self.verdicts), "hits": self.hits.tolist(), "trials": self.trial_counts.tolist()}

    def summarize(self) -> dict[str, Any]:
        maybes = [
            self.names[index]
            for index, decision in enumerate(self.verdicts)
            if decision == "maybe" and index not in self.forced
        ]
        return {"maybe": maybes, "trials": len(self.history)}

    @property
    def notes(self) -> tuple[str, ...]:
        notes = [STOP_MESSAGES[self.stop_reason]]
        if self.is_truncated and self.settings.cut_points:
            discard, keep = self.hit_thresholds.discard_at_most[-1], self.hit_thresholds.keep_at_least[-1]
            notes.append(
                f"The cut points were scaled to the {pluralize(len(self.history), 'trial')} run: discard at "
                f"{discard:,} or fewer, keep at {keep:,} or more."
            )
        if self.used_row_count < self.row_count:
            notes.append(
                f"Each trial drew a fresh sample of {self.used_row_count:,} of the {self.row_count:,} rows."
            )
        if self.is_adjusted:
            notes.append("Importances were adjusted for the forced features: they measure what each adds.")
        if self.screened_features:
            screened = pluralize(len(self.screened_features), "feature")
            notes.append(
                f"Strong features can mask weak ones, so Boruta also compared {screened} with shadows on "
                "the residuals, which the stronger features leave unexplained."
            )
        if warning := check_trial_count(len(self.names), self.settings):
            notes.append(warning)
        return tuple(notes)

    def describe_method(self) -> list[str]:
        settings = self.settings
        verdicts = [decision for index, decision in enumerate(self.verdicts) if index not in self.forced]
        if settings.cut_points:
            discard, keep = settings.cut_points
            rule = f"cut points (discard at {discard} or fewer of {settings.trials}, keep at {keep} or more)"
        else:
            rule = f"binomial tails, each of {settings.alpha:g} divided by the number of features"
        sentences = [
            f"Boruta (Kursa and Rudnicki 2010; model: {resolve_model(settings.model).label}, "
            f"{settings.shadow_pool} shadow pool, seed {settings.seed}) compared each feature’s importance "
            f"with that of the best shadow (permuted copy) in up to {pluralize(len(self.history), 'trial')}.",
            f"Hits were tested against {rule}: it kept {verdicts.count('keep'):,}, left "
            f"{verdicts.count('maybe'):,} undecided and discarded {verdicts.count('discard'):,}.",
        ]
        if self.forced:
            sentences.append(f"These counts exclude {pluralize(len(self.forced), 'forced feature')}.")
        if settings.include_maybe:
            sentences.append("The undecided features were included.")
        notes = self.notes[1:] if self.stop_reason == StopReason.MAX_TRIALS else self.notes
        return [*sentences, *notes]

    def find_inconsistency(self) -> str | None:
        return find_first_violation(_iter_invariants(self))


class TruncatedBorutaResult(BorutaResult):
    """A run that ended early, whose tentative features are resolved by their hit rates."""

    @property
    def is_truncated(self) -> bool:
        return True


def _iter_invariants(result: BorutaResult) -> Iterator[Invariant]:
    history, n_features = result.history, len(result.names)
    yield "Boruta's stop reason", result.stop_reason in STOP_MESSAGES
    yield "the trials", is_consecutive_from_one([trial.number for trial in history], result.settings.trials)
    yield "the forced features", is_in_range(result.forced, n_features)
    yield "the screened features", is_in_range(result.screened_features, n_features)
    for trial in history:
        label, indices = f"trial {trial.number}", np.concatenate([trial.columns, trial.shadow_sources])
        yield label, len(trial.columns) == len(trial.importances) and trial.shadow_seed >= 0
        yield label, 0 < len(trial.shadow_sources) == len(trial.shadow_importances)
        yield label, is_in_range([indices.min(), indices.max()], n_features)
