"""Generate a synthetic classification table with known relevant features."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from featsel_core.errors import InputError
from featsel_core.table import Table, read_table

TARGET = "outcome"
FILE_NAME = "generated_table.csv"
# The standard deviation of the noise added to an informative feature to make a redundant one.
REDUNDANT_NOISE_STD = 0.15
# An interaction is harder to detect than a main effect, so its coefficient is larger.
XOR_WEIGHT = 1.25


@dataclass(frozen=True)
class SyntheticDataConfig:
    """Feature counts by kind. `noise_level` is the ratio of noise to signal standard deviation."""

    informative: int = 2
    redundant: int = 2
    xor_pairs: int = 1
    noise: int = 12
    rows: int = 500
    noise_level: float = 0.3
    seed: int = 0

    def __post_init__(self) -> None:
        if self.redundant and not self.informative:
            raise InputError(
                f"informative must be at least 1 when redundant is {self.redundant}, got 0. "
                "A redundant feature copies an informative one.",
                "informative",
            )
        if not (self.informative or self.xor_pairs or self.noise):
            raise InputError(
                "The counts of informative features, XOR pairs and noise features are all 0, so the table "
                "would have no features. Set one to at least 1."
            )

    @property
    def redundant_groups(self) -> list[list[str]]:
        """The name of each informative feature, followed by those of its redundant copies."""
        groups = [[f"signal {index + 1}"] for index in range(self.informative)]
        for copy in range(self.redundant):
            group = groups[copy % self.informative]
            group.append(f"{group[0]} copy {len(group)}")
        return groups

    @property
    def pairs(self) -> list[list[str]]:
        """The names of the XOR pairs: only the product of a pair's signs affects the target."""
        return [[f"xor {index + 1}{suffix}" for suffix in "ab"] for index in range(self.xor_pairs)]

    @property
    def names_by_kind(self) -> dict[str, list[str]]:
        return {
            "Informative": [group[0] for group in self.redundant_groups],
            "Redundant": [name for group in self.redundant_groups for name in group[1:]],
            "XOR": [name for pair in self.pairs for name in pair],
            "Noise": [f"noise {index + 1}" for index in range(self.noise)],
        }


def build_frame(config: SyntheticDataConfig) -> pd.DataFrame:
    rng = np.random.default_rng(config.seed)
    columns = {
        name: rng.normal(size=config.rows) for names in config.names_by_kind.values() for name in names
    }
    for original, *copies in config.redundant_groups:
        columns |= {copy: columns[original] + REDUNDANT_NOISE_STD * columns[copy] for copy in copies}
    terms = [columns[group[0]] for group in config.redundant_groups]
    terms += [XOR_WEIGHT * np.sign(columns[first] * columns[second]) for first, second in config.pairs]
    signal_std = np.sqrt(config.informative + XOR_WEIGHT**2 * config.xor_pairs)
    noise = rng.normal(size=config.rows)
    latent = sum(terms) / signal_std + config.noise_level * noise if terms else noise
    return pd.DataFrame(columns).round(4).assign(**{TARGET: np.where(latent > 0, "yes", "no")})


def build_csv(config: SyntheticDataConfig) -> bytes:
    return build_frame(config).to_csv(index=False, lineterminator="\n").encode()


def build_table(config: SyntheticDataConfig) -> Table:
    """Generate a CSV and parse it with `read_table`, so that every page and export accepts it."""
    table = read_table(build_csv(config), name=FILE_NAME)
    origin = (
        f"Generated in lesson 5, with noise level {config.noise_level:g} and seed {config.seed}. "
        "It describes nothing real, and each column’s name says what it is."
    )
    return replace(table, notes=(origin, *table.notes))
