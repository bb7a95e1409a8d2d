"""Drawn belts, sheets and trays, with the things on them that are not insects."""

import string

import cv2
import numpy as np
from numpy.random import Generator

from station.vision.boxes import Floats
from station.vision.photo import Picture

# BGR: white and grey belts, a sheet under UV, blue and yellow cards, a green belt, a black tray.
SURFACES = np.array(
    [
        (225, 225, 225),
        (190, 190, 190),
        (235, 160, 165),
        (210, 140, 70),
        (40, 210, 230),
        (110, 160, 80),
        (55, 55, 60),
    ]
)
SURFACE_SHARES = (0.42, 0.22, 0.14, 0.06, 0.06, 0.05, 0.05)


def _noise(rng: Generator, size: int, columns: int, rows: int) -> Floats:
    coarse = rng.standard_normal((rows, columns), np.float32)
    return np.asarray(cv2.resize(coarse, (size, size), interpolation=cv2.INTER_CUBIC))


def _surface(rng: Generator, size: int) -> Picture:
    colour = rng.choice(SURFACES, p=SURFACE_SHARES) + rng.normal(0, 8, 3) + rng.normal(0, 12)
    light = 1 + _noise(rng, size, 3, 3) * rng.uniform(0, 0.1)
    light += _noise(rng, size, *rng.integers(3, size, 2)) * rng.uniform(0, 0.04)  # grain or weave
    light += _noise(rng, size, *rng.permutation([2, 12])) * rng.uniform(0, 0.04)  # folds
    return np.asarray(cv2.merge([cv2.convertScaleAbs(light, alpha=c) for c in colour]))


def _ink(rng: Generator, lightest: int = 110) -> list[float]:
    return list(rng.uniform(0, lightest) + rng.uniform(0, 25, 3))


def _grid(rng: Generator, canvas: Picture) -> None:
    size = len(canvas)
    pitch, angle = rng.uniform(9, 70), rng.uniform(0, np.pi)
    ink, thickness = _ink(rng, 170), int(rng.integers(1, 4 if pitch > 20 else 2))
    for turn in (angle, angle + np.pi / 2):
        along = np.array([np.cos(turn), np.sin(turn)])
        for offset in np.arange(-size, size, pitch):
            through = size / 2 + offset * np.array([-along[1], along[0]])
            ends = [(through + way * size * along).astype(int) for way in (-1, 1)]
            cv2.line(canvas, ends[0], ends[1], ink, thickness, cv2.LINE_AA)


def _screws(rng: Generator, canvas: Picture) -> None:
    for _ in range(rng.integers(1, 4)):
        centre, radius = rng.integers(0, len(canvas), 2), int(np.exp(rng.uniform(1.3, 3.8)))
        shadow = (centre + rng.normal(0, radius / 10, 2)).astype(int).tolist()
        cv2.circle(canvas, shadow, radius, _ink(rng, 140), -1, cv2.LINE_AA)
        washer = _ink(rng, rng.choice([15, 120]))
        cv2.circle(canvas, centre.tolist(), radius, washer, -1, cv2.LINE_AA)
        head = int(radius * rng.uniform(0.25, 0.8))
        off_centre = (centre + rng.integers(-1, 2, 2)).tolist()
        cv2.circle(canvas, off_centre, head, _ink(rng, rng.choice([50, 200])), -1, cv2.LINE_AA)
        for _ in range(rng.integers(0, 3)):  # light on the rim
            axes, turn, arc = (head, head), rng.uniform(0, 360), rng.uniform(20, 200)
            cv2.ellipse(canvas, off_centre, axes, turn, 0, arc, _ink(rng, 230), 1, cv2.LINE_AA)
        for _ in range(rng.integers(0, 6)):  # slots and glints
            ends = centre + rng.integers(-head, head + 1, (2, 2)) * 2 // 3
            cv2.line(canvas, ends[0], ends[1], _ink(rng, 230), max(1, head // 4), cv2.LINE_AA)


def _scale_bar(rng: Generator, canvas: Picture) -> None:
    corner, step = rng.integers(0, len(canvas) * 3 // 4, 2), int(rng.integers(2, 16))
    axes = rng.permutation(2)
    for along in range(rng.integers(5, 16)):
        for across in range(2):
            start = corner + np.array([along, across])[axes] * step
            shade = 235 if (along + across) % 2 else 25
            cv2.rectangle(canvas, start, start + step, (shade,) * 3, -1)


def _writing(rng: Generator, canvas: Picture) -> None:
    text = "".join(rng.choice(list(string.ascii_letters + string.digits * 4 + ":- "), 12))
    where = rng.integers(-20, len(canvas), 2).tolist()
    font, scale = int(rng.integers(0, 8)), rng.uniform(0.3, 1.6)
    cv2.putText(canvas, text, where, font, scale, _ink(rng, 240), 1 + int(scale), cv2.LINE_AA)


def _rim(rng: Generator, canvas: Picture) -> None:
    """The edge of a dish or a sheet, with the dark beyond it."""
    size = len(canvas)
    radius, angle = int(size * rng.uniform(0.5, 6)), rng.uniform(0, 2 * np.pi)
    away = (radius - size * rng.uniform(0.1, 0.5)) * np.array([np.cos(angle), np.sin(angle)])
    centre = (size / 2 + away).astype(int)
    cv2.circle(canvas, centre, radius + size // 2, _ink(rng), size, cv2.LINE_AA)
    cv2.circle(canvas, centre, radius, _ink(rng, 230), int(rng.integers(1, 9)), cv2.LINE_AA)


def _clips(rng: Generator, canvas: Picture) -> None:
    """Clamps, tape and labels."""
    for _ in range(rng.integers(1, 3)):
        centre, sides = rng.uniform(0, len(canvas), 2).tolist(), rng.uniform(6, 70, 2).tolist()
        shape = centre, sides, rng.uniform(0, 90)
        cv2.fillConvexPoly(
            canvas, cv2.boxPoints(shape).astype(np.int32), _ink(rng, 200), cv2.LINE_AA
        )


def _dirt(rng: Generator, canvas: Picture) -> None:
    for _ in range(int(np.exp(rng.uniform(1, 5)))):
        reach = rng.choice([0.8, 1.5, 10], p=[0.7, 0.26, 0.04])  # specks, crumbs and hairs
        path = rng.uniform(0, len(canvas), 2) + rng.normal(0, reach, (4, 2)).cumsum(0)
        cv2.polylines(canvas, [path.astype(np.int32)], False, _ink(rng, 180), 1, cv2.LINE_AA)


CLUTTER = (
    (_grid, 0.25),
    (_dirt, 0.7),
    (_rim, 0.2),
    (_screws, 0.4),
    (_scale_bar, 0.15),
    (_writing, 0.15),
    (_clips, 0.15),
)


def draw_background(rng: Generator, size: int) -> Picture:
    canvas = _surface(rng, size)
    for draw, share in CLUTTER:
        if rng.random() < share:
            draw(rng, canvas)
    return np.asarray(cv2.GaussianBlur(canvas, (0, 0), rng.uniform(0.3, 1.1)))
