"""What is in a data set, and what would spoil training or flatter a score."""

from collections import Counter

import cv2
import numpy as np
from rich.table import Table
from rich.text import Text

from station.errors import StationError
from station.vision.photo import read_photo

from .dataset import SPLITS, Dataset, Entry

THUMBNAIL_PX = 48
# Of the thumbnails' fine detail. A resized or recompressed copy keeps it, and two photos of one
# rig, which share only their light and shade, do not.
SAME_PHOTO_CORRELATION = 0.93
ROWS_AT_ONCE = 1024


def class_counts(dataset: Dataset) -> Table:
    splits = [split for split in SPLITS if dataset.has(split)]
    boxes = Counter((entry.split, box[4]) for entry in dataset.entries for box in entry.boxes)
    table = Table("", *splits, box=None)
    table.add_row("photos", *(str(len(dataset.split(split))) for split in splits))
    empty = (sum(not entry.boxes for entry in dataset.split(split)) for split in splits)
    table.add_row("without a box", *map(str, empty))
    for number, name in enumerate(dataset.classes):
        table.add_row(Text(name), *(str(boxes[split, number]) for split in splits))
    return table


def _fingerprint(entry: Entry) -> np.ndarray:
    grey = cv2.cvtColor(read_photo(entry.photo, 4 * THUMBNAIL_PX).picture, cv2.COLOR_BGR2GRAY)
    small = cv2.resize(grey.astype(np.float32), (THUMBNAIL_PX,) * 2, interpolation=cv2.INTER_AREA)
    detail = (small - cv2.blur(small, (3, 3))).ravel()
    return np.asarray(detail / (np.linalg.norm(detail) + 1e-3))


def photo_problems(dataset: Dataset) -> list[str]:
    """Photos that cannot be read, and those that recur in another split."""
    problems, entries, prints = [], [], []
    for entry in dataset.entries:
        try:
            prints.append(_fingerprint(entry))
            entries.append(entry)
        except StationError as error:
            problems.append(str(error))
    matrix, splits = np.array(prints), np.array([entry.split for entry in entries])
    for start in range(0, len(entries), ROWS_AT_ONCE):
        rows = slice(start, start + ROWS_AT_ONCE)
        alike = (matrix[rows] @ matrix.T > SAME_PHOTO_CORRELATION) & (splits[rows, None] < splits)
        for row, column in np.argwhere(alike):
            a, b = entries[start + row], entries[column]
            problems.append(f"{a.photo} ({a.split}) is the same photo as {b.photo} ({b.split}).")
    return problems
