"""`station model`."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import torch
import typer
from rich.progress import Progress
from typer import Argument, Option

from station.errors import StationError
from station.vision.bundle import Card, bundle_folder, load_bundle
from station.vision.detector import Detector

from . import label as labelling
from . import release
from . import train as training
from .mixture import load_mixture
from .network import RmsYolo
from .teacher import with_hints
from .train import Recipe
from .weights import load_weights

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


@app.command()
def export(
    weights: Annotated[Path, Argument(help="A run's weights.safetensors.")],
    close_ups: CloseUps,
    out: Annotated[Path, Option(help="The bundle's folder, which gives the model its name.")],
    crowds: Crowds = None,
    card: Annotated[Path | None, Option(help="TOML with the model's sources and terms.")] = None,
    margin: Annotated[float, Option(min=0, help="The most mAP50 that int8 may cost.")] = 0.015,
) -> None:
    """Make an int8 bundle: calibrated on the train splits, checked on the val splits."""
    network, classes = load_weights(weights)
    described = release.read_card(card) if card else Card()
    mixture = load_mixture(close_ups, crowds or [])
    if mixture.classes != classes:
        raise StationError(f"{weights} has other classes than {close_ups[0]}.")
    datasets = close_ups + (crowds or [])
    release.make_bundle(network, mixture, datasets, out.resolve().name, described, margin).save(out)
    print(f"Try it: station detect PHOTO --model {out}")


@app.command()
def evaluate(
    datasets: Annotated[list[Path], Argument(help="YOLO data sets.")],
    model: Model = "pests",
    split: str = "val",
    record: Annotated[bool, Option("--record", help="Write the figures to the manifest.")] = False,
) -> None:
    """Score a bundle through the station's own pipeline."""
    bundle = load_bundle(model)
    accuracy = release.measure(bundle, datasets, split)
    for name, result in accuracy.items():
        print(f"{name}: mAP50 {result.map50:.3f}, count error {result.count_error:.1%}")
        for label, ap50 in result.ap50.items():
            print(f"  {label:<14} AP50 {ap50:.3f} on {result.boxes[label]} boxes")
    if record:
        bundle.with_accuracy(accuracy).save(bundle_folder(model))
