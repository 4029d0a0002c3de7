"""The table of each method's parameters, which validation, the command line, the forms and links all read.

The defaults are those of the settings classes. This module imports no numerical library, for `--help`.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from numbers import Real
from typing import Any

from featsel_core.errors import InputError
from featsel_core.parameters import MAX_SEED, validate_choice, validate_integer, validate_probability

MAX_FEATURES = 10**6


@dataclass(frozen=True)
class Hyperparameter:
    """One field of a method's settings.

    Attributes
    ----------
    label, help : the page's label, and the description on the page and in `--help`
    flag : the option of `featsel run`, or None if the method has none of its own
    kind : the type of an ordinary value
    bounds : the inclusive range of an integer, or of a probability
    choices : the description of each valid string
    special : the values that are valid besides, "auto" and None
    in_link : whether a link can set it
    """

    name: str
    label: str
    help: str
    flag: str | None
    kind: Any = int
    bounds: tuple[int, int] | None = None
    choices: Mapping[str, str] = field(default_factory=dict)
    special: tuple[str | None, ...] = ()
    in_link: bool = True

    def validate(self, value: Any) -> None:
        if isinstance(value, str | None) and value in self.special:
            return
        if self.choices:
            validate_choice(self.name, value, self.choices)
        elif self.bounds and self.kind is float:
            validate_probability(self.name, value)
        elif self.bounds:
            validate_integer(self.name, value, *self.bounds)
        elif self.kind is float and not isinstance(value, Real):
            raise InputError(f"{self.name} must be a number, got {value!r}.", self.name)


def _index_by_name(*parameters: Hyperparameter) -> dict[str, Hyperparameter]:
    return {parameter.name: parameter for parameter in parameters}


SEED = Hyperparameter("seed", "Seed", "The same seed always gives the same run.", None, bounds=(0, MAX_SEED))
GENETIC_PARAMETERS = _index_by_name(
    SEED,
    Hyperparameter("n", "Population size n", "Feature subsets in each generation.", "--n", bounds=(3, 1_000)),
    Hyperparameter("k", "Parents k", "Subsets that survive and become parents.", "--k", bounds=(2, 1_000)),
    Hyperparameter(
        "p",
        "Bit-flip probability p",
        "The probability that each bit of a mutated child flips.",
        "--p",
        float,
        (0, 1),
    ),
    Hyperparameter(
        "q", "Mutation probability q", "The probability that a child is mutated.", "--q", float, (0, 1)
    ),
    Hyperparameter(
        "generations",
        "Generations",
        "The number of generations to run.",
        "--generations",
        bounds=(1, 10_000),
    ),
    Hyperparameter(
        "strategy",
        "Strategy",
        "A preset of the operators and the fitness.",
        "--strategy",
        str,
        choices={
            "elitist": "The fittest subsets survive, size is penalized, and a duplicate child is bred again.",
            "classic": "The textbook form: roulette-wheel selection and one-point crossover.",
        },
    ),
    Hyperparameter(
        "init",
        "Initial population",
        "Where the first generation comes from.",
        "--init",
        str,
        choices={"random": "Random subsets.", "ranked": "The top of a feature ranking, at several sizes."},
    ),
    Hyperparameter(
        "selection",
        "Selection",
        "How the parents are chosen, in place of the strategy's own operator.",
        "--selection",
        str,
        choices={
            "truncation": "The k fittest survive.",
            "tournament": "The fitter of two random individuals survives, k times.",
            "roulette": "k are drawn, with probability proportional to fitness.",
        },
        special=(None,),
    ),
    Hyperparameter(
        "crossover",
        "Crossover",
        "How two parents are combined, in place of the strategy's own operator.",
        "--crossover",
        str,
        choices={
            "uniform": "Each bit comes from either parent.",
            "one_point": "The bits before a random cut come from one parent, the rest from the other.",
        },
        special=(None,),
    ),
    Hyperparameter(
        "model", "Model", "The model that scores a subset.", "--genetic-model", str, special=("auto",)
    ),
    Hyperparameter("cv", "Folds", "Cross-validation folds that score a subset.", "--folds", bounds=(2, 50)),
    Hyperparameter(
        "max_features",
        "Maximum features",
        "The largest subset allowed.",
        "--max-features",
        bounds=(1, MAX_FEATURES),
        special=(None,),
    ),
    Hyperparameter(
        "min_features",
        "Minimum features",
        "The smallest subset allowed.",
        "--min-features",
        bounds=(0, MAX_FEATURES),
        special=(None,),
    ),
    Hyperparameter(
        "start",
        "Initial subset",
        "Features of a subset to add to the first generation.",
        "--start",
        list[str],
    ),
    Hyperparameter(
        "patience",
        "Early stopping",
        "Stop after this many generations without improvement.",
        "--patience",
        bounds=(1, 10_000),
        special=("auto", None),
    ),
    Hyperparameter(
        "class_weight",
        "Class weights",
        "How classes are weighted.",
        "--class-weight",
        str,
        choices={"auto": "Balanced if a class is rare.", "balanced": "Every class counts equally."},
        special=(None,),
        in_link=False,
    ),
    Hyperparameter(
        "max_rows",
        "Maximum rows",
        "Subsample a taller table to this many rows.",
        "--max-rows",
        bounds=(100, 10**9),
        special=("auto", None),
        in_link=False,
    ),
)
BORUTA_PARAMETERS = _index_by_name(
    SEED,
    Hyperparameter(
        "trials",
        "Trials",
        "The maximum number of forests, each fitted to the features and their shuffled shadows.",
        "--trials",
        bounds=(1, 2_000),
    ),
    Hyperparameter(
        "alpha",
        "Alpha",
        "The level of the binomial test on hits. Smaller is stricter. It is not an error rate.",
        "--alpha",
        float,
    ),
    Hyperparameter(
        "cut_points",
        "Hit thresholds",
        "Hit counts at which to discard and to keep, instead of alpha.",
        "--cut-points",
        tuple[int, int],
    ),
    Hyperparameter(
        "shadow_pool",
        "Shadow pool",
        "Which shadow features each trial uses.",
        "--shadow-pool",
        str,
        choices={
            "adaptive": "Many shadows until real signal is found, so little noise is kept.",
            "active": "One for each feature not yet discarded. The standard rule, which keeps some noise.",
            "fixed": "One for each feature, and no feature is removed. The textbook form.",
        },
    ),
    Hyperparameter("model", "Model", "The model that supplies the importances.", "--boruta-model", str),
    Hyperparameter(
        "n_trees", "Trees", "Trees in each forest.", "--trees", bounds=(2, 20_000), special=("auto",)
    ),
    Hyperparameter(
        "max_depth",
        "Tree depth",
        "The maximum depth of a tree.",
        "--max-depth",
        bounds=(1, 1_000),
        special=("auto", None),
    ),
    Hyperparameter(
        "tree_rows",
        "Rows per tree",
        "Rows sampled for each tree.",
        "--tree-rows",
        bounds=(10, 10**9),
        special=("auto", None),
        in_link=False,
    ),
    Hyperparameter(
        "thresholds",
        "Split thresholds",
        "Which split thresholds a tree tries.",
        "--thresholds",
        str,
        choices={
            "mixed": "Every threshold in one tree of four, random ones in the others.",
            "exact": "Every threshold.",
        },
        in_link=False,
    ),
    Hyperparameter(
        "include_maybe",
        "Include maybe",
        "Select the undecided features too.",
        "--include-maybe",
        bool,
        in_link=False,
    ),
    Hyperparameter(
        "min_features",
        "Minimum features",
        "The fewest features to select.",
        None,
        bounds=(0, MAX_FEATURES),
        special=(None,),
        in_link=False,
    ),
)
METHOD_PARAMETERS = {"genetic": GENETIC_PARAMETERS, "boruta": BORUTA_PARAMETERS}


def to_python_scalar(value: Any) -> Any:
    """Convert a NumPy scalar to the Python type that JSON can store. Return any other value unchanged."""
    return value.item() if getattr(value, "ndim", None) == 0 else value


def convert_numpy_fields(record: Any, *sequence_names: str) -> None:
    """Convert a frozen dataclass's NumPy scalars, and its lists or arrays in `sequence_names` to tuples."""
    for name, value in vars(record).items():
        if name in sequence_names and (isinstance(value, list | tuple) or getattr(value, "ndim", None) == 1):
            value = tuple(map(to_python_scalar, value))
        object.__setattr__(record, name, to_python_scalar(value))
