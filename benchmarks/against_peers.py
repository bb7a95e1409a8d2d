"""Ours beside YOLO11n and YOLO26n, in one run: against_peers.py [DATA]. `make bench`.

Without the public photos in DATA it takes drawn ones, and gives no accuracy.
"""

import os
import re
import statistics
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

import inputs
import numpy as np
import peer
from contender import PX, Contender
from scoring import map50

from station.vision.boxes import box_array, pair_up
from station.vision.bundle import load_bundle
from station.vision.detector import Detector
from station.vision.photo import photos_in, read_photo
from station_models.dataset import Dataset
from station_models.evaluate import try_model
from station_models.formats import sound_dataset
from station_models.recipe import Recipe

THREADS = int(os.environ.get("THREADS", "1"))
OURS = "ours"
# Each contender takes so many close-ups in its turn, so that it finds its weights in the cache.
TURN = 20
# A large photo in which ours counts fewer insects than this is sparse.
CROWDED, LARGE_PIXELS = 20, 8e6

Turn = list[Path | None]


@contextmanager
def started(commands: dict[str, list[object]]) -> Iterator[dict[str, Contender]]:
    with ExitStack() as stack:
        ours = Contender([sys.executable, peer.HERE / "ours.py", "pests", THREADS])
        field = {OURS: ours} | {
            name: Contender([peer.PYTHON, *command, THREADS], peer.ENVIRONMENT)
            for name, command in commands.items()
        }
        yield {name: stack.enter_context(closing(one)) for name, one in field.items()}


def race(field: dict[str, Contender], turns: list[Turn]) -> dict[str, np.ndarray]:
    """For each contender, its mean milliseconds in each turn. The order changes every turn."""
    rng, ms = np.random.default_rng(0), {name: [] for name in field}
    for contender in field.values():
        contender.look(turns[0][0])
    for turn in turns:
        for name in rng.permutation(list(field)):
            ms[name].append(statistics.mean(field[name].look(photo)[0] for photo in turn))
    return {name: np.array(own) for name, own in ms.items()}


def against_ours(ms: dict[str, np.ndarray], name: str) -> str:
    """The mean time, and how many times ours that is: in all, and at least and most in a turn."""
    ratios = ms[name] / ms[OURS]
    spread = f"({ratios.min():.1f}-{ratios.max():.1f})"
    return f"{ms[name].mean():7.1f} ms {ms[name].mean() / ms[OURS].mean():5.1f}x {spread:<12}"


def close_ups(exports: dict[str, Path], pests: Dataset, split: str, *, score: bool) -> str:
    """Returns YOLO11n's fastest runtime."""
    commands = {
        f"{network} {runtime}": [peer.script("exported.py"), folder, runtime]
        for network, folder in exports.items()
        for runtime in peer.RUNTIMES
    }
    # At the size that it was trained at, which is also ours.
    small = peer.exported("YOLO11n", pests, px := Recipe.input_px)
    for runtime in ("ORT fp32", "OpenVINO int8"):
        commands[f"YOLO11n {runtime}, {px}"] = [peer.script("exported.py"), small, runtime]
    photos = [entry.photo for entry in pests.split(split)]
    count = -(-len(photos) // TURN)
    with started(commands) as field:
        whole = race(field, [photos[n::count] for n in range(count)])
        alone = race(field, [[None] * 5] * 8)
        print(
            f"\n{len(photos):>4} close-ups{'':16}{'JPEG to boxes':31}the network alone{'':13}mAP50"
        )
        for name, contender in field.items():
            has_learned = name == OURS or peer.trained(name.split()[0])
            accuracy = f"{map50(contender, pests, split):.3f}" if score and has_learned else "-"
            print(f"{name:<27}", against_ours(whole, name), against_ours(alone, name), accuracy)
    return min(peer.RUNTIMES, key=lambda runtime: whole[f"YOLO11n {runtime}"].mean())


def large_photos(export: Path, fastest: str, photos: list[Path]) -> None:
    commands = {
        f"SAHI, YOLO11n {runtime}": [peer.script("sliced.py"), export, runtime]
        for runtime in dict.fromkeys(["PyTorch", "ORT fp32", fastest])
    }
    with started(commands) as field:
        is_sparse = [len(field[OURS].look(p)[1]["detections"]) < CROWDED for p in photos]
        ms = race(field, [[photo] for photo in photos])
    for kind, chosen in [("sparse", np.array(is_sparse)), ("crowded", ~np.array(is_sparse))]:
        print(f"\n{chosen.sum():>4} {kind} photos of 8 to 12 MP, file to boxes")
        for name in ms:
            print(f"{name:<30}", against_ours({n: own[chosen] for n, own in ms.items()}, name))


def recall(cards: Dataset, *, every_tile: bool) -> float:
    detector = Detector(load_bundle("pests"), THREADS, every_tile=every_tile)
    trials = try_model(detector, cards, "test")
    found = sum(len(pair_up(box_array(t.counted), box_array(t.truth), 0.5)) for t in trials)
    return found / sum(len(trial.truth) for trial in trials)


def passed_over(photos: list[Path]) -> None:
    """Cards are crowded, so little of them is passed over. These photos have no labels."""
    quick, thorough = (Detector(load_bundle("pests"), every_tile=b) for b in (False, True))
    kept = every = 0
    for photo in map(quick.read, photos):
        ours, all_of_them = (box_array(d.detect(photo).detections) for d in (quick, thorough))
        kept, every = kept + len(pair_up(ours, all_of_them, 0.5)), every + len(all_of_them)
    print(f"\nOf {every} boxes that those photos give with every tile run whole, {kept} are found")


def is_large(path: Path) -> bool:
    photo = read_photo(path, 1)
    return photo.width * photo.height >= LARGE_PIXELS


def main(data: Path | None, scratch: Path) -> None:
    processor = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    print(f"{processor[1] if processor else os.uname().machine}, {THREADS} thread(s) each")
    print(f"The peers take {PX} px unless a row says otherwise, and so does ours alone.")
    pests = sound_dataset(data / "pests" if data else inputs.close_ups(scratch / "drawn", 500))
    exports = {network: peer.exported(network, pests) for network in peer.NETWORKS}
    fastest = close_ups(exports, pests, "test" if data else "val", score=bool(data))
    if not data:
        for insects in (3, 10, 100, 1000):
            (scratch / f"{insects}.jpg").write_bytes(inputs.belt(insects))
    frames = photos_in(data / "frames") if data else scratch.glob("*.jpg")
    large_photos(exports["YOLO11n"], fastest, large := list(filter(is_large, frames)))
    passed_over(large)
    if data:
        usual, thorough = (
            recall(sound_dataset(data / "cards"), every_tile=b) for b in (False, True)
        )
        print(f"Recall on cards test: {usual:.1%}, and {thorough:.1%} with every tile run whole")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(sys.argv[1]) if sys.argv[1:] else None, Path(folder))
