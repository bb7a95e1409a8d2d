"""Instructions and accuracy on an emulated Cortex-A72: on_a72.py DATA. `make bench-a72`."""

import statistics
import sys
import tempfile
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import peer
from a72 import Emulated
from contender import PX, Contender
from scoring import map50

from station.vision.bundle import load_bundle
from station_models.dataset import Dataset
from station_models.export import float_bundle
from station_models.formats import sound_dataset
from station_models.weights import load_weights

OURS = peer.HERE / "ours.py"
# The emulator takes seconds for a close-up, so only every so many are tried.
TIMED_EVERY, SCORED_EVERY = 10, 5


def millions(photos: list[Path], *script: object) -> tuple[float, float]:
    """From JPEG to boxes, and of the network alone. A first run, which allocates, is left out."""
    with closing(Emulated(*script, 1)) as contender:
        contender.look(None)
        whole = statistics.mean(map(contender.instructions, photos))
        return whole / 1e6, contender.instructions(None) / 1e6


def instructions(pests: Dataset) -> None:
    photos = [entry.photo for entry in pests.split("test")[::TIMED_EVERY]]
    print(f"{'Million instructions':<24}{'JPEG to boxes':18}network at {PX} px")
    # A peer's network does the same work on every photo.
    middling = sorted(photos, key=lambda photo: photo.stat().st_size)[len(photos) // 2]
    ours = millions(photos, OURS, "pests")

    def show(name: str, counts: tuple[float, float]) -> None:
        cells = (f"{n:9.0f} {n / own:5.1f}x " for n, own in zip(counts, ours, strict=True))
        print(f"{name:<22}", *cells, flush=True)

    show("ours", ours)
    for network in peer.NETWORKS:
        folder = peer.exported(network, pests)
        for runtime in peer.ARM_RUNTIMES:
            counts = millions([middling], peer.script("exported.py"), folder, runtime)
            show(f"{network} {runtime}", counts)


def accuracy(model: str, whole: Dataset) -> None:
    dataset = replace(whole, entries=whole.split("val")[::SCORED_EVERY])

    def scored(contender: Contender) -> float:
        with closing(contender):
            return map50(contender, dataset, "val")

    with tempfile.TemporaryDirectory() as floats:
        thresholds = load_bundle(model).manifest.thresholds
        float_bundle(load_weights(model)).amended(thresholds=thresholds).save(Path(floats))
        exact, here = (scored(Contender([sys.executable, OURS, m, 1])) for m in (floats, model))
    print(
        f"{model} val, {len(dataset.entries)} photos: mAP50 {exact:.3f} in float, "
        f"{here:.3f} in int8 here, {scored(Emulated(OURS, model, 1)):.3f} on the A72",
        flush=True,
    )


if __name__ == "__main__":
    instructions(sound_dataset(Path(sys.argv[1], "pests")))
    for name in ("pests", "leaves"):
        accuracy(name, sound_dataset(Path(sys.argv[1], name)))
