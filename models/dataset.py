"""Reads labelled photos: YOLO folders with a data.yaml."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import yaml

from station.errors import StationError
from station.vision.boxes import Floats
from station.vision.photo import Picture, photos_in, read_photo


@dataclass(frozen=True)
class Labelled:
    """A picture, and a row of (x1, y1, x2, y2, class) in pixels for each insect in it."""

    picture: Picture
    truth: Floats
    # A teacher's features, on a grid that spans the picture.
    hints: Floats | None = None


def class_names(dataset: Path) -> list[str]:
    description = dataset / "data.yaml"
    if not description.is_file():
        raise StationError(f"{dataset} is not a YOLO data set: it has no data.yaml.")
    names = yaml.safe_load(description.read_bytes())["names"]
    return [names[n] for n in range(len(names))]


def split_photos(dataset: Path, split: str) -> list[Path]:
    return photos_in(dataset / "images" / split)


def read_truth(photo: Path, width: int, height: int) -> Floats:
    labels = photo.parents[2] / "labels" / photo.parent.name / f"{photo.stem}.txt"
    lines = labels.read_text("utf-8-sig").splitlines() if labels.exists() else []
    rows = []
    for number, line in enumerate(lines, start=1):
        if not line.strip():
            continue
        try:
            label, x, y, w, h = map(float, line.split())
        except ValueError:
            raise StationError(
                f"{labels}, line {number}: expected 'class x y width height', found {line!r}."
            ) from None
        rows.append((x - w / 2, y - h / 2, x + w / 2, y + h / 2, label))
    scale = np.array([width, height, width, height, 1], np.float32)
    return np.array(rows, np.float32).reshape(-1, 5) * scale


def load_split(dataset: Path, split: str) -> list[Labelled]:
    photos = {path: read_photo(path) for path in split_photos(dataset, split)}
    return [
        Labelled(photo.picture, read_truth(path, photo.width, photo.height))
        for path, photo in photos.items()
    ]
