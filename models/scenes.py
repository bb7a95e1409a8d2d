"""Pastes cut-out insects on a background, at a trap's scale and at any rotation."""

import cv2
import numpy as np
from numpy.random import Generator

from station.vision.boxes import Floats
from station.vision.photo import Picture, resized

from .cutouts import Cutout
from .dataset import Labelled

# Below this size no species can be told, so the right answer is "some insect".
SMALLEST_NAMED_PX = 36
MOST_HIDDEN = 0.3


def _posed(rng: Generator, cutout: Cutout, size_px: int) -> Picture:
    sprite = resized(cutout.bgra, size_px)[:, :: rng.choice([-1, 1])]
    height, width = sprite.shape[:2]
    side = int(np.hypot(height, width)) + 6
    turn = cv2.getRotationMatrix2D((width / 2, height / 2), rng.uniform(0, 360), 1)
    turn[:, 2] += (side - width) / 2, (side - height) / 2
    return np.asarray(cv2.warpAffine(sprite, turn, (side, side), borderMode=cv2.BORDER_CONSTANT))


def _tint(rng: Generator, *, any_colour: bool) -> Floats:
    """By-catch comes in every colour and from black to white. A pest keeps its own."""
    if not any_colour:
        return np.full(3, rng.uniform(0.55, 1.25), np.float32)
    gain = rng.choice([1, 0.45, 1.6], p=[0.55, 0.3, 0.15])
    return (gain * rng.lognormal(0, 0.15) * rng.lognormal(0, 0.1, 3)).astype(np.float32)


def _paste(rng: Generator, window: Picture, sprite: Picture, tint: Floats, shadow: float) -> None:
    alpha = sprite[..., 3:].astype(np.float32) / 255
    shade = cv2.blur(np.roll(alpha, 1 + len(alpha) // 40, (0, 1)), (5, 5))[..., None]
    haze = rng.uniform(0, 0.5) if rng.random() < 0.15 else 0  # pale, translucent wings
    cover = alpha * (1 - haze)
    blend = window * (1 - shadow * shade) * (1 - cover) + sprite[..., :3] * (tint * cover)
    window[:] = blend.clip(0, 255)


def scatter(rng: Generator, background: Picture, cutouts: list[Cutout], unnamed: int) -> Labelled:
    """A scene that runs from an empty belt to a heap of one kind."""
    size = len(background)
    typical_px = np.exp(rng.uniform(np.log(16), np.log(size * 0.55)))
    room = min(160, int(2.6 * (size / typical_px) ** 2))
    heap = rng.random() < 0.35
    count = int(room * rng.uniform(0.5, 1)) if heap else int(rng.integers(0, min(room, 10) + 1))
    kinds = rng.integers(len(cutouts), size=rng.integers(1, 7) if heap else 16)
    shadow = rng.uniform(0, 0.5)
    tints = {kind: _tint(rng, any_colour=cutouts[kind].label == unnamed) for kind in kinds}

    margin = size  # room for sprites that hang over the edge
    canvas = np.pad(background, ((margin, margin), (margin, margin), (0, 0)))
    taken = np.zeros(canvas.shape[:2], bool)
    truth: list[tuple[int, ...]] = []
    for _ in range(count):
        kind = rng.choice(kinds)
        cutout = cutouts[kind]
        size_px = int(np.clip(typical_px * rng.lognormal(0, 0.2 if heap else 0.4), 11, size * 0.9))
        sprite = _posed(rng, cutout, size_px)
        body = sprite[..., 3] > 100
        left, top = rng.integers(size_px // 6, size - size_px // 6, 2) - len(sprite) // 2
        area = np.s_[
            margin + top : margin + top + len(sprite), margin + left : margin + left + len(sprite)
        ]
        if (taken[area] & body).sum() >= MOST_HIDDEN * body.sum():
            continue
        x, y, width, height = cv2.boundingRect(body.astype(np.uint8))
        if any(
            left + x < x1 and top + y < y1 and left + x + width > x2 and top + y + height > y2
            for x1, y1, x2, y2, _ in truth
        ):
            continue  # It would bury a smaller one.
        _paste(rng, canvas[area], sprite, tints[kind] * rng.uniform(0.85, 1.15), shadow)
        taken[area] |= body
        label = cutout.label if size_px >= SMALLEST_NAMED_PX else unnamed
        truth.append((left + x, top + y, left + x + width, top + y + height, label))
    boxes = np.array(truth, np.float32).reshape(-1, 5)
    boxes[:, :4] = boxes[:, :4].clip(0, size)
    return Labelled(canvas[margin:-margin, margin:-margin].copy(), boxes)
