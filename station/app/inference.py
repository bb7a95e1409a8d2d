"""The detector's child process. The service itself never loads the network."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from station.errors import StationError
from station.vision.detection import Finding
from station.worker import Worker

from .memory import return_large_blocks

TIMEOUT_S = 120
THREADS = 2


@dataclass(frozen=True)
class Count:
    finding: Finding
    model: str
    model_sha256: str
    warning: str | None


def _load(model: str, in_trap: bool) -> Callable[[Path], Count]:
    from station.vision.bundle import UNNAMED, load_bundle
    from station.vision.detector import Detector
    from station.vision.quality import BLURRED, DARK, is_blurred, is_dark

    detector = Detector(load_bundle(model), THREADS)
    return_large_blocks()
    manifest = detector.manifest
    if in_trap and manifest.subject != "insects":
        raise StationError(f"The model {manifest.name} knows {manifest.subject}, not insects.")

    def count(path: Path) -> Count:
        photo = detector.read(path)
        if in_trap and is_dark(photo.picture):
            raise StationError(DARK)
        finding, flightless = detector.detect(photo), manifest.flightless if in_trap else []
        caught = [
            replace(found, label=UNNAMED) if found.label in flightless else found
            for found in finding.detections
        ]
        warning = BLURRED if is_blurred(photo.picture) else None
        return Count(replace(finding, detections=caught), manifest.name, manifest.sha256, warning)

    return count


def detector_process(model: str, *, in_trap: bool = True) -> Worker[Path, Count]:
    return Worker("detector", partial(_load, model, in_trap), TIMEOUT_S)
