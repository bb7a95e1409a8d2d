"""One training run from start to end, with its progress on the screen."""

import copy
from dataclasses import replace
from pathlib import Path

import numpy as np
from rich.progress import Progress

from station.vision.detector import Detector

from . import train as training
from .dataset import Dataset, with_val
from .design import Design, Switch
from .evaluate import evaluate
from .export import float_bundle
from .mixture import Mixture
from .network import Yolo
from .recipe import Recipe


def val_map50(network: Yolo, datasets: list[Dataset]) -> float:
    """In float, through the station's pipeline, averaged over the data sets that have val."""
    detector = Detector(float_bundle(copy.deepcopy(network).cpu()))
    return float(np.mean([evaluate(detector, d, "val").map50 for d in with_val(datasets)]))


def usual_start(design: Design) -> str:
    return "imagenet" if Switch.M in design else "scratch"


def run(
    recipe: Recipe, start: str | None, mixture: Mixture, datasets: list[Dataset], out: Path
) -> Path:
    start = start or usual_start(recipe.design)
    if start == "scratch":  # Nothing is there yet that could be spared.
        recipe = replace(recipe, freeze_early_layers=False, backbone_rate_share=1, frozen_epochs=0)
    if recipe.patience:
        with_val(datasets)
    network = training.starting_network(recipe, mixture.classes, start)
    with Progress() as progress:
        bar = progress.add_task(f"Training {recipe.design}")

        def report(standing: training.Standing, losses: dict[str, float]) -> None:
            progress.update(bar, completed=standing.step, total=standing.steps)
            if standing.step % training.CHECKPOINT_STEPS == 0:
                terms = (f"{name} {loss:.2f}" for name, loss in losses.items())
                print(f"step {standing.step} of {standing.steps}:", *terms, flush=True)

        return training.train(
            network, mixture, recipe, start, out, report, lambda n: val_map50(n, datasets)
        )
