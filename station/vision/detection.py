"""What the detector reports. Free of onnxruntime, so that the service can hold these cheaply."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass


@dataclass(frozen=True)
class Detection:
    label: str
    score: float
    box: tuple[float, float, float, float]
    """Left, top, right and bottom, in pixels of the upright photo."""


@dataclass(frozen=True)
class Finding:
    width: int
    height: int
    detections: list[Detection]


def tally(detections: Iterable[Detection]) -> dict[str, int]:
    return dict(Counter(detection.label for detection in detections).most_common())
