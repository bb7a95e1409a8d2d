"""Views of leaves in which the backdrop says nothing of the disease.

In lab photos rust lies on black, the blights on grey, and a healthy leaf fills the frame. So
each class is shown on every backdrop, and leaves that fill the frame are cut to a blade's shape.
"""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from numpy.random import Generator

from station.vision.boxes import Floats, areas
from station.vision.photo import Picture

from . import augment
from .dataset import Labelled

LEAST_BACKDROP = 0.04
MOST_BACKDROP_GRAIN = 3.5
FILLS_THE_FRAME = 0.88
# Photos taken in a crop are few, and they are what a scout will bring.
FIELD_WEIGHT = 3.5
SHARES = {"alone": 0.6, "mosaic": 0.12, "crowded": 0.16, "laid_out": 0.12}


@dataclass(frozen=True)
class Leaf:
    photo: Labelled
    backdrop: Picture | None
    """Its mask, where the leaf lies on plain black or grey."""

    @property
    def fills_the_frame(self) -> bool:
        pixels = self.photo.picture[..., 0].size
        alone = len(self.photo.truth) == 1 and self.backdrop is None
        return alone and areas(self.photo.truth)[0] > FILLS_THE_FRAME * pixels

    @cached_property
    def weight(self) -> float:
        staged = self.backdrop is not None or (self.fills_the_frame and _square(self.photo.picture))
        return 1 if staged else FIELD_WEIGHT


def _square(picture: Picture) -> bool:
    """As lab photos are. Among others, a bluish leaf would too often pass for a backdrop."""
    return picture.shape[0] == picture.shape[1]


def plain_backdrop(picture: Picture) -> Picture | None:
    """Smooth regions that reach the border, and are black or no greener than they are blue."""
    if not _square(picture):
        return None
    soft = cv2.blur(picture, (3, 3)).astype(int)
    plain = (soft.max(2) < 20) | (soft[..., 0] >= soft[..., 1] - 2)
    opened = cv2.morphologyEx(plain.astype(np.uint8), cv2.MORPH_OPEN, np.ones((5, 5), np.uint8))
    regions = cv2.connectedComponents(opened)[1]
    border = np.concatenate([regions[0], regions[-1], regions[:, 0], regions[:, -1]])
    mask = np.isin(regions, border[border > 0])
    if mask.mean() < LEAST_BACKDROP or np.abs(picture - soft)[mask].mean() > MOST_BACKDROP_GRAIN:
        return None
    return np.asarray(cv2.dilate(mask.astype(np.uint8), np.ones((3, 3), np.uint8)))


def _surroundings(rng: Generator, others: list[Leaf], size: tuple[int, int]) -> Picture:
    """Plain, as in a lab, or another photo far out of focus, as behind a leaf in a crop."""
    if rng.random() < 0.25:
        shade = rng.choice([0, rng.uniform(60, 230)]) * rng.uniform(0.9, 1.1, 3)
        return np.full((*size[::-1], 3), shade, np.uint8)
    other = others[rng.integers(len(others))].photo.picture
    coarse = cv2.resize(other, rng.integers(6, 28, 2).tolist(), interpolation=cv2.INTER_AREA)
    blurred = cv2.resize(coarse, size, interpolation=cv2.INTER_CUBIC)
    return np.asarray(cv2.convertScaleAbs(blurred, alpha=rng.uniform(0.35, 1.2)))


def _beside_a_blade(rng: Generator, width: int, height: int) -> Picture:
    """The mask of what lies outside a bent, tapering band across the photo."""
    along = np.linspace(-0.5, 0.5, width)
    middle = 0.5 + rng.uniform(-0.2, 0.2) * along + rng.uniform(-0.3, 0.3) * along**2
    half = rng.uniform(0.22, 0.45) * (1 + rng.uniform(-0.7, 0.7) * along)
    return (np.abs(np.linspace(0, 1, height)[:, None] - middle) > half).astype(np.uint8)


def _restaged(rng: Generator, leaf: Leaf, others: list[Leaf]) -> Labelled:
    photo, mask, truth = leaf.photo, leaf.backdrop, leaf.photo.truth
    height, width = photo.picture.shape[:2]
    if leaf.fills_the_frame and rng.random() < 0.55:
        mask = _beside_a_blade(rng, width, height)
        x, y, across, down = cv2.boundingRect(1 - mask)
        truth = np.array([[x, y, x + across, y + down, truth[0, 4]]], np.float32)
    if mask is None or rng.random() < 0.15:
        return photo
    share = cv2.blur(mask.astype(np.float32), (3, 3))
    behind = _surroundings(rng, others, (width, height))
    hints = photo.hints
    if hints is not None:
        kept = cv2.resize(1 - share, hints.shape[1::-1], interpolation=cv2.INTER_AREA)
        hints = hints * kept[..., None]
    picture = cv2.blendLinear(behind, photo.picture, share, 1 - share)
    return Labelled(np.asarray(picture), truth, hints)


def _blade(rng: Generator, leaf: Leaf, size: int) -> tuple[Picture, Floats]:
    """The leaf, long and narrow, somewhere in a square. Also its share of each pixel."""
    height, width = leaf.photo.picture.shape[:2]
    beside = _beside_a_blade(rng, width, height) if leaf.backdrop is None else leaf.backdrop
    sides = size * rng.uniform(0.5, 1.1) * np.array([1, rng.uniform(0.3, 0.7)])
    degrees = rng.choice([0, 90]) + rng.normal(0, 20)
    linear = augment.rotation(degrees) @ np.diag(sides / (width, height))
    shift = rng.uniform(0.15, 0.85, 2) * size - linear @ (width / 2, height / 2)
    layers = np.dstack([leaf.photo.picture, 255 - 255 * beside])
    placed = cv2.warpAffine(layers, np.column_stack([linear, shift]), (size, size))
    return placed[..., :3].astype(np.uint8), np.asarray(placed[..., 3] / 255, np.float32)


def _among_others(rng: Generator, scene: Labelled, leaves: list[Leaf]) -> Labelled:
    """Nearly every photo has one leaf, and a crop has many. So more are laid over the scene."""
    picture, truth = scene.picture, scene.truth
    whole = [leaf for leaf in leaves if leaf.backdrop is not None or leaf.fills_the_frame]
    for leaf in [whole[n] for n in rng.integers(len(whole), size=4)] if whole else []:
        blade, share = _blade(rng, leaf, len(picture))
        x, y, across, down = cv2.boundingRect((share > 0.5).astype(np.uint8))
        hidden = [share[y1:y2, x1:x2].mean() for x1, y1, x2, y2, _ in truth.astype(int)]
        if min(across, down) > 16 and max(hidden, default=0) < 0.25:
            picture = np.asarray(cv2.blendLinear(blade, picture, share, 1 - share))
            box = [x, y, x + across, y + down, leaf.photo.truth[0, 4]]
            truth = np.vstack([truth, box], dtype=np.float32)
    return Labelled(picture, truth)


def leaf_view(rng: Generator, leaves: list[Leaf], size: int) -> Labelled:
    weights = np.array([leaf.weight for leaf in leaves])

    def one(side: int, least: float = 0.75, most: float = 1.45) -> Labelled:
        photo = _restaged(rng, leaves[rng.choice(len(leaves), p=weights / weights.sum())], leaves)
        scale = np.exp(rng.uniform(np.log(least), np.log(most))) * side / max(photo.picture.shape)
        return augment.view(rng, photo, (side, side), scale, on_insect=True, most_stretch=0.25)

    match rng.choice(list(SHARES), p=list(SHARES.values())):
        case "mosaic":
            return augment.mosaic([one(size // 2) for _ in range(4)])
        case "crowded":
            return _among_others(rng, one(size, 0.6, 1.1), leaves)
        case "laid_out":
            bare = Labelled(_surroundings(rng, leaves, (size, size)), np.zeros((0, 5), np.float32))
            return _among_others(rng, bare, leaves)
    return one(size)
