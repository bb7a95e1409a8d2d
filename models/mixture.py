"""What a pest model trains on: close-ups, crowded photos, and trap scenes made from both."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np
from numpy.random import Generator

from station.vision.boxes import shared_areas
from station.vision.bundle import UNNAMED
from station.vision.detector import SMALL_SHARE
from station.vision.network import PAD_GREY
from station.vision.photo import Picture
from station.vision.tiles import FINEST_PX

from . import augment
from .backgrounds import draw_background
from .cutouts import Cutout, cut_out
from .dataset import Dataset, Labelled
from .leaf_views import Leaf, leaf_view, plain_backdrop
from .paper_views import PAPER_VIEWS
from .recipe import Recipe
from .scenes import scatter
from .teacher import with_hints

SHARES = {"close_up": 0.48, "mosaic": 0.1, "detail": 0.03, "crowd": 0.13, "scene": 0.26}
# No trap's camera could tell these, so they are kept out of its scenes.
TOO_SMALL = {"aphid", "mite"}


@dataclass(frozen=True)
class Mixture:
    recipe: Recipe
    classes: list[str]
    close_ups: list[Labelled]
    crowds: list[Labelled]
    cutouts: list[Cutout]

    @property
    def photos(self) -> int:
        return len(self.close_ups) + len(self.crowds)

    def draw(self, rng: Generator) -> Labelled:
        size, input_px = self.recipe.crop_px, self.recipe.input_px
        if self.recipe.views == "leaf":
            sample = leaf_view(rng, self._leaves, size)
            return replace(sample, picture=augment.relight(rng, sample.picture))
        if self.recipe.views != "trap":
            photos = self.close_ups + self.crowds
            return PAPER_VIEWS[self.recipe.views](rng, photos[rng.integers(len(photos))], size)
        match rng.choice(list(SHARES), p=list(SHARES.values())):
            case "mosaic":
                parts = [
                    self._close_up(rng, size // 2, rng.uniform(0.4, 0.95) * input_px)
                    for _ in range(4)
                ]
                sample = augment.mosaic(parts)
            case "detail":
                sample = self._detail(rng, size)
            case "crowd" if self.crowds:
                sample = self._crowd(rng, size, on_insect=rng.random() < 0.8)
            case "scene" if self.cutouts:
                background = self._background(rng, size)
                sample = scatter(rng, background, self.cutouts, self.classes.index(UNNAMED))
            case _:
                sample = self._close_up(rng, size, rng.uniform(0.6, 1.25) * input_px)
        return replace(sample, picture=augment.relight(rng, sample.picture))

    def _background(self, rng: Generator, size: int) -> Picture:
        if self.crowds and rng.random() < 0.35:
            real = self._crowd(rng, size, on_insect=False)
            if not len(real.truth):
                return real.picture
        scenery = self._scenery(rng, size)
        return scenery if rng.random() < 0.15 else draw_background(rng, scenery)

    def _detail(self, rng: Generator, size: int) -> Labelled:
        """What a tile of a large photo sees: soil, a leaf, or a wing that is no insect."""
        photo = self.close_ups[rng.integers(len(self.close_ups))]
        scale = rng.uniform(2, 5.5) * self.recipe.input_px / max(photo.picture.shape)
        return augment.view(rng, photo, (size, size), scale, on_insect=False)

    def _scenery(self, rng: Generator, size: int) -> Picture:
        """A square of a close-up that no box reaches into, or grey if none turns up."""
        for _ in range(50):
            photo = self.close_ups[rng.integers(len(self.close_ups))]
            extent = np.array(photo.picture.shape[1::-1])
            side = 1 + int(extent.min() * rng.uniform(0.25, 0.6))
            x, y = rng.integers(0, extent - side + 1)
            square = np.array([[x, y, x + side, y + side]], np.float32)
            if len(photo.truth) <= 1 and not shared_areas(square, photo.truth).any():
                return np.asarray(cv2.resize(photo.picture[y:, x:][:side, :side], (size, size)))
        return np.full((size, size, 3), PAD_GREY, np.uint8)

    @cached_property
    def _leaves(self) -> list[Leaf]:
        return [Leaf(photo, plain_backdrop(photo.picture)) for photo in self.close_ups]

    @cached_property
    def _close_up_odds(self) -> list[float]:
        """Photos of rare classes come up more often, by the square root of their rarity."""
        kinds = np.array([int(p.truth[0, 4]) if len(p.truth) else -1 for p in self.close_ups]) + 1
        odds = np.bincount(kinds)[kinds] ** -0.5
        return list(odds / odds.sum())

    def _close_up(self, rng: Generator, size: int, longer_side_px: float) -> Labelled:
        photo = self.close_ups[rng.choice(len(self.close_ups), p=self._close_up_odds)]
        scale = longer_side_px / max(photo.picture.shape[:2])
        sizes = (photo.truth[:, 2:4] - photo.truth[:, :2]).max(1)
        if len(sizes) and np.median(sizes) < SMALL_SHARE * max(photo.picture.shape):
            scale *= rng.uniform(1, 1.7)  # The detector takes a closer look at small insects.
        return augment.view(rng, photo, (size, size), scale, on_insect=True)

    def _crowd(self, rng: Generator, size: int, *, on_insect: bool) -> Labelled:
        photo = self.crowds[rng.integers(len(self.crowds))]
        scale = np.exp(rng.uniform(np.log(0.45), np.log(1.25)))
        sample = augment.view(rng, photo, (size, size), scale, on_insect=on_insect)
        if rng.random() < 0.35:
            return Labelled(augment.recolour_card(rng, sample.picture), sample.truth)
        return sample


def _train_photos(datasets: list[Dataset], classes: list[str], enough_px: int) -> list[Labelled]:
    """With each data set's own class numbers turned into those of `classes`."""
    photos = []
    for dataset in datasets:
        numbers = np.array([classes.index(name) for name in dataset.classes])
        for entry in dataset.split("train"):
            photo = entry.load(enough_px)
            photo.truth[:, 4] = numbers[photo.truth[:, 4].astype(int)]
            photos.append(photo)
    return photos


def load_mixture(close_ups: list[Dataset], crowds: list[Dataset], recipe: Recipe) -> Mixture:
    """Reads train splits only. Classes of one name are one class."""
    classes = list(dict.fromkeys(name for d in close_ups + crowds for name in d.classes))
    near = _train_photos(close_ups, classes, 2 * recipe.input_px)
    far = _train_photos(crowds, classes, FINEST_PX)
    if recipe.teacher:
        near = with_hints(near)
    cut = []
    if recipe.views == "trap" and UNNAMED in classes:
        with ThreadPoolExecutor() as pool:
            cut = [c for c in pool.map(cut_out, near) if c and classes[c.label] not in TOO_SMALL]
    # Most of what a lamp draws is by-catch.
    by_catch = [cutout for cutout in cut if classes[cutout.label] == UNNAMED]
    return Mixture(recipe, classes, near, far, cut + by_catch)
