"""The summary of a run, which the page, the terminal, the JSON, the report and the notebook render.

Renderers decide only layout and truncation. Text holds names verbatim, so render it as plain text.
"""

from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

from featsel_core.analysis.methods import METHODS
from featsel_core.analysis.run import Provenance, Run, get_recommendation
from featsel_core.metrics.registry import format_score
from featsel_core.recommendation.messages import MANUAL_SELECTION_WARNING
from featsel_core.recommendation.records import Direction, FeatureReport, Outcome
from featsel_core.reporting.features import (
    FEATURE_HEADINGS,
    STATISTIC_HEADINGS,
    FeatureRow,
    describe_trend_group,
    summarize_feature,
)
from featsel_core.reporting.scores import ValidationSummary, describe_naive_scores, summarize_validation
from featsel_core.reporting.size_curve import SizeCurveSummary
from featsel_core.selection.search import StopReason
from featsel_core.text import pluralize

TITLES = {
    "forced": "Forced features",
    "relevant": "All-relevant set",
    "scores": "Nested cross-validation",
    "size_curve": "Score by number of features",
    "baselines": "Baseline selectors",
    "features": "Features",
    "trends": "Association with the target",
    "correlated": "Correlated features",
}
CAPTIONS = {
    "baselines": "Other methods on the same folds, against this run's search. Each fold made its own list.",
    "frequency": "Selection frequency is the fraction of folds whose set of this size held the feature.",
    "q_value": "Among the features with a q-value of at most q, the expected fraction that is unrelated "
    "to the target is at most q.",
    "trends": "These are associations in this table. They do not show cause.",
    "correlated": "The features on each line carry much the same information.",
}
SELECTION_TITLES = {
    Outcome.RECOMMENDED: "Minimal set (enough to predict)",
    Outcome.NEEDS_REVIEW: "Minimal set, until you answer",
    Outcome.MANUAL: "Chosen by hand",
    Outcome.UNVALIDATED: "Found by the search",
}


@dataclass(frozen=True)
class MethodSection:
    """One method's own result. `notes` starts with the stop reason, and `values` has the JSON's keys."""

    key: str
    title: str
    size_text: str
    notes: tuple[str, ...]
    validation: ValidationSummary | None
    values: dict[str, Any]


class RunSummary:
    """Everything that is reported about a run that has a recommendation.

    Parts that grow with the feature count are computed on first use, because a page shows few of them.
    """

    titles, captions = TITLES, CAPTIONS

    def __init__(self, run: Run) -> None:
        self._run = run
        self._recommendation = recommendation = get_recommendation(run)
        self.headline = recommendation.headline
        self.explanation = recommendation.explanation
        self.suspected_leaks = recommendation.suspected_leaks
        self.open_question = recommendation.open_question
        self.correlated_groups = recommendation.redundant_groups
        self.is_manual = recommendation.outcome == Outcome.MANUAL
        self.bias_warning = "" if recommendation.is_held_out else MANUAL_SELECTION_WARNING
        self.selection_title = SELECTION_TITLES.get(recommendation.outcome, TITLES["forced"])
        if (fdr := recommendation.choice.fdr) is not None:
            self.selection_title = f"Features with q ≤ {fdr:g}"
        self.size_text = _format_subset_size(len(recommendation.selected), len(recommendation.columns))
        self.forced = [report.name for report in recommendation.columns if report.is_forced]
        self.validation: ValidationSummary | None = None
        if result := recommendation.check:
            self.validation = summarize_validation(
                result, "This selection", bool(self.forced), recommendation.is_held_out
            )
            if naive_note := describe_naive_scores(result):
                self.explanation = (*self.explanation[:1], naive_note, *self.explanation[1:])

    @cached_property
    def _ranked(self) -> list[FeatureReport]:
        return self._recommendation.ranked

    @property
    def selected(self) -> list[str]:
        """The selected features, most important first."""
        return [report.name for report in self._ranked if report.recommended]

    @property
    def relevant(self) -> list[str]:
        """The all-relevant set, in ranking order."""
        return [report.name for report in self._ranked if report.is_relevant]

    @property
    def relevant_unselected(self) -> list[str]:
        return [report.name for report in self._ranked if report.is_relevant and not report.recommended]

    @cached_property
    def trend_groups(self) -> list[list[FeatureReport]]:
        """The features with a trend, in ranking order. Correlated ones that trend alike share a group."""
        first_names = {name: group[0] for group in self.correlated_groups for name in group}
        groups: dict[object, list[FeatureReport]] = {}
        for report in self._ranked:
            if trend := report.trend:
                shape = trend.direction, trend.is_flat, trend.target_class
                is_comparable = trend.direction in (Direction.UP, Direction.DOWN) or trend.is_flat
                group_name = first_names.get(report.name) if is_comparable else None
                key = (group_name, shape) if group_name and not trend.interacts_with else report.name
                groups.setdefault(key, []).append(report)
        return list(groups.values())

    @property
    def trends(self) -> list[str]:
        """One description for each of `trend_groups`."""
        return [describe_trend_group(group, self._run.source.plan) for group in self.trend_groups]

    @property
    def score_note(self) -> str:
        """Whose score the headline gives and, if it is the procedure's, the score of the list itself."""
        if not (validation := self.validation):
            return ""
        score, note = self._recommendation.list_score, validation.subject_note
        if score is None or not (validation.is_held_out and self.selected):
            return note
        return f"{note} This list, chosen on all rows, scores {format_score(score)}."

    @property
    def has_q_values(self) -> bool:
        return any(report.q_value is not None for report in self._recommendation.columns)

    @property
    def warnings(self) -> list[str]:
        """The reasons why the result may be incomplete: stopped searches and open audit questions."""
        searches = self._run.searches.values()
        warnings = [search.notes[0] for search in searches if search.stop_reason == StopReason.STOPPED]
        headline_keys = self.open_question.finding_keys if self.open_question else ()
        if questions := [item for item in self._run.source.plan.questions if item.key not in headline_keys]:
            count = pluralize(len(questions), "question")
            warnings.append(f"The audit left {count} open, which may change this result.")
        return warnings

    @cached_property
    def methods(self) -> list[MethodSection]:
        return [self._summarize_method(key) for key in self._run.searches]

    @property
    def validations(self) -> list[ValidationSummary]:
        """The columns of the score table: this selection, then each method alone."""
        return list(filter(None, [self.validation, *(method.validation for method in self.methods)]))

    @property
    def score_table(self) -> list[tuple[str, str, list[str]]]:
        """The label and caption of each row, with one text for each of `validations`."""
        texts = [{label: text for label, _, text in validation.cells} for validation in self.validations]
        cells = self.validations[0].cells if texts else []
        return [(label, caption, [column.get(label, "") for column in texts]) for label, caption, _ in cells]

    @cached_property
    def features(self) -> list[FeatureRow]:
        """A row for each feature, in ranking order."""
        return [summarize_feature(report, self._run) for report in self._ranked]

    def get_feature_row(self, index: int) -> FeatureRow:
        """Return the row of the feature at `index` in the table's order."""
        return summarize_feature(self._recommendation.columns[index], self._run)

    @property
    def feature_headings(self) -> dict[str, str]:
        """The heading of each key of `FeatureRow.values` that a table shows."""
        headings = dict(FEATURE_HEADINGS)
        if self.is_manual:
            headings["recommended"] = self.selection_title
        if not self.forced:
            del headings["always_in"]
        return headings

    @property
    def statistic_headings(self) -> dict[str, str]:
        """The headings of the per-feature statistics to display. They hold one selection frequency."""
        first = self._recommendation.columns[0]
        headings = {key: text for key, text in STATISTIC_HEADINGS.items() if key in first.method_statistics}
        if first.frequency is None:
            return headings
        others = {key: text for key, text in headings.items() if not key.endswith("_frequency")}
        return {"frequency": FEATURE_HEADINGS["frequency"]} | others

    def summarize_size_curve(self, max_names: int | None = None) -> SizeCurveSummary | None:
        """Return the size curve and the baselines, with up to `max_names` names in each description."""
        recommendation = self._recommendation
        return SizeCurveSummary(recommendation, max_names) if recommendation.ladder else None

    @property
    def values(self) -> dict[str, Any]:
        """The summary as built-in types, under the keys of `featsel run --json`."""
        recommendation = self._recommendation
        methods = {method.key: method.values for method in self.methods}
        size_curve = self.summarize_size_curve()
        return {
            "selected": recommendation.selected,
            "relevant": recommendation.relevant,
            "outcome": recommendation.outcome,
            "headline": self.headline,
            "explanation": self.explanation,
            "method": recommendation.method,
            "held_out": self.validation and self.validation.values,
            "tolerance": recommendation.choice.tolerance,
            "fdr": recommendation.choice.fdr,
            "list_score": recommendation.list_score,
            **(size_curve.values if size_curve else {"ladder": [], "size_rule": None, "baselines": []}),
            "open_question": self.open_question and asdict(self.open_question),
            "suspected_leaks": self.suspected_leaks,
            "score_without_leaks": recommendation.score_without_leaks,
            **{key: methods.get(key) for key in METHODS},
            "stand_ins": self.correlated_groups,
            "columns": [self.get_feature_row(index).values for index in range(len(recommendation.columns))],
        }

    def _summarize_method(self, key: str) -> MethodSection:
        search, title, validation = self._run.searches[key], METHODS[key].title, None
        if key in self._run.checks:
            result, heading = self._run.checks[key], title
            if result.repeats < max(other.repeats for other in self._run.checks.values()):
                heading = f"{title} (first {len(result.fold_scores)} folds)"
            validation = summarize_validation(result, heading, bool(self.forced))
        values = {
            "selected": search.selected,
            **search.summarize(),
            "stop_reason": search.stop_reason,
            "notes": search.notes,
            "held_out": validation and validation.values,
            "settings": vars(search.settings),
        }
        size_text = _format_subset_size(len(search.columns), len(search.names))
        return MethodSection(key, title, size_text, search.notes, validation, values)


def _format_subset_size(selected_count: int, feature_count: int) -> str:
    return f"{selected_count:,} of {pluralize(feature_count, 'feature')}"


def format_table_name(source: Provenance) -> str:
    sheet = f", sheet “{source.options.sheet}”" if source.options.sheet else ""
    return source.name + sheet + (f", joined with {source.second.name}" if source.second else "")


def describe_source(source: Provenance) -> str:
    """Return one line with the table's name, its row count and the target."""
    text = f"{format_table_name(source)}, {pluralize(source.rows, 'row')}, predicting {source.plan.target}"
    if source.plan.positive is not None and source.plan.task == "classification":
        text += f" = {source.plan.positive}"
    if source.blank_targets:
        text += f" · {pluralize(source.blank_targets, 'row')} with a blank target left out"
    return text
