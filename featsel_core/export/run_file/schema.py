"""The run file schema, version 3. It is separate from the records, so that they cannot change it.

Each field has the name of its record's field. After a rename, keep the key with `msgspec.field(name=...)`.
A new field needs a default. Any other change needs a new version and a migration.
"""

from collections.abc import Callable
from typing import Annotated, Any, ClassVar, Literal

import msgspec
import numpy as np
from msgspec import field

from featsel_core.analysis import run
from featsel_core.boruta import records as boruta
from featsel_core.boruta import settings as boruta_settings
from featsel_core.dataset.target import Target
from featsel_core.genetic import records as genetic
from featsel_core.genetic import settings as genetic_settings
from featsel_core.metrics import registry
from featsel_core.recommendation import records as recommendation
from featsel_core.selection.search import StopReason
from featsel_core.storage.packed import Bitset, FloatArray, IntArray, Packed, Score, Unpacker
from featsel_core.table import options, table
from featsel_core.table.plan import records as plan
from featsel_core.validation import records as validation

Count = Annotated[int, msgspec.Meta(ge=0, le=2**53)]
Names = tuple[str, ...]
BaselineKey = Literal["rfe", "lasso", "mrmr", "univariate"]
Task = Literal["classification", "regression", "survival"]
Role = Literal["candidate", "always in", "left out", "target", "group", "time", "weight", "event"]
Kind = Literal["number", "category"]


class StoredRecord(msgspec.Struct, forbid_unknown_fields=True, kw_only=True):
    """The base of the schema's structs. `record` builds the in-memory object from the same fields."""

    record: ClassVar[Callable[..., Any]]


def _restore_metric(key: str, task: Any) -> registry.Metric:
    return registry.resolve_metric(key, Target(task, np.empty(0), (0, 1) if task == "classification" else ()))


class Metric(StoredRecord):
    record = staticmethod(_restore_metric)
    key: str
    task: Task


class ReadOptions(StoredRecord):
    record = options.ReadOptions
    encoding: str | None
    separator: str | None
    decimal: str | None
    header_row: Count | None
    footer_rows: Count | None
    sheet: str | None
    day_first: bool | None
    transpose: bool
    header_rows: Count | None = None
    keep_rows: tuple[Count, ...] | None = None
    drop_rows: tuple[Count, ...] | None = None
    as_text: Names | None = None
    first_year: Count | None = None
    blank_infinite: bool | None = None
    stray_quotes: bool | None = None


class SecondFile(StoredRecord):
    record = table.SecondFile
    name: str
    digest: str
    options: ReadOptions
    key: tuple[str, str]


class Finding(StoredRecord):
    record = plan.Finding
    kind: plan.FindingKind
    columns: Names
    reason: str
    action: str
    question: bool
    role: Role | None
    as_kind: Kind | None
    code: Score | None
    applied: bool
    reread: dict[str, str | int | bool] = field(default_factory=dict)
    is_certain: bool = True
    is_answered: bool = False


class Plan(StoredRecord):
    record = plan.Plan
    target: str
    task: Task
    metric: str
    positive: str | int | float | bool | None
    roles: dict[str, Role]
    kinds: dict[str, Kind]
    missing_codes: dict[str, tuple[Score, ...]]
    findings: tuple[Finding, ...]
    related_rows: Literal["auto"] | None = "auto"
    together: tuple[Names, ...] = ()
    costs: dict[str, Score] = field(default_factory=dict)
    budget: Score | None = None
    calendar: dict[str, tuple[str, plan.CalendarPart]] = field(default_factory=dict)


class Provenance(StoredRecord):
    record = run.Provenance
    name: str
    digest: str
    options: ReadOptions
    plan: Plan
    rows: Count
    blank_targets: Count
    second: SecondFile | None = None


class Search(StoredRecord):
    names: Names
    forced: tuple[Count, ...] = field(name="always")
    stop_reason: StopReason
    row_count: Count = field(name="rows")
    used_row_count: Count = field(name="rows_used")
    seconds: Score


class GeneticSettings(StoredRecord):
    record = genetic_settings.GeneticSettings
    n: int
    k: int
    p: int | float
    q: int | float
    generations: int
    strategy: str
    model: str
    scoring: str | None
    cv: int
    max_features: int | None
    start: tuple[str | int, ...] | None
    patience: int | str | None
    class_weight: str | None
    max_rows: int | str | None
    seed: int
    min_features: int | None = None
    init: str = "random"
    selection: str | None = None
    crossover: str | None = None


class Child(StoredRecord, array_like=True):
    record = genetic.Child
    subset: Bitset
    parents: tuple[Count, Count]
    from_second: Bitset
    cut: Count | None
    mutated: bool
    flipped: Bitset
    adjusted: Bitset
    retries: Count = 0


class Generation(StoredRecord):
    record = genetic.Generation
    number: Count
    population: tuple[Bitset, ...]
    scores: tuple[Score, ...]
    fitness: tuple[Score, ...]
    survivors: tuple[Count, ...]
    selection_probabilities: tuple[Score, ...] = field(name="wheel")
    children: tuple[Child, ...]
    best_so_far: Score
    chosen: Bitset
    chosen_score: Score
    subsets_scored: Count


class GeneticSearch(Search):
    record = genetic.GeneticResult
    settings: GeneticSettings
    history: tuple[Generation, ...]
    metric: Metric
    model: str
    column_penalties: FloatArray
    all_columns_score: Score
    failures: Count
    pool: tuple[Count, ...]
    feature_order: tuple[Count, ...] = ()
    is_cross_validated: bool = True


class BorutaSettings(StoredRecord):
    record = boruta_settings.BorutaSettings
    trials: int
    alpha: float
    cut_points: tuple[int, int] | None
    shadow_pool: str
    model: str
    importance: None
    n_trees: int | str
    max_depth: int | str | None
    tree_rows: int | str | None
    thresholds: str
    include_maybe: bool
    seed: int
    min_features: int | None = None


class Trial(StoredRecord):
    record = boruta.Trial
    number: Count
    columns: IntArray
    importances: FloatArray
    shadow_sources: IntArray
    shadow_importances: FloatArray
    shadow_seed: Count


class BorutaSearch(Search):
    record = boruta.BorutaResult
    settings: BorutaSettings
    history: tuple[Trial, ...]
    screened_features: tuple[Count, ...] = field(name="nominees", default=())
    is_adjusted: bool = False


def _drop_missing_searches(**searches: Any) -> dict[str, Any]:
    return {key: search for key, search in searches.items() if search is not None}


class Searches(StoredRecord, omit_defaults=True):
    record = staticmethod(_drop_missing_searches)
    genetic: GeneticSearch | None = None
    boruta: BorutaSearch | None = None


class Estimate(StoredRecord):
    record = validation.Estimate
    score: Score
    standard_error: Score = field(name="error")
    low: Score
    high: Score


class LabelScores(StoredRecord):
    record = validation.LabelScores
    f1: Score
    precision: Score
    recall: Score
    threshold: Score | None


class SizeCurvePoint(StoredRecord):
    record = validation.SizeCurvePoint
    limit: Annotated[int, msgspec.Meta(ge=0, le=2**53)] | Annotated[float, msgspec.Meta(ge=0)]
    estimate: Estimate
    explained: Score
    labels: LabelScores | None
    columns: tuple[Count, ...]
    cost: int | float | None
    fold_scores: tuple[Score, ...] = ()
    fold_explained: tuple[Score, ...] = ()
    fold_subsets: tuple[Bitset, ...] = ()
    is_supported: bool = True


class NaiveScores(StoredRecord):
    record = validation.NaiveScores
    last_value: Score
    seasonal: Score | None
    season: Annotated[str, msgspec.Meta(pattern=r"^(\d+ [a-z]+)?$")]
    is_panel: bool


class ValidationResult(StoredRecord):
    record = validation.ValidationResult
    method: str
    names: Names
    metric: Metric
    model: str
    held_out: Estimate
    labels: LabelScores | None
    all_columns_score: Score
    all_columns_explained: Score
    dummy_score: Score
    top_columns_score: Score
    lasso_score: Score
    p_value: Score
    has_signal: bool
    frequency: FloatArray
    stability: Score
    mean_size: Score
    fold_scores: tuple[Score, ...]
    curve: tuple[Score, ...]
    by_size: tuple[SizeCurvePoint, ...]
    folds: Count
    repeats: Count
    is_forward: bool
    grouping: validation.Grouping
    baseline_curves: dict[BaselineKey, tuple[SizeCurvePoint, ...]] = field(default_factory=dict)
    naive_scores: NaiveScores | None = None


class Choice(StoredRecord):
    record = recommendation.Choice
    tolerance: int | float | None
    size: int | None
    columns: Names | None
    fdr: int | float | None = None


class SizeRule(StoredRecord):
    record = recommendation.SizeRule
    metric: Metric
    uses_explained: bool
    scores: tuple[Score, ...]
    threshold: Score
    best_index: Count
    recommended_index: Count | None
    margin: Score
    standard_error: Score
    is_tolerance: bool


class BaselineCurve(StoredRecord):
    record = recommendation.BaselineCurve
    key: BaselineKey
    points: tuple[SizeCurvePoint, ...]
    selected: Names
    advantage: Estimate | None


class Trend(StoredRecord):
    record = recommendation.Trend
    bin_labels: Names = field(name="ranges")
    averages: tuple[float, ...]
    row_counts: tuple[Count, ...] = field(name="rows")
    target_class: str | None = field(name="of_class")
    direction: recommendation.Direction | None
    is_flat: bool
    interacts_with: str | None = field(name="partner")


class FeatureReport(StoredRecord, omit_defaults=True):
    record = recommendation.FeatureReport
    name: str
    recommended: bool
    reason: str
    method_statistics: dict[str, str | bool | int | float] = field(name="facts")
    is_forced: bool = field(name="is_always", default=False)
    is_relevant: bool = False
    redundant_with: str | None = field(name="twin", default=None)
    worth: Estimate | None = None
    dropped_with: Names = field(name="worth_with", default=())
    gain: Estimate | None = None
    trend: Trend | None = None
    group_worth: Estimate | None = None
    frequency: float | None = None
    q_value: float | None = None


class Reading(StoredRecord):
    record = recommendation.Reading
    label: str
    applies_findings: bool
    metric_label: str
    score: Score


class OpenQuestion(StoredRecord):
    record = recommendation.OpenQuestion
    text: str
    finding_keys: Names
    readings: tuple[Reading, Reading]


class Recommendation(StoredRecord):
    record = recommendation.Recommendation
    outcome: recommendation.Outcome
    choice: Choice
    selected: Names
    relevant: Names | None
    method: str
    check: ValidationResult | None
    columns: tuple[FeatureReport, ...]
    ladder: tuple[SizeCurvePoint, ...]
    is_held_out: bool
    redundant_groups: tuple[Names, ...] = field(name="stand_ins")
    suspected_leaks: Names = field(name="suspects")
    score_without_leaks: Score | None = field(name="without_suspects")
    validation_skip_reason: str = field(name="why_unchecked")
    headline: str
    explanation: Names
    size_rule: SizeRule | None = None
    baselines: tuple[BaselineCurve, ...] = ()
    list_score: Score | None = None
    open_question: OpenQuestion | None = None


class Run(StoredRecord):
    record = run.Run
    source: Provenance
    searches: Searches
    checks: dict[str, ValidationResult]
    verdict: Recommendation | None
    q_values: tuple[Score, ...] | None = None
    is_migrated: bool = False


def to_json_values(record: run.Run) -> Any:
    stored = msgspec.convert(record, Run, from_attributes=True, dec_hook=lambda kind, value: kind(value))
    return msgspec.to_builtins(stored, enc_hook=lambda packed: packed.pack())


def from_json_values(values: Any) -> run.Run:
    return _restore_value(msgspec.convert(values, Run, dec_hook=Unpacker()))


def _restore_value(value: Any) -> Any:
    if isinstance(value, Packed):
        return value.value
    if isinstance(value, StoredRecord):
        return type(value).record(**_restore_value(msgspec.structs.asdict(value)))
    if isinstance(value, dict):
        return {key: _restore_value(item) for key, item in value.items()}
    return tuple(map(_restore_value, value)) if isinstance(value, tuple) else value
