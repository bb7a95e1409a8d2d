"""The detector's child process. The service itself never loads the network."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from station.errors import StationError
from station.vision.detection import Finding
from station.worker import Worker

TIMEOUT_S = 120
THREADS = 2
# Of 255, in the brightest tenth of the photo.
DARKEST_USABLE = 25


@dataclass(frozen=True)
class Count:
    finding: Finding
    model: str
    model_sha256: str


def _load(model: str, in_trap: bool) -> Callable[[Path], Count]:
    import numpy as np

    from station.vision.bundle import UNNAMED, load_bundle
    from station.vision.detector import Detector

    detector = Detector(load_bundle(model), THREADS)
    manifest = detector.manifest
    if in_trap and manifest.subject != "insects":
        raise StationError(f"The model {manifest.name} knows {manifest.subject}, not insects.")

    def count(path: Path) -> Count:
        photo = detector.read(path)
        if in_trap and np.percentile(photo.picture[::16, ::16].max(2), 90) < DARKEST_USABLE:
            raise StationError("The photo is too dark to count. Check the fill light.")
        finding, flightless = detector.detect(photo), manifest.flightless if in_trap else []
        caught = [
            replace(found, label=UNNAMED) if found.label in flightless else found
            for found in finding.detections
        ]
        return Count(replace(finding, detections=caught), manifest.name, manifest.sha256)

    return count


def detector_process(model: str, *, in_trap: bool = True) -> Worker[Path, Count]:
    return Worker("detector", partial(_load, model, in_trap), TIMEOUT_S)
