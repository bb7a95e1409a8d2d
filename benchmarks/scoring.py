"""Scores any contender as `station model evaluate` scores ours."""

from pathlib import Path

from contender import Contender

from station.vision.detection import Detection, Finding
from station_models.dataset import Dataset
from station_models.evaluate import MIN_SCORE, Trial, accuracy_of, try_looking


def trials(contender: Contender, dataset: Dataset, split: str, score: float | None) -> list[Trial]:
    def look(photo: Path) -> tuple[Finding, Finding]:
        _, seen = contender.look(photo, score)
        boxes = sorted((Detection(**d) for d in seen["detections"]), key=lambda d: -d.score)
        return (Finding(seen["width"], seen["height"], boxes),) * 2

    return try_looking(look, dataset, split)


def map50(contender: Contender, dataset: Dataset, split: str) -> float:
    return accuracy_of(trials(contender, dataset, split, MIN_SCORE)).map50
