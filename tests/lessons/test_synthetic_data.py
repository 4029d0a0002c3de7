from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from featsel_core.errors import InputError
from featsel_core.lessons.recovery import RecoveryCounts, count_recovered
from featsel_core.lessons.synthetic_data import TARGET, SyntheticDataConfig, build_frame, build_table
from featsel_core.table import propose_plan
from tests.lessons.helpers import format_conclusion, run_experiment


def test_build_frame_has_expected_correlations():
    frame = build_frame(SyntheticDataConfig(informative=2, redundant=1, xor_pairs=1, noise=1, rows=20_000))
    frame["pair"] = np.sign(frame["xor 1a"] * frame["xor 1b"])
    correlations = frame.assign(**{TARGET: frame[TARGET] == "yes"}).corr().abs()
    assert correlations.loc[["signal 1", "signal 2", "signal 1 copy 1", "pair"], TARGET].min() > 0.3
    assert correlations.loc[["xor 1a", "xor 1b", "noise 1"], TARGET].max() < 0.03
    assert correlations.loc["signal 1", "signal 1 copy 1"] > 0.95


@pytest.mark.parametrize(("level", "agreement"), [(0, 1), (1, 0.75)])
def test_noise_level_scales_with_signal_std(level, agreement):
    frame = build_frame(SyntheticDataConfig(informative=2, xor_pairs=0, rows=20_000, noise_level=level))
    agrees = (frame["signal 1"] + frame["signal 2"] > 0) == (frame[TARGET] == "yes")
    assert agrees.mean() == pytest.approx(agreement, abs=0.01)


@settings(derandomize=True, max_examples=15, deadline=None)
@given(st.integers(0, 8), st.integers(0, 8), st.integers(0, 3), st.integers(1, 9), st.floats(0, 3))
def test_build_table_is_labeled_reproducible_and_keeps_all_features(signals, copies, pairs, noise, level):
    config = SyntheticDataConfig(signals, copies * bool(signals), pairs, noise, rows=100, noise_level=level)
    table = build_table(config)
    assert len(propose_plan(table, TARGET).candidates) == signals + config.redundant + 2 * pairs + noise
    assert "generated" in table.name and table.notes[0].startswith("Generated")
    assert table.digest == build_table(config).digest != build_table(replace(config, seed=1)).digest


@pytest.mark.parametrize(
    ("counts", "words"), [((0, 1, 1, 1), "copies an informative"), ((0, 0, 0, 0), "no features")]
)
def test_config_rejects_invalid_feature_counts(counts, words):
    with pytest.raises(InputError, match=words):
        SyntheticDataConfig(*counts)


def test_count_recovered_counts_copies_but_not_incomplete_pairs():
    config = SyntheticDataConfig(informative=3, redundant=2, xor_pairs=2, noise=2)
    chosen = ("signal 1", "signal 1 copy 1", "signal 2 copy 1", "xor 1a", "xor 1b", "xor 2a", "noise 2")
    assert count_recovered(config, chosen) == RecoveryCounts(
        relevant=6, noise=1, covered=3, pairs=1, redundant=1
    )


def test_recovery_experiment_finds_all_strong_signals():
    text = format_conclusion(run_experiment("recovery"))
    assert "Boruta kept 4 of 4 relevant features" in text and "cover 2 of 2 signals" in text
    assert "An XOR pair matters" not in text
