"""Measure the power and the realised false discovery rate of the q-values, beside the ipss package."""

import json
import sys
import time
from collections.abc import Callable
from functools import partial
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from benchmarks import confounded_designs, dependent_designs, designs, tables
from benchmarks.designs import Design
from benchmarks.report import print_header, print_row
from featsel_core.dataset.building import build_dataset
from featsel_core.selection.q_values import compute_q_values
from featsel_core.workers import Workers

TARGET_RATE = 0.1
IPSS_CACHE = Path(sys.prefix) / "ipss_results.json"


def make_case_control(seed: int) -> Design:
    rng = np.random.default_rng(seed)
    y, X = rng.permutation(70) % 2, rng.normal(size=(70, 500))
    X[:, :10] += 0.75 * y[:, None]
    return X, y, set(range(10))


def make_friedman(seed: int) -> Design:
    """Friedman's first regression function, among 295 noise features."""
    rng = np.random.default_rng(seed)
    X = rng.random((300, 300))
    y = 10 * np.sin(np.pi * X[:, 0] * X[:, 1]) + 20 * (X[:, 2] - 0.5) ** 2 + 10 * X[:, 3] + 5 * X[:, 4]
    return X, y + rng.normal(size=300), set(range(5))


def make_correlated_blocks(seed: int) -> Design:
    """Blocks of five features with correlation 0.7. Four blocks hold one cause each, so 20 are not null."""
    rng = np.random.default_rng(seed)
    X = np.sqrt(0.7) * rng.normal(size=(300, 40)).repeat(5, axis=1) + np.sqrt(0.3) * rng.normal(
        size=(300, 200)
    )
    return X, X[:, :20:5] @ [0.2, 0.3, 0.4, 0.5] + rng.normal(size=300), set(range(20))


def make_categories(seed: int) -> Design:
    """Sixty categorical features with 2 to 100 levels, with 10% of the values missing."""
    rng = np.random.default_rng(seed)
    level_counts = np.tile([2, 3, 5, 10, 30, 100], 10)
    codes = rng.integers(level_counts, size=(800, 60))
    value = sum(0.5 * rng.normal(size=level_counts[index])[codes[:, index]] for index in range(6))
    frame = pd.DataFrame(codes).astype(str).radd("level").mask(rng.random(codes.shape) < 0.1)
    return frame.add_prefix("x"), (value + rng.logistic(size=800) > 0).astype(int), set(range(6))


def make_grouped(seed: int, group_count: int = 60) -> tuple:
    """Eight rows per group. Even features are constant within a group, and the target has a group effect."""
    rng = np.random.default_rng(seed)
    groups = np.arange(group_count).repeat(8)
    X = rng.normal(size=(group_count, 60))[groups]
    X[:, 1::2] = 0.5 * X[:, 1::2] + rng.normal(size=(len(groups), 30))
    y = X[:, :4] @ [1, 0.6, 0.6, 0.3] + rng.normal(size=group_count)[groups] + rng.normal(size=len(groups))
    frame = pd.DataFrame(X).add_prefix("x")
    for name in frame.columns[-10:]:
        frame[name] = pd.qcut(frame[name], 5, labels=list("abcde"))
    return frame, y, set(range(4)), {"groups": groups}


def make_weighted(seed: int) -> tuple:
    weights = np.random.default_rng([seed, 1]).lognormal(size=500)
    return *designs.make_weak(seed), {"sample_weight": weights}


def make_walks(seed: int, **options: float) -> tuple:
    X, y = dependent_designs.make_random_walks(seed, effect=0.5, columns=30, **options)
    return X, y, {0}, {"times": np.arange(len(y))}


def make_batches(seed: int, **options: str) -> tuple:
    X, y = confounded_designs.make_confounded(seed, **options)
    return X, y, confounded_designs.TRUE_GENES, {"forced": ["batch"]}


PEER_CASES = {
    "ten weak features, 500 × 200": designs.make_weak,
    "cases and controls, 70 × 500": make_case_control,
    "Friedman's function, 300 × 300": make_friedman,
    "correlated blocks, 300 × 200": make_correlated_blocks,
}
OTHER_CASES = {
    "noise, 200 × 500": designs.make_noise,
    "noisy copies of latent variables, 100 × 1,000": designs.make_correlated_groups,
    "categories with 2 to 100 levels": make_categories,
    "60 groups": make_grouped,
    "15 groups": partial(make_grouped, group_count=15),
    "log-normal sample weights": make_weighted,
    "random walks": make_walks,
    "random walks with noise, two classes": partial(make_walks, noise=2, classes=True),
    "autocorrelation 0.8": partial(make_walks, autocorrelation=0.8),
    "survival, with two causes of censoring": designs.make_survival,
    "a forced batch": make_batches,
    "a forced batch, and categories that depend on it": partial(make_batches, genes="levels"),
    "a forced age": partial(make_batches, batch="age"),
    "matched pairs": partial(make_batches, batch="pairs"),
    "an XOR beside three slopes": designs.make_masked_xor,
    **designs.HARD_CASES,
}


def main(quick: bool) -> None:
    with threadpool_limits(1):
        compare_with_ipss(1 if quick else 4)
        report_rates(PEER_CASES | OTHER_CASES, 5 if quick else 100)
        report_speed()


def compare_with_ipss(seed_count: int) -> None:
    print_header(f"ours / ipss, mean of {seed_count}", "true", "false", "CPU seconds")
    for label, design in PEER_CASES.items():
        ours, peer = (
            np.mean([run(seed) for seed in range(seed_count)], axis=0)
            for run in (partial(run_q_values, design), partial(run_ipss, label))
        )
        print_row(label, *(f"{first:.3g} / {second:.3g}" for first, second in zip(ours, peer, strict=True)))


def report_rates(cases: dict[str, Callable], seed_count: int) -> None:
    print_header(f"mean of {seed_count}", "true", "false discovery rate ± standard error")
    for label, design in cases.items():
        true, false, _ = np.transpose([run_q_values(design, seed) for seed in range(seed_count)])
        proportions = false / np.maximum(true + false, 1)
        print_row(
            label,
            f"{true.mean():.1f} of {len(design(0)[2])}",
            f"{proportions.mean():.3f} ± {proportions.std(ddof=1) / np.sqrt(seed_count):.3f}",
        )


def report_speed() -> None:
    print_header("table", "CPU seconds", "features with q ≤ 0.1")
    names = tables.filter_available("WDBC", "Colon", "Telco", "Ames", "Madelon", "Adult")
    loaders = {name: partial(tables.load_table, name) for name in names}
    loaders["generated, 200,000 × 100"] = lambda: designs.make_weak(0, 200_000, 100)[:2]
    for name, load in loaders.items():
        dataset, started = build_dataset(*load()), time.process_time()
        count = np.count_nonzero(compute_q_values(dataset, 0, Workers(1)) <= TARGET_RATE)
        print_row(name, time.process_time() - started, f"{count} of {dataset.n_features}")


def run_q_values(design: Callable, seed: int) -> tuple[int, int, float]:
    """Return the counts of true and false discoveries, and the CPU seconds including the encoding."""
    X, y, relevant, *options = design(seed)
    started = time.process_time()
    q_values = compute_q_values(build_dataset(X, y, **dict(*options)), seed, Workers(1))
    return *count_discoveries(q_values, relevant), time.process_time() - started


def run_ipss(label: str, seed: int) -> list[float]:
    """Return the figures of `run_q_values` for ipss with its defaults, from IPSS_CACHE if present."""
    from ipss import ipss

    cache = json.loads(IPSS_CACHE.read_text()) if IPSS_CACHE.exists() else {}
    key = f"{version('ipss')}, {label}, {seed}"
    if key not in cache:
        X, y, relevant = PEER_CASES[label](seed)
        np.random.seed(seed)  # noqa: NPY002 (ipss draws from the global generator)
        started = time.process_time()
        by_feature = ipss(X, y)["q_values"]
        q_values = np.array([by_feature[index] for index in range(X.shape[1])])
        cache[key] = [*count_discoveries(q_values, relevant), time.process_time() - started]
        IPSS_CACHE.write_text(json.dumps(cache))
    return cache[key]


def count_discoveries(q_values: np.ndarray, relevant: set[int]) -> tuple[int, int]:
    selected = set(np.flatnonzero(q_values <= TARGET_RATE).tolist())
    return len(selected & relevant), len(selected - relevant)
