"""The augmentations of the two papers, each on the whole photo in a square."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator

from .augment import noisy, rotation, warp
from .dataset import Labelled


def _squared(photo: Labelled, size: int, linear: np.ndarray) -> Labelled:
    extent = np.array(photo.picture.shape[1::-1])
    fitted = linear * size / extent.max()
    return warp(photo, (size, size), fitted, (size - fitted @ extent) / 2)


def _as_the_pest_paper(rng: Generator, photo: Labelled, size: int) -> Labelled:
    mirror = np.diag([rng.choice([-1, 1]), 1])
    tilt = rng.uniform(-15, 15) if rng.random() < 0.4 else 0
    kept = 0.8 if rng.random() < 0.3 else 1  # A centre crop. The paper does not say of how much.
    scale = rng.uniform(0.7, 1.3) if rng.random() < 0.4 else 1
    return _squared(photo, size, rotation(tilt) @ mirror * scale / kept)


def _as_the_leaf_paper(rng: Generator, photo: Labelled, size: int) -> Labelled:
    square = _squared(photo, size, np.eye(2))
    return replace(square, picture=noisy(rng, square.picture, rng.uniform(0, 15)))


PAPER_VIEWS = {"pest-paper": _as_the_pest_paper, "leaf-paper": _as_the_leaf_paper}
