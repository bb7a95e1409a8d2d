"""`station model`."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import torch
import typer
from rich.progress import Progress
from typer import Argument, Option

from station.vision.bundle import load_bundle
from station.vision.detector import Detector

from . import label as labelling
from . import train as training
from .mixture import load_mixture
from .network import RmsYolo
from .teacher import with_hints
from .train import Recipe

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

CloseUps = Annotated[list[Path], Argument(help="YOLO data sets whose photos fit one view.")]
Crowds = Annotated[
    list[Path] | None, Option(help="A YOLO data set of large photos with many small insects.")
]
Model = Annotated[str, Option(help="A shipped model, or a bundle's folder.")]


@app.command()
def train(
    close_ups: CloseUps,
    out: Annotated[Path, Option(help="The run's folder. The same command again resumes it.")],
    crowds: Crowds = None,
    steps: Annotated[int, Option(min=1)] = Recipe.steps,
    batch: Annotated[int, Option(min=2)] = Recipe.batch,
    teacher: Annotated[bool, Option(help="Learn from DINOv2 as well.")] = Recipe.teacher,
    seed: Annotated[int, Option(min=0)] = Recipe.seed,
) -> None:
    """Train RMS-YOLOv11 from ImageNet weights, on the train splits."""
    recipe = Recipe(steps=steps, batch=batch, teacher=teacher, seed=seed)
    mixture = load_mixture(close_ups, crowds or [])
    if teacher:
        mixture = replace(mixture, close_ups=with_hints(mixture.close_ups))
    torch.manual_seed(seed)
    network = RmsYolo(len(mixture.classes))
    network.backbone.load_imagenet()

    with Progress() as progress:
        bar = progress.add_task("Training", total=steps)

        def report(step: int, losses: dict[str, float]) -> None:
            progress.update(bar, completed=step)
            if step % training.CHECKPOINT_STEPS == 0:
                print(f"step {step}", *(f"{k} {v:.2f}" for k, v in losses.items()), flush=True)

        print(training.train(network, mixture, recipe, out, report))


@app.command()
def label(
    sorted_photos: Annotated[Path, Argument(help="Holds a folder of photos for each class.")],
    out: Annotated[Path, Option(help="The new YOLO data set.")],
    model: Model = "pests",
) -> None:
    """Box the one insect in each photo of a known species. The result is model-labelled."""
    done, photos = labelling.label_folders(Detector(load_bundle(model)), sorted_photos, out)
    print(f"{done} of {photos} photos are model-labelled in {out}. The rest were in doubt.")
