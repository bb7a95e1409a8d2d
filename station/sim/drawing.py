"""Draws a belt with moths and beetles, at the camera's 12 MP, and says on it that it is drawn."""

from collections.abc import Iterable

import cv2
import numpy as np
from numpy.random import Generator

from station.vision.photo import Picture

from .world import Insect

WIDTH, HEIGHT = 4056, 3040
BELT_BGR = (224, 228, 226)
LABEL = "DRAWN BY THE SIMULATOR"
SPRITE_PX = 256

# Right halves, head up, in units of the insect's length from its middle.
MOTH_WING = [(0, -0.34), (0.1, -0.33), (0.22, -0.05), (0.36, 0.33), (0.24, 0.43), (0.02, 0.36)]
FEELER = [(0.02, -0.42), (0.1, -0.5), (0.22, -0.52)]
LEGS = [
    [(0.1, -0.2), (0.26, -0.28), (0.3, -0.42)],
    [(0.15, 0), (0.34, 0), (0.42, 0.12)],
    [(0.15, 0.14), (0.3, 0.26), (0.33, 0.46)],
]

Colour = tuple[float, ...]


def _both_sides(half: list[tuple[float, float]] | np.ndarray) -> list[np.ndarray]:
    sides = [np.array(half) * (way, 1) for way in (-1, 1)]
    return [((side * 0.8 + 0.5) * SPRITE_PX).astype(np.int32) for side in sides]


def _oval(
    sprite: Picture, at: tuple[float, float], radii: tuple[float, float], ink: Colour
) -> None:
    axes = (np.array(radii) * 0.8 * SPRITE_PX).astype(int).tolist()
    for (centre,) in _both_sides([at]):
        cv2.ellipse(sprite, centre.tolist(), axes, 0, 0, 360, ink, cv2.FILLED, cv2.LINE_AA)


def _shade(bgr: np.ndarray, brightness: float) -> Colour:
    return (*(bgr * brightness).clip(0, 255).tolist(), 255)


def _moth(rng: Generator, sprite: Picture) -> None:
    bgr = np.array([80, 120, 155]) * rng.uniform(0.6, 1.25) + rng.normal(0, 8, 3)
    wing = np.array(MOTH_WING) * (rng.uniform(0.8, 1.3), 1)
    cv2.polylines(sprite, _both_sides(FEELER) + _both_sides(LEGS[0]), False, _shade(bgr, 0.5), 2)
    for side in _both_sides(wing):
        cv2.fillPoly(sprite, [side], _shade(bgr, 1), cv2.LINE_AA)
    for share in np.linspace(0, 1, 7):  # veins
        vein = np.array([wing[1], wing[3] * share + wing[5] * (1 - share)])
        cv2.polylines(sprite, _both_sides(vein), False, _shade(bgr, 0.8), 1, cv2.LINE_AA)
    for share in (0.5, 0.85):  # wavy bands
        band = np.linspace(wing[5], wing[3], 7) * share + wing[0] * (1 - share)
        wavy = _both_sides(band + rng.normal(0, 0.012, band.shape))
        cv2.polylines(sprite, wavy, False, _shade(bgr, rng.choice([0.55, 1.3])), 3, cv2.LINE_AA)
    _oval(sprite, (0.13, 0), (0.03, 0.04), _shade(bgr, 0.5))
    _oval(sprite, (0, -0.25), (0.095, 0.14), _shade(bgr, 0.75))
    _oval(sprite, (0, -0.39), (0.05, 0.05), _shade(bgr, 0.55))


def _beetle(rng: Generator, sprite: Picture) -> None:
    bgr = np.array([30, 50, 85]) * rng.uniform(0.5, 1.3) + rng.normal(0, 6, 3)
    limbs = [side for limb in [FEELER, *LEGS] for side in _both_sides(limb)]
    cv2.polylines(sprite, limbs, False, _shade(bgr, 0.6), 5, cv2.LINE_AA)
    _oval(sprite, (0, -0.36), (0.09, 0.08), _shade(bgr, 0.6))
    _oval(sprite, (0, -0.22), (0.18, 0.12), _shade(bgr, 0.8))
    _oval(sprite, (0, 0.12), (0.23, 0.31), _shade(bgr, 1))
    _oval(sprite, (0.1, 0.04), (0.025, 0.13), _shade(bgr + 25, 1.5))
    cv2.polylines(sprite, _both_sides([(0, -0.16), (0, 0.42)]), False, _shade(bgr, 0.3), 2)


def _sprite(seed: int) -> Picture:
    rng = np.random.default_rng(seed)
    sprite = np.zeros((SPRITE_PX, SPRITE_PX, 4), np.uint8)
    draw, size_px = (
        (_moth, rng.uniform(170, 300)) if rng.random() < 0.65 else (_beetle, rng.uniform(90, 190))
    )
    draw(rng, sprite)
    scales = cv2.resize(rng.normal(1, 0.12, (64, 64)), sprite.shape[:2])
    sprite[..., :3] = (sprite[..., :3] * scales[..., None]).clip(0, 255)
    pose = cv2.getRotationMatrix2D((SPRITE_PX / 2,) * 2, rng.uniform(0, 360), size_px / SPRITE_PX)
    pose[:, 2] = pose[:, 2] + (size_px - SPRITE_PX) / 2
    return np.asarray(cv2.warpAffine(sprite, pose, (int(size_px),) * 2))


def draw_belt(insects: Iterable[Insect]) -> Picture:
    belt = np.empty((HEIGHT, WIDTH, 3), np.uint8)
    cv2.rectangle(belt, (0, 0), (WIDTH, HEIGHT), BELT_BGR, cv2.FILLED)
    for insect in insects:
        sprite = _sprite(insect.seed)
        left = max(0, int(insect.x * WIDTH) - len(sprite) // 2)
        top = max(0, int(insect.y * HEIGHT) - len(sprite) // 2)
        window = belt[top : top + len(sprite), left : left + len(sprite)]
        sprite = sprite[: window.shape[0], : window.shape[1]]
        # The sprite was drawn on black, so its colours are already weighted by its alpha.
        window[:] = (window * (1 - sprite[..., 3:] / 255) + sprite[..., :3]).clip(0, 255)
    cv2.putText(belt, LABEL, (60, 130), cv2.FONT_HERSHEY_SIMPLEX, 3, (130,) * 3, 4, cv2.LINE_AA)
    return belt
