"""What a pest model trains on: close-ups, crowded photos, and trap scenes made from both."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.random import Generator

from station.errors import StationError
from station.vision.bundle import UNNAMED
from station.vision.photo import Picture
from station.vision.tiles import OVERVIEW_PX

from . import augment
from .backgrounds import draw_background
from .cutouts import Cutout, cut_out
from .dataset import Labelled, class_names, load_split
from .scenes import scatter

SHARES = {"close_up": 0.45, "mosaic": 0.13, "detail": 0.04, "crowd": 0.11, "scene": 0.27}
# No trap's camera could tell these, so they are kept out of its scenes.
TOO_SMALL = {"aphid", "mite"}


@dataclass(frozen=True)
class Mixture:
    classes: list[str]
    close_ups: list[Labelled]
    crowds: list[Labelled]
    cutouts: list[Cutout]

    def draw(self, rng: Generator, size: int) -> Labelled:
        match rng.choice(list(SHARES), p=list(SHARES.values())):
            case "mosaic":
                parts = [self._close_up(rng, size // 2, rng.uniform(130, 300)) for _ in range(4)]
                sample = augment.mosaic(parts)
            case "detail":
                # What a tile of a large photo sees: soil, a leaf, or a wing that is no insect.
                photo = self.close_ups[rng.integers(len(self.close_ups))]
                sample = augment.view(
                    rng, photo, (size, size), rng.uniform(1.5, 4), on_insect=False
                )
            case "crowd" if self.crowds:
                sample = self._crowd(rng, size, on_insect=rng.random() < 0.8)
            case "scene" if self.cutouts:
                background = self._background(rng, size)
                sample = scatter(rng, background, self.cutouts, self.classes.index(UNNAMED))
            case _:
                sample = self._close_up(rng, size, rng.uniform(0.6, 1.25) * OVERVIEW_PX)
        return replace(sample, picture=augment.relight(rng, sample.picture))

    def _background(self, rng: Generator, size: int) -> Picture:
        if self.crowds and rng.random() < 0.35:
            real = self._crowd(rng, size, on_insect=False)
            if not len(real.truth):
                return real.picture
        return draw_background(rng, size)

    @cached_property
    def _close_up_odds(self) -> list[float]:
        """Photos of rare classes come up more often, by the square root of their rarity."""
        kinds = np.array([int(p.truth[0, 4]) if len(p.truth) else -1 for p in self.close_ups]) + 1
        odds = np.bincount(kinds)[kinds] ** -0.5
        return list(odds / odds.sum())

    def _close_up(self, rng: Generator, size: int, longer_side_px: float) -> Labelled:
        photo = self.close_ups[rng.choice(len(self.close_ups), p=self._close_up_odds)]
        scale = longer_side_px / max(photo.picture.shape[:2])
        return augment.view(rng, photo, (size, size), scale, on_insect=True)

    def _crowd(self, rng: Generator, size: int, *, on_insect: bool) -> Labelled:
        photo = self.crowds[rng.integers(len(self.crowds))]
        scale = np.exp(rng.uniform(np.log(0.45), np.log(1.25)))
        sample = augment.view(rng, photo, (size, size), scale, on_insect=on_insect)
        if rng.random() < 0.35:
            return Labelled(augment.recolour_card(rng, sample.picture), sample.truth)
        return sample


def load_mixture(close_ups: list[Path], crowds: list[Path]) -> Mixture:
    """Reads train splits only."""
    classes = class_names(close_ups[0])
    for dataset in close_ups + crowds:
        if class_names(dataset) != classes or UNNAMED not in classes:
            raise StationError(
                f"{dataset} must list the classes of {close_ups[0]}, with {UNNAMED} among them."
            )
    near, far = ([p for d in sets for p in load_split(d, "train")] for sets in (close_ups, crowds))
    with ThreadPoolExecutor() as pool:
        cut = [c for c in pool.map(cut_out, near) if c and classes[c.label] not in TOO_SMALL]
    # Most of what a lamp draws is by-catch.
    by_catch = [cutout for cutout in cut if classes[cutout.label] == UNNAMED]
    return Mixture(classes, near, far, cut + by_catch)
