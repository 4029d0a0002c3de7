"""Fit the final model on a run's selected features."""

from pathlib import Path
from typing import Any

import numpy as np

from featsel_core.analysis.planned_table import load_source_table
from featsel_core.analysis.recommending import build_validation_settings
from featsel_core.analysis.run import Run, get_recommendation
from featsel_core.dataset import EncodedDataset
from featsel_core.errors import InputError
from featsel_core.metrics.registry import resolve_metric
from featsel_core.prediction.final_model import CrossValidatedScore
from featsel_core.prediction.fitted_model import FittedModel
from featsel_core.prediction.fitted_model import Predictions as Predictions
from featsel_core.prediction.fitting import fit_final_model, iter_sampling_errors
from featsel_core.prediction.model_file import ModelRecord
from featsel_core.prediction.schema import build_schema
from featsel_core.recommendation.messages import describe_evaluator
from featsel_core.table import build_problem
from featsel_core.workers import Workers


def fit_model(
    run: Run, table: Any, *, dataset: EncodedDataset | None = None, workers: Workers | None = None
) -> FittedModel:
    """Fit the final model on a run's selected features and its whole table.

    Parameters
    ----------
    run : Run
    table : path, Table or data frame
        The one that the run was made from.

    Returns
    -------
    FittedModel
        `predict` scores new rows, and `save` writes a file that `load_model` opens.

    Raises
    ------
    InputError
        If the run selected no feature, or was made from another table.

    Examples
    --------
    >>> from featsel_core import select_columns
    >>> from featsel_core.table import load_example
    >>> wines = load_example("wine").frame
    >>> run = select_columns(wines, "cultivar", genetic=None, check=False, progress=False)
    >>> list(fit_model(run, wines).features) == run.selected
    True
    """
    recommendation, plan = get_recommendation(run), run.source.plan
    if not recommendation.selected:
        raise InputError("No feature is selected, so there is no model to predict with. Choose some first.")
    table = load_source_table(run.source, table)
    dataset = dataset or build_problem(table, plan)
    selected = dataset.take_columns(np.flatnonzero(np.isin(dataset.names, recommendation.selected)))
    settings, validation = build_validation_settings(run.methods, plan), recommendation.check
    metric = validation.metric if validation else resolve_metric(settings.scoring, dataset.target)
    threshold = validation.labels.threshold if validation and validation.labels else None
    schema = build_schema(table, plan, dataset, selected.names)
    is_categorical = np.array([feature.levels is not None for feature in schema.features])
    predictor, out_of_fold = fit_final_model(
        selected, is_categorical, settings, metric, threshold, workers or Workers()
    )
    cv_score = None
    if validation:
        cv_score = CrossValidatedScore(
            score=validation.held_out.score,
            low=validation.held_out.low,
            high=validation.held_out.high,
            evaluator=None if validation.model == "blend" else describe_evaluator(validation),
            sampling_errors=tuple(
                iter_sampling_errors(predictor, metric, out_of_fold, settings.seed) if out_of_fold else ()
            ),
        )
    return FittedModel(
        ModelRecord(Path(run.source.name).name, schema, metric.key, cv_score, predictor), metric
    )


def predict(
    run: Run,
    table: Any,
    new: Any,
    *,
    dataset: EncodedDataset | None = None,
    workers: Workers | None = None,
    **options: Any,
) -> Predictions:
    """Fit the final model on a run's whole table, and predict each row of a new table.

    Parameters
    ----------
    run : Run
    table : path, Table or data frame
        The one that the run was made from.
    new : path, bytes, Table or data frame
        It needs only the chosen columns, in any order. A file is read as the first one was.
    **options
        The fields of `ReadOptions` for the new file, such as `sheet`.

    Returns
    -------
    Predictions

    Raises
    ------
    InputError
        If the run chose no column, or the new table lacks one.

    Examples
    --------
    >>> from featsel_core import select_columns
    >>> from featsel_core.table import load_example
    >>> wines = load_example("wine").frame
    >>> known, new = wines[::2], wines[1::2]
    >>> run = select_columns(known, "cultivar", genetic=None, check=False, progress=False)
    >>> predictions = predict(run, known, new)
    >>> predictions.frame.shape, predictions.real.score > 0.9
    ((89, 4), True)
    """
    return fit_model(run, table, dataset=dataset, workers=workers).predict(new, workers=workers, **options)
