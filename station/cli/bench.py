"""`station bench`."""

import os
import platform
import statistics
import tempfile
import time
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from .detect import ModelName, photos_at

BOARD = Path("/proc/device-tree/model")


def _drawn(folder: Path) -> list[Path]:
    from station.sim.drawing import draw_belt
    from station.sim.world import Insect, World
    from station.vision.photo import jpeg_bytes

    world = World()
    world.chance.seed(0)
    for count in (0, 30, 300):
        path = folder / f"12 MP belt with {count} insects"
        path.write_bytes(jpeg_bytes(draw_belt(world.fallen(count))))
    close_up = draw_belt([Insect(0.5, 0.5, seed=0)])[1352:1688, 1804:2252]
    (folder / "Close-up").write_bytes(jpeg_bytes(close_up))
    return sorted(folder.iterdir())


def bench(
    photos: Annotated[list[Path] | None, Argument(help="In place of drawn ones.")] = None,
    model: ModelName = "pests",
    runs: Annotated[int, Option(min=1, max=1000)] = 5,
) -> None:
    """Time the detector on this computer, from file to boxes."""
    from station.vision.bundle import load_bundle
    from station.vision.detector import Detector

    bundle, cores = load_bundle(model), os.cpu_count() or 1
    computer = BOARD.read_text().strip("\0") if BOARD.exists() else platform.machine()
    print(f"{computer}, {cores} cores. Model {bundle.manifest.name}. The median of {runs} runs:")
    with tempfile.TemporaryDirectory() as scratch:
        given = [p for path in photos or [] for p in photos_at(path)]
        paths = given or _drawn(Path(scratch))
        for threads in (n for n in (1, 2, 4) if n <= cores):
            detector = Detector(bundle, threads)
            for path in paths:
                seconds = []
                for _ in range(1 + runs):  # The first allocates.
                    started = time.perf_counter()
                    boxes = len(detector.detect(detector.read(path)).detections)
                    seconds.append(time.perf_counter() - started)
                ms = 1000 * statistics.median(seconds[1:])
                line = f"{ms:8.1f} ms on {threads} thread(s), {boxes:4} boxes: {path.name}"
                print(line, flush=True)
