"""The part of a summary that reports one validation result: its score, interval and baselines."""

from dataclasses import dataclass
from typing import Any

from featsel_core.metrics.registry import Metric, format_score
from featsel_core.validation.records import NaiveScores, ValidationResult


@dataclass(frozen=True)
class ScoreRow:
    """A labeled value and its formatted `text`. `key` is its name in the JSON."""

    key: str
    label: str
    caption: str
    value: float
    text: str


@dataclass(frozen=True)
class ValidationSummary:
    """One validation result. `values` holds it as built-in types, under the JSON's keys."""

    title: str
    metric: Metric
    is_held_out: bool
    score: ScoreRow
    interval: tuple[float, float]
    baselines: tuple[ScoreRow, ...]
    stability: ScoreRow
    significance: ScoreRow
    values: dict[str, Any]

    @property
    def interval_text(self) -> str:
        return " to ".join(map(format_score, self.interval))

    @property
    def metric_caption(self) -> str:
        return f"{self.metric.label}: {self.metric.description}"

    @property
    def subject_note(self) -> str:
        """Whether `score` is that of the selection procedure or of one list of features."""
        if self.is_held_out:
            return "This is the procedure's score: each fold selected its own features."
        return "This is the list's score: every fold used these features."

    @property
    def cells(self) -> list[tuple[str, str, str]]:
        """The label, caption and text of each row of the score table."""
        rows = (self.score, *self.baselines, self.stability, self.significance)
        score, *others = ((row.label, row.caption, row.text) for row in rows)
        return [score, ("95% interval", "", self.interval_text), *others]


def _build_naive_rows(naive: NaiveScores | None) -> list[ScoreRow]:
    if naive is None:
        return []
    scope = " in the same series" if naive.is_panel else ""
    rows = [
        ("last_value_score", "Last value", f"repeats the previous actual value{scope}", naive.last_value),
        (
            "seasonal_naive_score",
            "Seasonal naive",
            f"repeats the actual value from {naive.season} earlier{scope}",
            naive.seasonal,
        ),
    ]
    return [
        ScoreRow(key, label, caption, value, format_score(value))
        for key, label, caption, value in rows
        if value is not None
    ]


def describe_naive_scores(result: ValidationResult) -> str:
    """Return a sentence with the naive forecasts' scores, or "" if `result` has none."""
    rows = _build_naive_rows(result.naive_scores)
    scores = "; ".join(f"{row.label.lower()} {row.caption}, and scores {row.text}" for row in rows)
    return scores and f"On the same test rows, {scores}. The model is not given these earlier values."


def summarize_validation(
    result: ValidationResult, title: str, has_forced: bool, is_held_out: bool = True
) -> ValidationSummary:
    """Label and format `result`. With `has_forced`, the dummy baseline uses the forced features."""

    def build_row(key: str, label: str, caption: str, text: str = "") -> ScoreRow:
        value = getattr(result, key)
        return ScoreRow(key, label, caption, value, text or format_score(value))

    score = build_row("score", "Selected features", "scored by the same model and folds as the baselines")
    baselines = (
        build_row("all_columns_score", "All features", "no selection"),
        build_row("top_columns_score", "Univariate F-test", "as many features, each ranked by itself"),
        build_row("lasso_score", "Lasso", "as many features, picked by a sparse linear model"),
        build_row("dummy_score", "Forced features only", "no other feature")
        if has_forced
        else build_row("dummy_score", "Dummy baseline", "the best rule that uses no feature"),
        *_build_naive_rows(result.naive_scores),
    )
    stability = build_row("stability", "Stability", "1 if every fold selected the same features")
    decision = f"{'yes' if result.has_signal else 'no'} (p = {result.p_value:.2g})"
    significance = build_row("p_value", "Permutation test", "better than shuffled labels?", decision)
    values: dict[str, Any] = {
        "metric": result.metric.key,
        **{row.key: row.value for row in (score, *baselines, stability, significance)},
        "score_of": "procedure" if is_held_out else "list",
        "interval": result.interval,
        "standard_error": result.held_out.standard_error,
        "has_signal": result.has_signal,
        "model": result.model,
        "folds": result.folds,
        "repeats": result.repeats,
    }
    if naive := result.naive_scores:
        values["season"] = naive.season or None
    if labels := result.labels:
        values |= {
            "f1": labels.f1,
            "precision": labels.precision,
            "recall": labels.recall,
            "threshold": labels.threshold,
        }
    return ValidationSummary(
        title, result.metric, is_held_out, score, result.interval, baselines, stability, significance, values
    )
