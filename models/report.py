"""One HTML page that shows how good a model is, and where it goes wrong."""

import base64
import functools
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import cv2
import jinja2
import numpy as np

from station.vision.boxes import box_array, pair_up
from station.vision.bundle import Manifest
from station.vision.detection import Detection
from station.vision.photo import Picture, jpeg_bytes, read_photo, resized
from station.vision.tiles import FINEST_PX

from .evaluate import FEWEST_BOXES, Trial, accuracy_of, averaged_classes, precision_curves
from .gradcam import heat_map
from .network import Yolo

IOUS = [iou / 100 for iou in range(50, 100, 5)]
GALLERY = 24
HEAT_MAPS = 8
CROP_PX = 160

Item = TypeVar("Item")
_read = functools.lru_cache(maxsize=1)(functools.partial(read_photo, enough_px=FINEST_PX))


@dataclass(frozen=True)
class Outcome:
    """A true box and the counted one on it. A miss or a false alarm has only one of the two."""

    photo: Path
    truth: Detection | None
    counted: Detection | None


def outcomes_of(trial: Trial) -> list[Outcome]:
    pairs = pair_up(box_array(trial.truth), box_array(trial.counted), least_overlap=0.5)
    spare = sorted(set(range(len(trial.counted))) - set(pairs.values()))
    return [
        Outcome(trial.photo, truth, trial.counted[pairs[n]] if n in pairs else None)
        for n, truth in enumerate(trial.truth)
    ] + [Outcome(trial.photo, None, trial.counted[n]) for n in spare]


def _embedded(picture: Picture) -> str:
    return "data:image/jpeg;base64," + base64.b64encode(jpeg_bytes(picture, quality=80)).decode()


def _figure(path: Path, detection: Detection) -> dict[str, str]:
    photo = _read(path)
    box = (np.array(detection.box) * photo.picture.shape[1] / photo.width).astype(int)
    margin = max(12, (box[2:] - box[:2]).max() // 3)
    (left, top), (right, bottom) = (box[:2] - margin).clip(0), box[2:] + margin
    window = photo.picture[top:bottom, left:right]
    crop = resized(window, CROP_PX).copy()
    inside = ((box - [left, top] * 2) * CROP_PX / max(window.shape[:2])).astype(int).tolist()
    cv2.rectangle(crop, inside[:2], inside[2:], (40, 40, 220))
    return {"source": _embedded(crop), "label": detection.label, "photo": path.name}


def _spread(items: list[Item], count: int) -> list[Item]:
    """Evenly through the list, so that one crowded photo does not fill a gallery."""
    return items[:: max(1, len(items) // count)][:count]


def _section(trials: list[Trial], network: Yolo | None) -> dict[str, Any]:
    accuracy, curves = accuracy_of(trials), precision_curves(trials, IOUS)
    outcomes = [outcome for trial in trials for outcome in outcomes_of(trial)]
    confusion = Counter(
        (o.truth and o.truth.label, o.counted and o.counted.label) for o in outcomes
    )
    counted = Counter(outcome.counted.label for outcome in outcomes if outcome.counted)
    figures = {
        label: [
            confusion[label, label] / max(1, counted[label]),
            confusion[label, label] / accuracy.boxes[label],
            curve[0].mean(),
            curve[IOUS.index(0.75)].mean(),
            curve.mean(),
        ]
        for label, curve in curves.items()
    }
    misses = [(o.photo, o.truth) for o in outcomes if o.truth and not o.counted]
    alarms = [(o.photo, o.counted) for o in outcomes if o.counted and not o.truth]
    looked_at = [_read(trial.photo).picture for trial in _spread(trials, HEAT_MAPS) if network]
    return {
        "accuracy": accuracy,
        "figures": figures,
        "mean": np.mean([figures[label] for label in averaged_classes(accuracy.boxes)], axis=0),
        "curves": {label: curve[0] for label, curve in curves.items()},
        "labels": sorted({*curves, *counted}),
        "confusion": confusion,
        "galleries": {
            f"{title} ({len(wrong)})": [_figure(*one) for one in _spread(wrong, GALLERY)]
            for title, wrong in (("Misses", misses), ("False alarms", alarms))
        },
        "heat_maps": [_embedded(heat_map(network, picture)) for picture in looked_at if network],
    }


def html_report(manifest: Manifest, splits: dict[str, list[Trial]], network: Yolo | None) -> str:
    template = Path(__file__).with_name("report.html").read_text("utf-8")
    page = jinja2.Template(template, autoescape=True, undefined=jinja2.StrictUndefined)
    sections = {name: _section(trials, network) for name, trials in splits.items()}
    return page.render(manifest=manifest, sections=sections, fewest_boxes=FEWEST_BOXES)
