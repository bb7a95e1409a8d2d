"""Ours and Ultralytics YOLO11n, with the same photos, processor time and evaluator."""

import os
import resource
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import yaml
from scoring import map50

from station.vision.photo import jpeg_bytes
from station_models import augment
from station_models.evaluate import MIN_SCORE
from station_models.formats import sound_dataset
from station_models.mixture import SHARES, Mixture, load_mixture
from station_models.recipe import Recipe

OUT, PX = Path("build/against-yolo"), Recipe.input_px
STATION = Path(sys.executable).with_name("station")
PEER = ["build/peers/bin/python", Path(__file__).with_name("yolo_peer.py")]
PEER_SETTINGS = {"YOLO_OFFLINE": "1", "YOLO_CONFIG_DIR": str(OUT.absolute())}


def cpu_seconds(*command: object) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(list(map(str, command)), check=True, env=os.environ | PEER_SETTINGS)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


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


def main(data: Path, epochs: float) -> None:
    shutil.rmtree(OUT, ignore_errors=True)
    cpu_seconds(STATION, "model", "label", data / "unboxed/train", "--out", OUT / "labelled")
    close_ups, cards = [data / "pests", OUT / "labelled"], data / "cards"
    sets, run = [*close_ups, "--crowds", cards], OUT / "run"
    ours_s = cpu_seconds(
        STATION, "model", "train", *sets, "--epochs", epochs, "--no-teacher", "--out", run
    )
    weights, bundle = run / "weights.safetensors", OUT / "ours"
    cpu_seconds(STATION, "model", "export", weights, *sets, "--margin", 1, "--out", bundle)

    as_they_are = Recipe(views="pest-paper", teacher=False)
    mixture = load_mixture(list(map(sound_dataset, close_ups)), [sound_dataset(cards)], as_they_are)
    peer_s = cpu_seconds(*PEER, "train", write_for_the_peer(mixture, OUT / "data"), PX, ours_s, OUT)

    pests = sound_dataset(data / "pests")
    ours = [STATION, "detect", "--json", "--min-score", MIN_SCORE, "--model", bundle]
    peer = [*PEER, "detect", OUT / "yolo11n/weights/last.pt", PX]
    for name, command, seconds in [("ours, int8", ours, ours_s), ("YOLO11n, float", peer, peer_s)]:
        score = map50(command, pests, "test", **PEER_SETTINGS)
        print(f"{name}: mAP50 {score:.3f} on pests test, after {seconds / 60:.1f} core-minutes")


if __name__ == "__main__":
    main(Path(sys.argv[1]), float(os.environ.get("EPOCHS", "4")))
