"""`station model`: hands over to the training kit, which alone imports PyTorch."""

import importlib

import typer

from station.errors import StationError

PASS_EVERYTHING = {
    "allow_extra_args": True,
    "ignore_unknown_options": True,
    "help_option_names": [],
}


def model(context: typer.Context) -> None:
    """Train, export and evaluate a detector."""
    try:
        kit = importlib.import_module("station_models.cli")
    except ModuleNotFoundError as error:
        raise StationError(
            f"Training needs {error.name}. Install the train extra: pip install '.[train]'"
        ) from None
    kit.app(context.args, prog_name="station model")
