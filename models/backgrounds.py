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


def _clip(rng: Generator, canvas: Picture, centre: np.ndarray) -> None:
    """A clamp, tape or a label: a few overlapping bars, with a rivet."""
    size, angle, ink = np.exp(rng.uniform(2, 4.2)), rng.uniform(0, 180), _ink(rng, 200)
    if rng.random() < 0.5:
        ink = _ink(rng, 20)
    for _ in range(rng.integers(1, 4)):
        sides = size * rng.uniform([0.6, 0.15], [1.3, 0.6])
        shape = rng.normal(centre, size / 6).tolist(), sides.tolist(), angle + rng.normal(0, 20)
        cv2.fillConvexPoly(canvas, cv2.boxPoints(shape).astype(np.int32), ink, cv2.LINE_AA)
    if rng.random() < 0.5:
        rivet = centre.astype(int).tolist()
        cv2.circle(canvas, rivet, int(size / 10), _ink(rng, 220), -1, cv2.LINE_AA)


def _clips(rng: Generator, canvas: Picture) -> None:
    for _ in range(rng.integers(1, 3)):
        _clip(rng, canvas, rng.uniform(0, len(canvas), 2))


def _stains(rng: Generator, canvas: Picture) -> None:
    """Smears, glare and worn print."""
    size = len(canvas)
    cover = (_noise(rng, size, *rng.integers(4, 24, 2)) - rng.uniform(0.8, 2)).clip(0, 0.7)
    cover *= (0.8 + 0.3 * _noise(rng, size, 70, 70)).clip(0, 1)
    canvas[:] = cv2.blendLinear(_surface(rng, size), canvas, cover, 1 - cover)


def _planks(rng: Generator, size: int) -> Picture:
    grain = 1 + 0.15 * _noise(rng, size, 4, 90) + 0.2 * _noise(rng, size, 5, 7)
    colour = np.array([0.45, 0.6, 1]) * rng.uniform(0.8, 1.2, 3) * rng.uniform(25, 150)
    wood = np.asarray(cv2.merge([cv2.convertScaleAbs(grain, alpha=c) for c in colour]))
    wood[:: rng.integers(20, 120)] //= 3
    for _ in range(rng.integers(0, 5)):  # knots
        centre, axes = rng.integers(0, size, 2).tolist(), rng.integers(2, [14, 7]).tolist()
        cv2.ellipse(wood, centre, axes, 0, 0, 360, list(colour / 2), -1, cv2.LINE_AA)
    return np.rot90(wood, int(rng.integers(2))).copy()


def _rim(rng: Generator, canvas: Picture, scenery: Picture) -> None:
    """The edge of a dish or a sheet, with wood, machinery or the dark beyond it."""
    size = len(canvas)
    beyond = _planks(rng, size) if rng.random() < 0.45 else scenery
    beyond = np.asarray(cv2.convertScaleAbs(beyond, alpha=rng.uniform(0.1, 0.9)))
    for draw in (_clips, _screws, _clips):
        if rng.random() < 0.4:
            draw(rng, beyond)
    reach, angle = size * np.exp(rng.uniform(-0.9, 1.2)), rng.uniform(0, 2 * np.pi)
    away = (reach - size * rng.uniform(0.15, 0.45)) * np.array([np.cos(angle), np.sin(angle)])
    if rng.random() < 0.5:
        turns = np.linspace(0, 2 * np.pi, 120)
        outline = size / 2 + away + reach * np.column_stack([np.cos(turns), np.sin(turns)])
    else:
        sheet = (size / 2 + away).tolist(), [2 * reach, 1.7 * reach], rng.normal(0, 4)
        outline = cv2.boxPoints(sheet) + rng.normal(0, 3, (4, 2))
    points = [outline.astype(np.int32)]
    outside = cv2.fillPoly(np.zeros((size, size), np.uint8), points, (1,)) == 0
    canvas[outside] = beyond[outside]
    cv2.polylines(canvas, points, True, _ink(rng, 230), int(rng.integers(1, 6)), cv2.LINE_AA)
    if len(outline) == 4:
        for along in (0, rng.random()):
            for place in outline + along * (np.roll(outline, 1, 0) - outline):
                _clip(rng, canvas, place)


def _dirt(rng: Generator, canvas: Picture) -> None:
    for _ in range(int(np.exp(rng.uniform(1, 5)))):
        reach = rng.choice([0.8, 1.5, 10], p=[0.7, 0.26, 0.04])  # specks, crumbs and hairs
        path = rng.uniform(0, len(canvas), 2) + rng.normal(0, reach, (4, 2)).cumsum(0)
        cv2.polylines(canvas, [path.astype(np.int32)], False, _ink(rng, 180), 1, cv2.LINE_AA)


CLUTTER = (
    (_grid, 0.25),
    (_dirt, 0.7),
    (_stains, 0.3),
    (_screws, 0.4),
    (_scale_bar, 0.15),
    (_writing, 0.15),
    (_clips, 0.15),
)


def draw_background(rng: Generator, scenery: Picture) -> Picture:
    """As large as `scenery`, a square of any photo without insects, which may show beyond a rim."""
    size = len(scenery)
    canvas = _surface(rng, size)
    for draw, share in CLUTTER:
        if rng.random() < share:
            draw(rng, canvas)
    if rng.random() < 0.35:
        _rim(rng, canvas, scenery)
    return np.asarray(cv2.GaussianBlur(canvas, (0, 0), rng.uniform(0.3, 1.1)))
