"""`station detect`."""

import itertools
import json
import os
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from station.errors import StationError
from station.vision.detection import Finding, tally

LEAST_DRAWN_PX = 3000
ModelName = Annotated[str, Option(help="A shipped model, or a bundle's folder or ZIP.")]


def photos_at(given: Path) -> list[Path]:
    from station.vision.photo import photos_in

    return photos_in(given) if given.is_dir() else [given]


def _summary(finding: Finding) -> str:
    counts = tally(finding.detections)
    return ", ".join(f"{count} {label}" for label, count in counts.items()) or "no insects"


def _drawing_names(photo: Path) -> Iterator[str]:
    yield f"{photo.stem}.jpg"
    yield from (f"{photo.stem}-{n}.jpg" for n in itertools.count(2))


def detect(
    photos: Annotated[list[Path], Argument(metavar="PHOTO-OR-FOLDER...", readable=False)],
    model: ModelName = "pests",
    min_score: Annotated[
        float | None,
        Option(min=0, max=1, help="For evaluation: every box above it, under its likeliest class."),
    ] = None,
    threads: Annotated[int, Option(min=1, max=64)] = min(4, os.cpu_count() or 1),
    as_json: Annotated[bool, Option("--json", help="One line of JSON for each photo.")] = False,
    draw: Annotated[
        Path | None, Option(file_okay=False, help="Save the photos there, with their boxes.")
    ] = None,
) -> None:
    """Find and name the insects in photos of any size."""
    from station.vision.bundle import load_bundle
    from station.vision.detector import Detector
    from station.vision.draw import annotated
    from station.vision.photo import jpeg_bytes, read_photo

    detector = Detector(load_bundle(model), threads)
    problems = 0

    def complain(error: StationError) -> None:
        nonlocal problems
        problems += 1
        print(error, file=sys.stderr)

    paths: list[Path] = []
    for given in photos:
        try:
            paths += photos_at(given)
        except OSError as error:
            complain(StationError(f"{given}: cannot be read: {error.strerror}."))
        except StationError as error:
            complain(error)
    # A drawing never replaces a photo that was given, or another drawing of this run.
    taken = {path.resolve() for path in paths} if draw else set()

    for path in paths:
        try:
            started = time.perf_counter()
            finding = detector.detect(detector.read(path), min_score)
            ms = round(1000 * (time.perf_counter() - started), 1)
        except StationError as error:
            complain(error)
            continue
        if as_json:
            facts = {"photo": str(path), "width": finding.width, "height": finding.height}
            detections = [vars(detection) for detection in finding.detections]
            line = facts | {"model": detector.manifest.name, "ms": ms, "detections": detections}
            print(json.dumps(line), flush=True)
        else:
            print(f"{typer.format_filename(path)}: {_summary(finding)} ({ms:.0f} ms)", flush=True)
        if draw:
            draw.mkdir(parents=True, exist_ok=True)
            choices = ((draw / name).resolve() for name in _drawing_names(path))
            drawing = next(choice for choice in choices if choice not in taken)
            taken.add(drawing)
            canvas = read_photo(path, LEAST_DRAWN_PX)
            drawing.write_bytes(jpeg_bytes(annotated(canvas, finding.detections)))
    raise typer.Exit(1 if problems else 0)
