"""`station model`."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import rich
import typer
from typer import Argument, Option

from station.errors import StationError
from station.reading import read_toml
from station.vision.bundle import Card, bundle_folder, load_bundle
from station.vision.detector import Detector

from . import release, runs
from . import teach as teaching
from .ablate import ablation, combinations
from .check import class_counts, photo_problems
from .comparison import describe
from .dataset import Dataset, with_val
from .design import parse_design
from .evaluate import accuracy_of, try_model
from .formats import read_dataset, sound_dataset
from .label import label_folders
from .mixture import load_mixture
from .recipe import PRESETS, USUAL_PRESET, Recipe
from .report import html_report
from .weights import load_weights, shipped_weights

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

CloseUps = Annotated[list[Path], Argument(help="Data sets whose photos fit one view.")]
Crowds = Annotated[
    list[Path] | None, Option(help="A data set of large photos with many small insects.")
]
Model = Annotated[str, Option(help="A shipped model, or a bundle's folder or ZIP.")]
Runs = Annotated[Path, Option(help="The run's folder. The same command again resumes it.")]
Preset = Annotated[str | None, Option(help=f"Network and recipe: {', '.join(PRESETS)}.")]
Pixels = Annotated[int | None, Option("--px", min=64, max=864, help="Side of a view, by 32s.")]
Network = Annotated[str | None, Option(help="In place of the preset's, such as yolo11n+R+M.")]
Epochs = Annotated[float | None, Option(min=0.001)]
Batch = Annotated[int | None, Option(min=2)]
Teacher = Annotated[bool | None, Option("--teacher/--no-teacher", help="Learn from DINOv2 too.")]
Seed = Annotated[int, Option(min=0)]


def _recipe(preset: str, network: str | None, px: int | None, **options: float | None) -> Recipe:
    if px and px % 32:
        raise StationError(f"--px {px} is not a multiple of 32.")
    if preset not in PRESETS:
        raise StationError(f"No preset {preset!r}. There are {', '.join(PRESETS)}.")
    design = parse_design(network) if network else None
    given = options | {"design": design, "input_px": px, "crop_px": px}
    changes: dict[str, Any] = {key: value for key, value in given.items() if value is not None}
    return replace(PRESETS[preset], **changes)


def _datasets(folders: list[Path] | None) -> list[Dataset]:
    return [sound_dataset(folder) for folder in folders or []]


@app.command()
def check(folder: Annotated[Path, Argument(help="A YOLO, COCO or VOC data set.")]) -> None:
    """Count a data set's classes, and list bad boxes and photos that recur across splits."""
    dataset = read_dataset(folder)
    rich.print(class_counts(dataset))
    problems = dataset.problems + photo_problems(dataset)
    print(*problems, f"Problems: {len(problems)}", sep="\n")
    raise typer.Exit(1 if problems else 0)


@app.command()
def label(
    sorted_photos: Annotated[Path, Argument(help="Holds a folder of photos for each species.")],
    out: Annotated[Path, Option(help="The new YOLO data set.")],
    model: Model = "pests",
) -> None:
    """Box the one insect in each photo of a known species. The result is model-labelled."""
    done, photos = label_folders(Detector(load_bundle(model)), sorted_photos, out)
    print(f"{done} of {photos} photos are model-labelled in {out}. The rest were in doubt.")


@app.command()
def train(
    close_ups: CloseUps,
    out: Runs,
    crowds: Crowds = None,
    preset: Preset = None,
    network: Network = None,
    px: Pixels = None,
    start: Annotated[
        str | None,
        Option(
            "--from", help="imagenet (the default with M), scratch, a shipped model or weights."
        ),
    ] = None,
    epochs: Epochs = None,
    frozen_epochs: Annotated[float | None, Option(min=0, help="With the backbone frozen.")] = None,
    batch: Batch = None,
    teacher: Teacher = None,
    seed: Seed = 0,
) -> None:
    """Train a detector on the train splits, on CUDA where there is one."""
    options = {"epochs": epochs, "frozen_epochs": frozen_epochs, "batch": batch}
    if start not in (None, "imagenet", "scratch"):
        source = load_weights(start)
        preset, network = preset or USUAL_PRESET[source.subject], network or str(source.design)
    recipe = _recipe(preset or "pests", network, px, **options, teacher=teacher, seed=seed)
    near, far = _datasets(close_ups), _datasets(crowds)
    print(runs.run(recipe, start, load_mixture(near, far, recipe), near + far, out))


@app.command()
def export(
    weights: Annotated[str, Argument(help="A run's weights.safetensors.")],
    close_ups: CloseUps,
    out: Annotated[Path, Option(help="The bundle's folder, which gives the model its name.")],
    crowds: Crowds = None,
    card: Annotated[Path | None, Option(help="TOML with the model's sources and terms.")] = None,
    margin: Annotated[float, Option(min=0, help="The most mAP50 that int8 may cost.")] = 0.015,
) -> None:
    """Make an int8 bundle: calibrated on the train splits, checked on the val splits."""
    network, described = load_weights(weights), read_toml(card, Card)[0] if card else Card()
    near, far = _datasets(close_ups), _datasets(crowds)
    views = _recipe(USUAL_PRESET[network.subject], None, network.input_px, teacher=False)
    bundle = release.make_bundle(network, load_mixture(near, far, views), near + far, margin)
    bundle.amended(name=out.resolve().name, **dict(described)).save(out)
    print(f"Try it: station detect PHOTO --model {out}")


@app.command()
def teach(
    reviewed: Annotated[Path, Argument(help="Reviewed photos: a data set's ZIP or folder.")],
    out: Annotated[Path, Option(help="The new bundle's ZIP, which gives the model its name.")],
    start: Annotated[
        str, Option("--from", help="The current model: pests, or a taught one's ZIP or folder.")
    ] = "pests",
    steps: Annotated[int, Option(min=10, max=10_000, help="Fewer is quicker.")] = teaching.STEPS,
    seed: Seed = 0,
) -> None:
    """Teach a model new species and corrections, on a CPU, and compare it with what it was."""
    comparison = teaching.teach(reviewed, start, out, steps, seed)
    print(*describe(comparison), f"Try it: station detect PHOTO --model {out}", sep="\n")


@app.command()
def evaluate(
    datasets: Annotated[list[Path], Argument(help="YOLO, COCO or VOC data sets.")],
    model: Model = "pests",
    split: str = "val",
    report: Annotated[Path | None, Option(dir_okay=False, help="Write an HTML report.")] = None,
    weights: Annotated[str | None, Option(help="The model's float weights, for Grad-CAM.")] = None,
    record: Annotated[bool, Option("--record", help="Write the figures to the manifest.")] = False,
) -> None:
    """Score a bundle through the station's own pipeline."""
    bundle = load_bundle(model)
    if record and bundle_folder(model).is_file():
        raise StationError(f"--record cannot write into {model}. Unpack it into a folder first.")
    detector = Detector(bundle)
    floats = weights or shipped_weights().get(model)
    network = load_weights(floats) if floats and report else None
    trials = {f"{d.name} {split}": try_model(detector, d, split) for d in _datasets(datasets)}
    accuracy = {name: accuracy_of(tried) for name, tried in trials.items()}
    for name, result in accuracy.items():
        print(f"{name}: mAP50 {result.map50:.3f}, count error {result.count_error:.1%}")
        for species, ap50 in result.ap50.items():
            print(f"  {species:<14} AP50 {ap50:.3f} on {result.boxes[species]} boxes")
    if report:
        report.parent.mkdir(parents=True, exist_ok=True)
        report.write_text(html_report(bundle.manifest, trials, network), "utf-8")
    if record:
        bundle.amended(accuracy=bundle.manifest.accuracy | accuracy).save(bundle_folder(model))


@app.command()
def ablate(
    close_ups: CloseUps,
    out: Runs,
    crowds: Crowds = None,
    preset: Preset = None,
    network: Network = None,
    px: Pixels = None,
    repeats: Annotated[int, Option(min=2)] = 3,
    ends_only: Annotated[bool, Option("--ends-only", help="No switch against all three.")] = False,
    scratch: Annotated[bool, Option("--scratch", help="No ImageNet weights for M.")] = False,
    epochs: Epochs = None,
    batch: Batch = None,
    teacher: Teacher = None,
    seed: Seed = 0,
) -> None:
    """Train each combination of a network's three switches, and compare their mAP50 on val."""
    recipe = _recipe(preset or "pests", network, px, epochs=epochs, batch=batch, teacher=teacher)
    near, far = _datasets(close_ups), _datasets(crowds)
    validated, mixture = with_val(near + far), load_mixture(near, far, recipe)
    designs, seeds = combinations(recipe.design, ends_only=ends_only), range(seed, seed + repeats)
    rich.print(ablation(designs, seeds, recipe, mixture, validated, out, scratch=scratch))
