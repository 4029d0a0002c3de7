"""`featsel predict`: score a file with a saved model. It imports neither the analysis nor scikit-learn."""

from dataclasses import fields
from pathlib import Path

from featsel_core import export
from featsel_core.cli.options import InputOptions, OutputOptions
from featsel_core.cli.outputs import validate_output_paths, write_outputs
from featsel_core.cli.terminal import print_heading, print_json, print_text
from featsel_core.prediction.fitted_model import Predictions, load_model
from featsel_core.reporting.prediction_json import serialize_predictions


def predict_file(
    model_path: Path, file: Path, outputs: OutputOptions, reading: InputOptions, as_json: bool
) -> None:
    inputs = {reading.join: "the second file", model_path: "the model", file: "the file to predict"}
    validate_output_paths(outputs, inputs)
    # An option that was not given must not override the convention stored in the model.
    given = {
        field.name: value
        for field in fields(reading)
        if (value := getattr(reading, field.name)) is not field.default
    }
    predictions = load_model(model_path).predict(file, **given)
    try:
        if as_json:
            print_json(serialize_predictions(predictions))
        else:
            print_predictions(predictions, is_saved=outputs.predictions is not None)
    finally:
        # Write the file even if stdout is a closed pipe.
        write_outputs(outputs, lambda _, format: export.predictions_table(predictions, format))


def print_predictions(predictions: Predictions, is_saved: bool) -> None:
    print_heading(f"New file: {predictions.table.name}")
    print_text(predictions.table.notes[0], "dim", 2)
    for sentence in predictions.summary:
        print_text(sentence, indent=2)
    for sentence in predictions.cautions:
        print_text(sentence, "yellow", 2)
    if not is_saved:
        print_text("To save each row's prediction, add --predictions OUT.csv", "dim", 2)
