"""Scores a bundle through the station's own pipeline, by COCO's method."""

import contextlib
import io
from collections import Counter
from pathlib import Path

import numpy as np
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from station.errors import StationError
from station.vision.bundle import Accuracy
from station.vision.detector import Detector

from .dataset import class_names, read_truth, split_photos

MIN_SCORE = 0.001
MOST_DETECTIONS = 500
# A class with fewer boxes has too noisy an AP to enter the mean. It is still reported.
FEWEST_BOXES = 20
ANY_CLASS = "insect"

Row = tuple[int, str, list[float], float]
"""The photo's number, the label, the box (x1, y1, x2, y2) and the score."""


def _coco(rows: list[Row], photos: int, labels: list[str]) -> COCO:
    coco = COCO()
    coco.dataset = {
        "images": [{"id": n} for n in range(photos)],
        "categories": [{"id": n} for n in range(len(labels))],
        "annotations": [
            {
                "id": n,
                "image_id": photo,
                "category_id": labels.index(label),
                "bbox": [x1, y1, x2 - x1, y2 - y1],
                "area": (x2 - x1) * (y2 - y1),
                "iscrowd": 0,
                "score": score,
            }
            for n, (photo, label, (x1, y1, x2, y2), score) in enumerate(rows, start=1)
            if label in labels
        ],
    }
    coco.createIndex()
    return coco


def average_precisions(truth: list[Row], found: list[Row], photos: int) -> dict[str, float]:
    labels = sorted({label for _, label, _, _ in truth})
    with contextlib.redirect_stdout(io.StringIO()):
        scoring = COCOeval(_coco(truth, photos, labels), _coco(found, photos, labels), "bbox")
        scoring.params.iouThrs = np.array([0.5])
        scoring.params.maxDets = [MOST_DETECTIONS]
        scoring.params.areaRng = scoring.params.areaRng[:1]
        scoring.evaluate()
        scoring.accumulate()
    precision = scoring.eval["precision"][0, :, :, 0, 0].mean(0)
    return {label: round(float(ap), 4) for label, ap in zip(labels, precision, strict=True)}


def evaluate(detector: Detector, dataset: Path, split: str) -> Accuracy:
    """A split whose boxes all have one class is scored without regard to class."""
    names, paths = class_names(dataset), split_photos(dataset, split)
    truth: list[Row] = []
    found: list[Row] = []
    miscounted = 0
    for n, path in enumerate(paths):
        photo = detector.read(path)
        boxes = read_truth(path, photo.width, photo.height).tolist()
        truth += [(n, names[int(label)], box, 1.0) for *box, label in boxes]
        ranked = detector.detect(photo, MIN_SCORE).detections[:MOST_DETECTIONS]
        found += [(n, d.label, list(d.box), d.score) for d in ranked]
        miscounted += abs(len(detector.detect(photo).detections) - len(boxes))
    if not truth:
        raise StationError(f"{dataset} has no boxes in its {split} split.")
    if len({label for _, label, _, _ in truth}) == 1:
        truth, found = ([(n, ANY_CLASS, b, s) for n, _, b, s in rows] for rows in (truth, found))

    ap50 = average_precisions(truth, found, len(paths))
    counts = Counter(label for _, label, _, _ in truth)
    common = [ap for label, ap in ap50.items() if counts[label] >= FEWEST_BOXES]
    return Accuracy(
        photos=len(paths),
        map50=round(float(np.mean(common or list(ap50.values()))), 4),
        ap50=ap50,
        boxes={label: counts[label] for label in ap50},
        count_error=round(miscounted / len(truth), 4),
    )
