"""Detect target leakage: columns that reveal the target, or one of its classes, alone or in pairs."""

from dataclasses import replace

import numpy as np
import pandas as pd

from featsel_core.arrays import Floats
from featsel_core.dataset import EncodedDataset
from featsel_core.table.audit.context import MIN_ROWS, AuditContext
from featsel_core.table.audit.identifiers import build_exclusion_finding
from featsel_core.table.messages import quote_text
from featsel_core.table.plan.records import Finding, FindingKind

# With two balanced classes, 0.9 corresponds to about 2.5% of rows misclassified.
CLASSIFICATION_LEAK_THRESHOLD = 0.9
REGRESSION_LEAK_THRESHOLD = 0.98
MIN_ONE_SIDED_PURITY, MIN_ONE_SIDED_SHARE = 0.98, 0.4
MAX_PAIR_RESIDUAL = 0.002
MAX_PAIR_ROWS, MAX_PAIR_COLUMNS, MAX_TESTED_PAIRS = 1_000, 200, 10


def detect_leaks(context: AuditContext, columns: list[str]) -> list[Finding]:
    y = context.get_sample(context.target)
    if len(y) < MIN_ROWS or not columns or np.ptp(y) == 0:
        return []
    values = context.values[[context.column_index[name] for name in columns]]
    threshold = CLASSIFICATION_LEAK_THRESHOLD if context.is_classification else REGRESSION_LEAK_THRESHOLD
    scores = _compute_neighbor_agreement(values, y, context.is_classification)
    target = quote_text(context.target)
    is_binary = context.is_classification and len(np.unique(y)) == 2
    findings = []
    for name, x, score in zip(columns, values, scores, strict=True):
        if score > 0.25 and _is_target_copy(context, name, x, y):
            reason = f"Target leakage: {quote_text(name)} is a one-to-one recoding of the target {target}."
            findings.append(build_exclusion_finding(FindingKind.TARGET_COPY, [name], reason))
        elif context.profiles[name].missing_fraction and _is_missingness_leak(np.isnan(x), y):
            subject = f"Whether {quote_text(name)} is missing"
            findings.append(_build_leak_finding([name], _describe_leak(context, subject, np.isnan(x), y)))
        elif score >= threshold:
            subject = f"{quote_text(name)} alone"
            findings.append(_build_leak_finding([name], _describe_leak(context, subject, x, y)))
        elif is_binary and (share := _measure_one_sided_leak(x, y)):
            claim = (
                f"Some values of {quote_text(name)} occur with only one class of {target}, and reveal "
                f"{share:.0%} of that class."
            )
            findings.append(_build_leak_finding([name], claim))
    flagged = {finding.columns[0] for finding in findings}
    numeric = [
        name for name in columns if name not in flagged and context.profiles[name].kind in ("number", "date")
    ]
    if (is_binary or not context.is_classification) and (pair := _find_leaking_pair(context, numeric, y)):
        claim = f"{quote_text(pair[0])} and {quote_text(pair[1])} together determine {target} almost exactly."
        findings.append(_build_leak_finding(pair, claim))
    return findings


def is_shared_trend(finding: Finding, dataset: EncodedDataset) -> bool:
    """Return whether a suspected leak only trends with the target. A real leak also tracks its changes."""
    name, *others = finding.columns
    is_single_leak = finding.kind == FindingKind.LEAK and not others and name in dataset.names
    if not is_single_leak or dataset.target.task != "regression":
        return False
    order = slice(None) if dataset.times is None else np.argsort(dataset.times, kind="stable")
    x, y = pd.Series(dataset.X[order, dataset.names.index(name)]), pd.Series(dataset.target.values[order])
    with np.errstate(all="ignore"):
        # The differences of independent noise have autocorrelation -0.5, and those of a random walk 0.
        is_sorted = y.is_monotonic_increasing or y.is_monotonic_decreasing
        is_series = dataset.times is not None or (not is_sorted and y.diff().rank().autocorr() > -0.25)
        return bool(
            is_series and not x.hasnans and x.diff().corr(y.diff()) ** 2 < CLASSIFICATION_LEAK_THRESHOLD
        )


def _build_leak_finding(names: list[str], claim: str) -> Finding:
    reason = (
        f"{claim} If {'it' if len(names) == 1 else 'either'} is only known after the outcome, this is target "
        "leakage, and it will mask the features that really predict."
    )
    return replace(build_exclusion_finding(FindingKind.LEAK, names, reason, question=True), is_certain=False)


def _describe_leak(context: AuditContext, subject: str, x: np.ndarray, y: Floats) -> str:
    """State what `x` reveals. Separating a regression target's most frequent value can explain little."""
    target = quote_text(context.target)
    values, counts = np.unique(y, return_counts=True)
    if not context.is_classification and counts.max() > 0.1 * len(y):
        residuals = np.diff(y[np.argsort(x, kind="stable")])
        if 1 - (residuals**2).mean() / (2 * y.var()) < CLASSIFICATION_LEAK_THRESHOLD:
            return f"{subject} reveals whether {target} is {values[counts.argmax()]:g}."
    return f"{subject} predicts {target} almost perfectly."


def _measure_one_sided_leak(x: Floats, y: Floats) -> float:
    """Return the share of a class that `x` reveals by leaving its default value, or 0 if it is no leak.

    The default is the most frequent value, which can be missing, or either value of a flag. A pure subset of
    a dominant class is no leak: it shows a precondition of the other class.
    """
    codes = pd.factorize(x, use_na_sentinel=False)[0]
    counts = np.bincount(codes)
    for default in (0, 1) if len(counts) == 2 else (counts.argmax(),):
        revealed = y[codes != default]
        if len(revealed) < MIN_ROWS:
            continue
        label = np.sort(revealed)[len(revealed) // 2]
        hit_count, class_count = (revealed == label).sum(), (y == label).sum()
        is_pure = hit_count >= MIN_ONE_SIDED_PURITY * len(revealed)
        if is_pure and hit_count >= MIN_ONE_SIDED_SHARE * class_count and class_count <= 2 / 3 * len(y):
            return float(hit_count / class_count)
    return 0.0


def _find_leaking_pair(context: AuditContext, names: list[str], y: Floats) -> list[str] | None:
    """Find two columns whose weighted sum, product or ratio is `y`, or whose difference separates it."""
    if len(names) < 2:
        return None
    values, y = (
        context.values[[context.column_index[name] for name in names], :MAX_PAIR_ROWS],
        y[:MAX_PAIR_ROWS],
    )
    with np.errstate(all="ignore"):
        centered = np.nan_to_num(
            values - np.nansum(values, 1, keepdims=True) / np.isfinite(values).sum(1)[:, None]
        )
        strengths = np.abs(centered @ (y - y.mean())) / np.linalg.norm(centered, axis=1)
        indices = np.sort(np.argsort(-strengths)[:MAX_PAIR_COLUMNS])
        values = values[indices]
        scales = [(values, y)] if context.is_classification else [(values, y), (np.log(values), np.log(y))]
        for features, response in scales:
            unexplained, unexplained_alone = _fit_pairs(features, response)
            ranked = np.argsort(unexplained, axis=None)[:MAX_TESTED_PAIRS]
            for first, second in zip(*np.unravel_index(ranked, unexplained.shape), strict=True):
                if np.isinf(residual := unexplained[first, second]):
                    break
                if context.is_classification:
                    difference = features[first] - features[second]
                    is_known = np.isfinite(difference)
                    agreement = _compute_neighbor_agreement(difference[None, is_known], y[is_known], True)
                    # A start and an end on one scale are correlated. Independent columns are two causes.
                    correlation = pd.Series(features[first]).corr(pd.Series(features[second]))
                    is_leak = agreement[0] >= 1 - MAX_PAIR_RESIDUAL and correlation > 0.5
                else:
                    is_leak = residual <= min(MAX_PAIR_RESIDUAL, unexplained_alone[first, second] / 20)
                if is_leak:
                    return [names[indices[first]], names[indices[second]]]
    return None


def _fit_pairs(values: Floats, y: Floats) -> tuple[Floats, Floats]:
    """Return 1 - R² of the least-squares fit of each pair of columns, and of the better one alone.

    Each pair uses its complete rows. The first result is infinite for an invalid or repeated pair.
    """
    is_present = np.isfinite(values) & np.isfinite(y)
    mask, y = is_present.astype(float), np.where(np.isfinite(y), y, 0)
    x = np.where(is_present, values, 0)
    x, y = mask * (x - x.sum(axis=1, keepdims=True) / mask.sum(axis=1, keepdims=True).clip(1)), y - y.mean()
    counts, x_sums, y_sums = mask @ mask.T, x @ mask.T, (mask * y) @ mask.T
    x_norms = np.sqrt(x**2 @ mask.T - x_sums**2 / counts)
    y_norms = np.sqrt((mask * y**2) @ mask.T - y_sums**2 / counts)
    between = (x @ x.T - x_sums * x_sums.T / counts) / (x_norms * x_norms.T)
    with_y = ((x * y) @ mask.T - x_sums * y_sums / counts) / (x_norms * y_norms)
    r2 = (with_y**2 + with_y.T**2 - 2 * with_y * with_y.T * between) / (1 - between**2)
    is_valid = np.triu(np.isfinite(r2) & (counts >= max(MIN_ROWS, len(y) / 2)) & (between**2 < 1 - 1e-9), 1)
    return np.where(is_valid, 1 - r2, np.inf), 1 - np.maximum(with_y**2, with_y.T**2)


def _compute_neighbor_agreement(values: Floats, y: Floats, is_classification: bool) -> Floats:
    """Score each column by how well the previous row, in its sort order, predicts `y`.

    The score is 1 for a perfect predictor and 0 for an independent column. The rows are shuffled, so ties
    do not depend on file order. The class transitions that a perfect predictor also has are not counted.
    """
    order = np.argsort(values, axis=1, kind="stable")
    if is_classification:
        class_fractions = np.unique(y, return_counts=True)[1] / len(y)
        transitions = (np.diff(y[order], axis=1) != 0).sum(axis=1)
        min_transitions = len(class_fractions) - 1
        expected = len(y) * (1 - (class_fractions**2).sum()) - min_transitions
        # With very few minority-class rows, perfect separation is too probable under independence.
        return 1 - (transitions - min_transitions) / expected if expected >= 8 else np.zeros(len(values))
    ranks = pd.Series(y).rank().to_numpy()
    return 1 - (np.diff(ranks[order], axis=1) ** 2).mean(axis=1) / (2 * ranks.var())


def _is_target_copy(context: AuditContext, name: str, x: Floats, y: Floats) -> bool:
    is_present = ~np.isnan(x)
    if is_present.mean() < 0.9:
        return False
    x, y = x[is_present], y[is_present]
    distinct_count = len(np.unique(y))
    if (
        distinct_count < 2
        or len(np.unique(x)) != distinct_count
        or len(np.unique(np.stack((x, y)), axis=1).T) != distinct_count
    ):
        return False
    if 3 * distinct_count <= len(y):
        return True
    # Any two columns of unique values map one-to-one, so the mapping must also be monotonic.
    steps = np.diff(y[np.argsort(x)])
    return context.profiles[name].kind == "number" and bool((steps >= 0).all() or (steps <= 0).all())


def _is_missingness_leak(is_missing: np.ndarray, y: Floats) -> bool:
    """Return whether the missing or the non-missing rows nearly coincide with one value of `y`."""
    for mask in (is_missing, ~is_missing):
        if 10 <= mask.sum() <= len(y) - 10:
            matching = y == np.median(y[mask])
            if (matching != mask).sum() <= 0.05 * min(mask.sum(), (~mask).sum()):
                return True
    return False
