"""Proposes a box for photos that are sorted into folders by species."""

from pathlib import Path

import yaml
from rich.progress import track

from station.errors import StationError
from station.vision.detector import Detector
from station.vision.photo import jpeg_bytes, photos_in

# A photo is used only if the model is this sure of one insect, and sees no hint of a second.
SURE = 0.5
DOUBT = 0.3


def label_folders(detector: Detector, sorted_photos: Path, dataset: Path) -> tuple[int, int]:
    """Writes a YOLO train split. Returns how many photos it labelled, and out of how many."""
    paths = photos_in(sorted_photos)
    classes = sorted({path.parent.resolve().name for path in paths})
    if dataset.exists() and any(dataset.iterdir()):
        raise StationError(f"{dataset} is not empty.")
    images, labels = dataset / "images" / "train", dataset / "labels" / "train"
    images.mkdir(parents=True)
    labels.mkdir(parents=True)
    description = {"train": "images/train", "names": classes, "labels": "model-labelled"}
    (dataset / "data.yaml").write_text(yaml.safe_dump(description), "utf-8")

    labelled = 0
    for path in track(paths, description="Labelling"):
        photo = detector.read(path)
        insects = detector.find(photo, DOUBT)
        if len(insects) != 1 or insects.found[0] < SURE:
            continue
        x1, y1, x2, y2 = insects.boxes[0] / ([photo.width, photo.height] * 2)
        box = " ".join(f"{share:.5f}" for share in ((x1 + x2) / 2, (y1 + y2) / 2, x2 - x1, y2 - y1))
        label = classes.index(path.parent.resolve().name)
        labelled += 1
        name = f"{path.stem}-{labelled}"
        (labels / f"{name}.txt").write_text(f"{label} {box}\n", "utf-8")
        (images / f"{name}.jpg").write_bytes(jpeg_bytes(photo.picture, quality=97))
    return labelled, len(paths)
