"""The model registry. A model's library is imported only when the model is created."""

from dataclasses import dataclass, field
from importlib.util import find_spec
from pkgutil import resolve_name
from typing import Any

from featsel_core.errors import InputError


@dataclass(frozen=True)
class ModelSpec:
    """A built-in predictor, a named library estimator, or a user-supplied estimator.

    Attributes
    ----------
    factories : {task: "module:class"}, where "" is the default for any task
    options : keyword arguments for the factory
    is_built_in : the factory creates a `Predictor`, not a scikit-learn compatible estimator
    is_linear : the model is linear, so an irrelevant feature causes little overfitting
    is_blend : its weights are tuned over all of a search's folds at once
    has_importances : Boruta can use it
    max_rows : a search subsamples a dataset with more rows
    package : the optional dependency that it needs
    estimator : the user-supplied estimator
    """

    key: str
    label: str
    description: str
    factories: dict[str, str] = field(default_factory=dict)
    options: dict[str, Any] = field(default_factory=dict)
    is_built_in: bool = False
    is_linear: bool = False
    is_blend: bool = False
    has_importances: bool = False
    max_rows: int = 50_000
    package: str = ""
    estimator: Any = None

    @property
    def is_installed(self) -> bool:
        return not self.package or find_spec(self.package) is not None

    @property
    def is_registered(self) -> bool:
        """Whether it is in `MODELS`. Class weights are set by default only for those models."""
        return self.estimator is None

    def create(self, task: str, *arguments: Any) -> Any:
        if self.estimator is not None:
            return self.estimator
        return resolve_name(self.factories.get(task) or self.factories[""])(*arguments, **self.options)


@dataclass(frozen=True)
class ForestSettings:
    """The hyperparameters of the importance forest, as documented in `BorutaSelector`."""

    n_trees: int | str
    max_depth: int | str | None
    tree_rows: int | str | None
    thresholds: str


def _build_factories(module: str, classifier: str, regressor: str) -> dict[str, str]:
    return {"classification": f"{module}:{classifier}", "": f"{module}:{regressor}"}


MODELS = {
    model.key: model
    for model in (
        ModelSpec(
            "blend",
            "Boosted trees with a linear model",
            "A blend, weighted by out-of-fold error. Captures nonlinear effects and interactions.",
            {"": "featsel_core.models.blend:BlendModel"},
            is_built_in=True,
            is_blend=True,
            max_rows=10_000,
        ),
        ModelSpec(
            "linear",
            "Linear",
            "Logistic or ridge regression on standardised features. Fastest.",
            {"": "featsel_core.models.linear:LinearModel"},
            is_built_in=True,
            is_linear=True,
        ),
        ModelSpec(
            "knn",
            "Nearest neighbours",
            "Predicts from the 5 most similar rows. Captures nonlinear effects.",
            {"": "featsel_core.models.neighbors:NeighborsModel"},
            is_built_in=True,
            max_rows=5_000,
        ),
        ModelSpec(
            "forest",
            "Random forest",
            "Many decision trees. Captures nonlinear effects and interactions.",
            {"": "featsel_core.models.forest:ForestModel"},
            is_built_in=True,
            has_importances=True,
            max_rows=20_000,
        ),
        ModelSpec(
            "sklearn_linear",
            "scikit-learn linear, unscaled",
            "The textbook's model, on unscaled features. Slow, and may not converge.",
            _build_factories("sklearn.linear_model", "LogisticRegression", "Ridge"),
            is_linear=True,
        ),
        ModelSpec(
            "sklearn_forest",
            "scikit-learn forest",
            "The textbook's forest, with impurity importance. Slow.",
            _build_factories("sklearn.ensemble", "RandomForestClassifier", "RandomForestRegressor"),
            has_importances=True,
        ),
        ModelSpec(
            "lightgbm",
            "LightGBM",
            "Boosted trees. Slow.",
            _build_factories("lightgbm", "LGBMClassifier", "LGBMRegressor"),
            {"n_jobs": 1, "verbose": -1, "importance_type": "gain"},
            has_importances=True,
            package="lightgbm",
        ),
        ModelSpec(
            "xgboost",
            "XGBoost",
            "Boosted trees. Slow.",
            _build_factories("xgboost", "XGBClassifier", "XGBRegressor"),
            {"n_jobs": 1, "importance_type": "total_gain"},
            has_importances=True,
            package="xgboost",
        ),
    )
}


# The genetic algorithm's default. It needs a screened pool of features, so it cannot be requested by name.
SURROGATE = ModelSpec(
    "surrogate",
    "Surrogate model",
    "Ridge regression on each feature’s curve and the strongest interactions. Very fast.",
    {"": "featsel_core.models.surrogate:SurrogateModel"},
    is_built_in=True,
    is_linear=True,
    max_rows=10_000,
)


def resolve_model(model: Any) -> ModelSpec:
    """Return the registry entry for a name, or a new `ModelSpec` for a user-supplied estimator."""
    if isinstance(model, ModelSpec):
        return model
    if isinstance(model, str):
        return MODELS[model]
    estimator_class = type(get_final_estimator(model))
    name = estimator_class.__name__
    is_linear = estimator_class.__module__.startswith("sklearn.linear_model") or name.startswith("Linear")
    return ModelSpec(
        name, name, "Your own model.", is_linear=is_linear, has_importances=True, estimator=model
    )


def get_model_label(key: str) -> str:
    """Return the display label for `key`. A user-supplied estimator's key is its class name."""
    model = SURROGATE if key == SURROGATE.key else MODELS.get(key)
    return model.label if model else key


def get_final_estimator(estimator: Any) -> Any:
    """Return the last step of a (nested) pipeline, or `estimator` itself."""
    return get_final_estimator(estimator.steps[-1][1]) if hasattr(estimator, "steps") else estimator


def list_available_models(needs_importances: bool = False) -> tuple[ModelSpec, ...]:
    """Return the installed models, optionally only those that provide feature importances."""
    supported = (model for model in MODELS.values() if model.has_importances or not needs_importances)
    return tuple(model for model in supported if model.is_installed)


def validate_model(model: Any, needs_importances: bool = False, parameter: str = "model") -> None:
    """Raise InputError for `parameter` unless `model` is an estimator or an installed model's name."""
    if not isinstance(model, str):
        if isinstance(model, type) or not hasattr(model, "fit"):
            raise InputError(
                f"{parameter} must be a model name or an estimator instance with fit(), got {model!r}.",
                parameter,
            )
    elif model in MODELS and not MODELS[model].is_installed:
        raise InputError(
            f"{parameter} is {model!r}, which is not installed. Install it with: pip install {model}",
            parameter,
        )
    elif model not in MODELS or (needs_importances and not MODELS[model].has_importances):
        available_keys = [option.key for option in list_available_models(needs_importances)]
        raise InputError(f"{parameter} must be one of {', '.join(available_keys)}, got {model!r}.", parameter)
