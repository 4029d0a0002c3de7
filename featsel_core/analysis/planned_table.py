"""A table with its plan, which together are the data input of a run."""

from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any, Self

from featsel_core.analysis.methods import METHODS
from featsel_core.analysis.run import Provenance
from featsel_core.dataset import EncodedDataset
from featsel_core.dataset.frames import is_frame
from featsel_core.dataset.target import Target
from featsel_core.errors import InputError
from featsel_core.table import (
    EXAMPLES,
    Plan,
    Table,
    build_plan_target,
    build_problem,
    load_example,
    propose_plan,
)
from featsel_core.table.audit.replay import EditedPlan
from featsel_core.table.in_memory import as_table, match_legacy_frame


@dataclass(frozen=True, eq=False)
class PlannedTable:
    """A table and its plan. `example` is the key of the bundled example, or None for other data.

    If `is_metric_explicit`, the user chose `plan.metric`, so searches optimize it even if it is the default.
    """

    table: Table
    plan: Plan
    example: str | None = None
    is_metric_explicit: bool = False

    @classmethod
    def from_edited_plan(cls, edited: EditedPlan, example: str | None = None) -> Self:
        return cls(edited.table, edited.plan, example, edited.is_metric_explicit)

    @cached_property
    def encoded(self) -> EncodedDataset:
        """The encoded dataset, built on first use. Raises InputError if it cannot be encoded."""
        return build_problem(self.table, self.plan)

    @cached_property
    def target(self) -> Target:
        return build_plan_target(self.table, self.plan)

    @property
    def default_settings(self) -> dict[str, Any]:
        """The default settings by method key, with the example's presets and any explicit metric applied."""
        presets = {"boruta": EXAMPLES[self.example].boruta_preset} if self.example else {}
        return self.apply_metric(
            {key: method.settings_class(**presets.get(key, {})) for key, method in METHODS.items()}
        )

    def apply_metric(self, settings: dict[str, Any]) -> dict[str, Any]:
        """Return `settings` by method key, with any explicit metric set where a method has none."""
        metric = self.plan.metric if self.is_metric_explicit else None
        return {
            key: METHODS[key](value).apply_default_metric(metric).settings for key, value in settings.items()
        }

    def has_same_table(self, source: Provenance) -> bool:
        table = self.table
        return (table.digest, table.options, table.second) == (source.digest, source.options, source.second)

    def is_source_of(self, source: Provenance) -> bool:
        """Return whether `source` records this table and this plan."""
        return self.has_same_table(source) and self.plan == source.plan

    def get_memory_usage(self) -> dict[int, int]:
        """Return the bytes used by the table and its encoding, keyed by object id."""
        encoded_bytes = self.encoded.X.nbytes if "encoded" in vars(self) else 0
        return {id(self.table): self.table.nbytes, id(self): encoded_bytes}


@cache
def load_planned_example(key: str) -> PlannedTable:
    """Load the example `key` with its proposed plan. It is immutable, so all users share one copy."""
    table = load_example(key)
    return PlannedTable(table, propose_plan(table, EXAMPLES[key].target), key)


def load_source_table(source: Provenance, table_like: Any) -> Table:
    """Convert a path, Table or data frame to a Table. Raises InputError unless `source` records it."""
    options = source.options.to_dict()
    table = as_table(table_like, **options)
    if table.digest != source.digest and is_frame(table_like):
        table = match_legacy_frame(table_like, source.digest) or table
    # A run file of an earlier format records fewer options.
    has_same_options = all(
        options.get(name) in (None, value) for name, value in table.options.to_dict().items()
    )
    if (table.digest, table.second) != (source.digest, source.second) or not has_same_options:
        joined = f", joined with {source.second.name}" if source.second else ""
        raise InputError(
            f"table is not the table that the run was made from. Pass {source.name}{joined}, "
            "with the same content and read options.",
            "table",
        )
    return table
