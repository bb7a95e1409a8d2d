"""A folder of labelled photos, whichever tool exported it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from station.errors import StationError
from station.vision.boxes import Floats
from station.vision.photo import Picture, read_photo

SPLITS = ("train", "val", "test")
# Labelling tools let a box overhang the photo a little. More is a mistake in the units.
MOST_OVERHANG = 0.05


@dataclass(frozen=True)
class Labelled:
    """A picture, and a row of (x1, y1, x2, y2, class) in pixels for each insect in it."""

    picture: Picture
    truth: Floats
    # A teacher's features, on a grid that spans the picture.
    hints: Floats | None = None


@dataclass
class Entry:
    """Its boxes are rows of (x1, y1, x2, y2, class), as shares of the photo."""

    photo: Path
    split: str
    boxes: list[list[float]] = field(default_factory=list)

    def truth(self, width: int, height: int) -> Floats:
        scale = np.array([width, height, width, height, 1], np.float32)
        return np.array(self.boxes, np.float32).reshape(-1, 5) * scale

    def load(self, enough_px: int | None = None) -> Labelled:
        picture = read_photo(self.photo, enough_px).picture
        return Labelled(picture, self.truth(*picture.shape[1::-1]))


@dataclass
class Dataset:
    folder: Path
    classes: list[str] = field(default_factory=list)
    entries: list[Entry] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)

    @property
    def name(self) -> str:
        return self.folder.resolve().name

    def has(self, split: str) -> bool:
        return any(entry.split == split for entry in self.entries)

    def split(self, split: str) -> list[Entry]:
        if not self.has(split):
            raise StationError(f"{self.folder} has no {split} split.")
        return [entry for entry in self.entries if entry.split == split]

    def split_of(self, path: Path, otherwise: str = "train") -> str:
        """From the path's last word such as `valid`, `train2017` or `obj_Test_data`."""
        words = re.findall(r"[a-z]+", str(path.relative_to(self.folder)).lower())
        spellings = {"train": "training", "val": "valid validation", "test": "testing"}
        named = [s for word in words for s in SPLITS if word in (s, *spellings[s].split())]
        return named[-1] if named else otherwise

    def add_box(self, entry: Entry, where: str, corners: Sequence[float], label: int) -> None:
        """Keeps the box, or notes what is wrong with it."""
        x1, y1, x2, y2 = clipped = [min(1.0, max(0.0, share)) for share in corners]
        if not 0 <= label < len(self.classes):
            self.problems.append(f"{where}: class {label} is not among the {len(self.classes)}.")
        elif not all(-MOST_OVERHANG <= share <= 1 + MOST_OVERHANG for share in corners):
            self.problems.append(f"{where}: the box reaches outside the photo.")
        elif x1 >= x2 or y1 >= y2:
            self.problems.append(f"{where}: the box has no area.")
        elif [*clipped, label] not in entry.boxes:
            entry.boxes.append([*clipped, label])

    def class_number(self, name: str) -> int:
        """Adds the class if it is new."""
        if name not in self.classes:
            self.classes.append(name)
        return self.classes.index(name)


def with_val(datasets: list[Dataset]) -> list[Dataset]:
    if validated := [dataset for dataset in datasets if dataset.has("val")]:
        return validated
    raise StationError("This needs photos to check on: put some in a folder named val.")
