"""Trains YOLO11n on the photos that the shipped `pests` model saw. `make bench-yolo`."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import peer
import yaml

from station.vision.photo import jpeg_bytes
from station_models import augment
from station_models.formats import sound_dataset
from station_models.mixture import SHARES, Mixture, load_mixture
from station_models.recipe import Recipe

PX = Recipe.input_px


def write_for_the_peer(mixture: Mixture, folder: Path) -> Path:
    """It would shrink a card until its insects vanish, so it gets crops, as often as ours does."""
    rng, crops = np.random.default_rng(0), round(SHARES["crowd"] * mixture.photos)
    cards = (mixture.crowds[n % len(mixture.crowds)] for n in range(crops))
    photos = [
        *mixture.close_ups,
        *(augment.view(rng, c, (PX, PX), 1, on_insect=True) for c in cards),
    ]
    for kind in ("images", "labels"):
        (folder / kind).mkdir(parents=True)
    for n, photo in enumerate(photos):
        (folder / "images" / f"{n}.jpg").write_bytes(jpeg_bytes(photo.picture, quality=97))
        low, high = (photo.truth[:, at : at + 2] / photo.picture.shape[1::-1] for at in (0, 2))
        rows = np.column_stack([photo.truth[:, 4], (low + high) / 2, high - low])
        np.savetxt(folder / "labels" / f"{n}.txt", rows, "%g")
    # It insists on a val split, and ends with a pass over it that decides nothing.
    (folder / "val.txt").write_text("./images/0.jpg\n")
    description = {"train": "images", "val": "val.txt", "names": mixture.classes}
    (folder / "data.yaml").write_text(yaml.safe_dump(description))
    return folder.absolute() / "data.yaml"


def main(data: Path, core_minutes: float) -> None:
    shutil.rmtree(peer.OUT, ignore_errors=True)
    labelled = peer.OUT / "labelled"
    label = ["model", "label", data / "unboxed/train", "--out", labelled]
    subprocess.run([sys.executable, "-m", "station", *label], check=True)
    close_ups = [sound_dataset(data / "pests"), sound_dataset(labelled)]
    as_they_are = Recipe(views="pest-paper", teacher=False)
    mixture = load_mixture(close_ups, [sound_dataset(data / "cards")], as_they_are)
    description = write_for_the_peer(mixture, peer.OUT / "data")
    options = {"data": description, "imgsz": PX, "time": core_minutes / 60, "project": peer.OUT}
    peer.run("train.py", json.dumps(options, default=str))
    (peer.OUT / "yolo11n/weights/last.pt").rename(peer.OUT / "yolo11n/trained.pt")


if __name__ == "__main__":
    main(Path(sys.argv[1]), float(os.environ.get("CORE_MINUTES", "70")))
