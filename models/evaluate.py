"""Scores a bundle through the station's own pipeline, by COCO's method."""

import contextlib
import io
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from station.errors import StationError
from station.vision.bundle import Accuracy
from station.vision.detection import Detection, Finding
from station.vision.detector import Detector

from .dataset import Dataset

MIN_SCORE = 0.001
MOST_DETECTIONS = 500
# A class with fewer boxes has too noisy an AP to enter the mean. It is still reported.
FEWEST_BOXES = 20
ANY_CLASS = "insect"


@dataclass(frozen=True)
class Trial:
    """One photo: what is in it, every box the model would rank, and those that it counts."""

    photo: Path
    truth: list[Detection]
    ranked: list[Detection]
    counted: list[Detection]


Look = Callable[[Path], tuple[Finding, Finding]]
"""From a photo to every box that a detector would rank, and those that it counts."""


def try_model(
    detector: Detector, dataset: Dataset, split: str, *, by_class: bool = False
) -> list[Trial]:
    def look(path: Path) -> tuple[Finding, Finding]:
        photo = detector.read(path)
        insects = detector.find(photo, MIN_SCORE)
        return detector.name(photo, insects, MIN_SCORE), detector.name(photo, insects)

    return try_looking(look, dataset, split, by_class=by_class)


def try_looking(look: Look, dataset: Dataset, split: str, *, by_class: bool = False) -> list[Trial]:
    """Unless `by_class`, a split whose boxes all have one class is scored without regard to it."""
    entries = dataset.split(split)
    labels = {box[4] for entry in entries for box in entry.boxes}
    if not labels:
        raise StationError(f"{dataset.folder} has no boxes in its {split} split.")
    trials = []
    for entry in entries:
        ranked, counted = look(entry.photo)
        rows = entry.truth(ranked.width, ranked.height).tolist()
        lists = [
            [Detection(dataset.classes[int(label)], 1, tuple(box)) for *box, label in rows],
            ranked.detections[:MOST_DETECTIONS],
            counted.detections,
        ]
        if len(labels) == 1 and not by_class:
            lists = [[replace(d, label=ANY_CLASS) for d in boxes] for boxes in lists]
        trials.append(Trial(entry.photo, *lists))
    return trials


def _coco(photos: list[list[Detection]], labels: list[str]) -> COCO:
    boxes = [(photo, d) for photo, found in enumerate(photos) for d in found if d.label in labels]
    coco = COCO()
    coco.dataset = {
        "images": [{"id": n} for n in range(len(photos))],
        "categories": [{"id": n} for n in range(len(labels))],
        "annotations": [
            {
                "id": n,
                "image_id": photo,
                "category_id": labels.index(d.label),
                "bbox": [*d.box[:2], d.box[2] - d.box[0], d.box[3] - d.box[1]],
                "area": 1,
                "iscrowd": 0,
                "score": d.score,
            }
            for n, (photo, d) in enumerate(boxes, start=1)
        ],
    }
    coco.createIndex()
    return coco


def true_boxes(trials: list[Trial]) -> dict[str, int]:
    return dict(sorted(Counter(d.label for trial in trials for d in trial.truth).items()))


def precision_curves(trials: list[Trial], ious: Sequence[float]) -> dict[str, np.ndarray]:
    """For each class, a row for each IoU: the precision at 101 recalls. Its mean is the AP."""
    labels = list(true_boxes(trials))
    with contextlib.redirect_stdout(io.StringIO()):
        truth, ranked = [t.truth for t in trials], [t.ranked for t in trials]
        scoring = COCOeval(_coco(truth, labels), _coco(ranked, labels), "bbox")
        scoring.params.iouThrs = np.array(ious)
        scoring.params.maxDets = [MOST_DETECTIONS]
        scoring.params.areaRng = scoring.params.areaRng[:1]
        scoring.evaluate()
        scoring.accumulate()
    return {label: scoring.eval["precision"][:, :, n, 0, 0] for n, label in enumerate(labels)}


def averaged_classes(boxes: dict[str, int]) -> list[str]:
    return [label for label, count in boxes.items() if count >= FEWEST_BOXES] or list(boxes)


def accuracy_of(trials: list[Trial]) -> Accuracy:
    boxes = true_boxes(trials)
    ap50 = {label: float(curve.mean()) for label, curve in precision_curves(trials, [0.5]).items()}
    miscounted = sum(abs(len(trial.counted) - len(trial.truth)) for trial in trials)
    return Accuracy(
        photos=len(trials),
        map50=round(float(np.mean([ap50[label] for label in averaged_classes(boxes)])), 4),
        ap50={label: round(ap, 4) for label, ap in ap50.items()},
        boxes=boxes,
        count_error=round(miscounted / sum(boxes.values()), 4),
    )


def evaluate(detector: Detector, dataset: Dataset, split: str) -> Accuracy:
    return accuracy_of(try_model(detector, dataset, split))
