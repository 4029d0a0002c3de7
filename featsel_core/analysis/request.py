"""The request that determines a run's result. The page, links, the command and Python all build one."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

from featsel_core.analysis.methods import METHODS
from featsel_core.analysis.planned_table import PlannedTable
from featsel_core.analysis.stages import Analysis, validate_method_settings
from featsel_core.errors import InputError
from featsel_core.hyperparameters import SEED
from featsel_core.recommendation.records import Choice
from featsel_core.table import find_column


@dataclass(frozen=True)
class RunRequest:
    """`settings` is keyed by method. `stop_after` and `check` reproduce a run that was stopped early."""

    dataset: PlannedTable
    settings: dict[str, Any]
    choice: Choice = field(default_factory=Choice)
    stop_after: dict[str, int] = field(default_factory=dict)
    check: bool = True

    def __post_init__(self) -> None:
        settings = self.dataset.apply_metric(self.settings)
        for key, value in settings.items():
            if isinstance(start := getattr(value, "start", None), tuple):
                columns = self.dataset.plan.roles
                names = (find_column(name, columns) if isinstance(name, str) else name for name in start)
                settings[key] = replace(value, start=tuple(names))
        object.__setattr__(self, "settings", settings)

    @classmethod
    def from_options(
        cls, dataset: PlannedTable, settings: Mapping[str, Any], seed: int, choice: Choice, check: bool
    ) -> Self:
        """Build a request for each method whose settings are not None. `seed` replaces a default seed."""
        SEED.validate(seed)
        if choice.tolerance is not None and not check:
            raise InputError(
                "tolerance requires nested cross-validation, which is disabled. Drop one of the two options.",
                "tolerance",
            )
        seeded = {
            key: replace(value, seed=value.seed or seed)
            for key, value in validate_method_settings(settings).items()
        }
        return cls(dataset, seeded, choice, check=check)

    @property
    def cache_key(self) -> tuple[object, ...]:
        """A value that is equal for two requests on an example that give the same run."""
        dataset = self.dataset
        return dataset.example, dataset.plan, self.settings, self.choice, self.stop_after, self.check

    def validate_server_limits(self) -> None:
        """Raise InputError if the run's history would be too large for a shared server."""
        for key, settings in self.settings.items():
            METHODS[key](settings).validate_server_limits(len(self.dataset.plan.candidates))

    def build_analysis(self) -> Analysis:
        dataset = self.dataset
        return Analysis(
            dataset.table,
            dataset.plan,
            check=self.check,
            choice=self.choice,
            stop_after=self.stop_after,
            dataset=dataset.encoded,
            **self.settings,
        )
