"""Photos and their boxes in YOLO's layout."""

import json
from collections.abc import Iterable, Sequence
from datetime import date
from zipfile import ZipFile

from station.insight.nights import night_of
from station.records import CaptureRecord

from .photos import PhotoOf, add_photo, file_stem, insects_in

# Whole nights are held out, because the photos of one night may show the same insects.
VAL_EVERY_NIGHTS = 5


def write_yolo(
    archive: ZipFile,
    captures: Iterable[CaptureRecord],
    photo_of: PhotoOf,
    classes: Sequence[str] = (),
    *,
    only_reviewed: bool = False,
) -> None:
    """`classes` keep their numbers, and other labels follow."""
    numbers = {label: n for n, label in enumerate(dict.fromkeys(classes))}
    nights: list[date] = []
    photos = model_labelled = simulated = 0
    for capture in captures:
        if capture.detections is None or (only_reviewed and not capture.is_reviewed):
            continue
        night = night_of(capture.time)
        place = nights.index(night) if night in nights else len(nights)
        # From the second on, so that two nights already fill both.
        split = "val" if place % VAL_EVERY_NIGHTS == 1 else "train"
        if not add_photo(archive, f"images/{split}", capture, photo_of):
            continue
        if night not in nights:
            nights.append(night)
        lines = []
        for insect in insects_in(capture):
            number, (x, y, width, height) = (
                numbers.setdefault(insect.label, len(numbers)),
                insect.box,
            )
            lines.append(
                f"{number} {x + width / 2:.6f} {y + height / 2:.6f} {width:f} {height:f}\n"
            )
        archive.writestr(f"labels/{split}/{file_stem(capture)}.txt", "".join(lines))
        photos += 1
        model_labelled += not capture.is_reviewed
        simulated += capture.simulated
    val = "images/val" if len(nights) > 1 else "images/train  # One night: nothing is held out."
    archive.writestr(
        "data.yaml",
        f"# Of {photos} photos, {model_labelled} are model-labelled and {simulated} simulated.\n"
        f"train: images/train\nval: {val}\n"
        f"names: {json.dumps(list(numbers), ensure_ascii=False)}\n",
    )
