"""A method's default settings with the user's overrides, which may be invalid in combination."""

from dataclasses import dataclass, field, replace
from typing import Any


@dataclass(frozen=True)
class SettingsOverrides:
    """Overrides of `defaults`. `cut_points` are hit counts, and are rescaled when `trials` changes.

    Examples
    --------
    >>> from featsel_core.boruta.settings import BorutaSettings
    >>> overrides = SettingsOverrides(BorutaSettings(trials=30, cut_points=(5, 25)))
    >>> overrides.with_changes(trials=100).to_settings().cut_points
    (16, 84)
    """

    defaults: Any
    changes: dict[str, Any] = field(default_factory=dict)
    _cut_point_trials: Any = None

    @classmethod
    def from_settings(cls, settings: Any, defaults: Any) -> "SettingsOverrides":
        """Return the minimal overrides of `defaults` that give `settings`."""
        overrides = cls(defaults)
        for name, value in vars(settings).items():
            if overrides.values[name] != value:
                overrides = overrides.with_changes(**{name: value})
        return overrides

    @property
    def values(self) -> dict[str, Any]:
        values = vars(self.defaults) | self.changes
        if points := values.get("cut_points"):
            current_trials, base_trials = values["trials"], self._cut_point_trials or self.defaults.trials
            if all(type(trials) is int and trials > 0 for trials in (current_trials, base_trials)):
                values["cut_points"] = (
                    points[0] * current_trials // base_trials,
                    -(-points[1] * current_trials // base_trials),
                )
        return values

    @property
    def has_changes(self) -> bool:
        return bool(self.values != vars(self.defaults))

    def with_changes(self, **changes: Any) -> "SettingsOverrides":
        cut_point_trials = (
            (self.values | changes)["trials"] if "cut_points" in changes else self._cut_point_trials
        )
        return SettingsOverrides(self.defaults, self.changes | changes, cut_point_trials)

    def to_settings(self) -> Any:
        """Build the settings. Raises InputError if the values are invalid."""
        return replace(self.defaults, **self.values)
