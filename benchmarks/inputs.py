"""Drawn photos and simulated records, in any amount."""

import math
from collections.abc import Iterator
from dataclasses import asdict
from datetime import UTC, date, datetime, timedelta
from pathlib import Path

import cv2
import numpy as np
from fleet import capture, record, telemetry

from station.core.machine import Actuator, Sensors
from station.insight.nights import night_of
from station.sim.drawing import BELT_BGR, HEIGHT, WIDTH, draw_belt
from station.sim.season import NIGHTS, simulated_season
from station.sim.world import Insect
from station.vision.photo import Picture, jpeg_bytes, resized

STATE = {
    "sensors": dict.fromkeys(asdict(Sensors()), 21.5) | {"rain": False},
    "actuators": dict.fromkeys(Actuator, False),
}
USUAL_INSECTS = 30
Message = tuple[str, dict]


def _close_up(seed: int) -> Picture:
    """One drawn insect, with some belt around it."""
    return draw_belt([Insect(0.5, 0.5, seed)])[HEIGHT // 2 - 160 :, WIDTH // 2 - 160 :][:320, :320]


def belt(insects: int, size: tuple[int, int] = (WIDTH, HEIGHT)) -> bytes:
    """Insects that do not touch, on a belt with a camera's noise."""
    rng, (width, height) = np.random.default_rng(0), size
    side_px = min(width // 13, int(math.sqrt(width * height / max(1, insects))) - 1)
    kinds = [resized(_close_up(seed), side_px) for seed in range(24)]
    picture = np.full((height, width, 3), BELT_BGR, np.uint8)
    across, down = width // side_px, height // side_px
    for place in rng.permutation(across * down)[:insects]:
        top, left = place // across * side_px, place % across * side_px
        picture[top : top + side_px, left : left + side_px] = kinds[place % len(kinds)]
    noise = rng.integers(0, 8, (height, width, 1), np.uint8).repeat(3, 2)
    return jpeg_bytes(cv2.subtract(picture, noise))


def close_ups(folder: Path, count: int, label: str = "other_insect") -> Path:
    """A YOLO data set."""
    kinds = [_close_up(seed) for seed in range(min(count, 60))]
    for split, numbers in [("train", range(count)), ("val", range(count, count + count // 5))]:
        for part in ("images", "labels"):
            (folder / part / split).mkdir(parents=True)
        for n in numbers:
            pose = cv2.getRotationMatrix2D((160, 160), 7 * n, 0.6 + 0.1 * (n % 5))
            picture = cv2.warpAffine(kinds[n % len(kinds)], pose, (320, 320), borderValue=BELT_BGR)
            x, y, width, height = cv2.boundingRect(np.uint8(picture.min(2) < 200))
            (folder / f"images/{split}/{n}.jpg").write_bytes(jpeg_bytes(picture))
            box = np.array([x + width / 2, y + height / 2, width, height]) / 320
            (folder / f"labels/{split}/{n}.txt").write_text(" ".join(map(str, [0, *box])))
    (folder / "data.yaml").write_text(f"train: images/train\nval: images/val\nnames: [{label}]")
    return folder


def boxes(count: int) -> dict:
    places = ([100.5 * (n % 40), 100.5 * (n // 40)] for n in range(count))
    detections = [
        {"label": "other_insect", "score": 0.5, "box": [x, y, x + 90, y + 90]} for x, y in places
    ]
    return {"detections": detections, "width": WIDTH, "height": HEIGHT}


def past(station: str, last: date, nights: int, insects: int = 0) -> Iterator[Message]:
    """Captures, hours and telemetry. The photos of the last week have `insects` boxes each."""
    older = min(insects, USUAL_INSECTS)
    first = last - timedelta(days=nights - 1)
    for ago in reversed(range(0, nights, NIGHTS)):
        season = simulated_season(last - timedelta(days=ago))
        for n, batch in enumerate(season.batches):
            if (night := night_of(batch.time)) >= first:
                found = boxes(insects if (last - night).days < 7 else older)
                fields = {"time": batch.time.isoformat(), **found}
                yield "captures", capture(station, f"c{ago}-{n}", batch.counts, **fields)
        for hour in season.hours:
            if night_of(hour.start) >= first:
                start = hour.start.isoformat()
                yield "hours", record(station, start, hour=asdict(hour) | {"start": start})
    begun = datetime.combine(first, datetime.min.time(), UTC)
    for n in range(nights * 288):
        stamp = {"time": (begun + timedelta(minutes=5 * n)).isoformat(), "uptime_s": n}
        yield "telemetry", telemetry(station, **stamp, **STATE)
