"""Finds the insects in a photo of any size, then names those that it can."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cv2
import numpy as np

from . import tiles
from .boxes import VOTING_SCORE, Candidates, voted
from .bundle import UNNAMED, Bundle
from .detection import Detection, Finding
from .network import Network
from .patches import WHOLE, Patch, patches
from .photo import Photo, read_photo

LOWEST_SCORE = 1e-4
# Bounds the work of suppression at the very low scores of an evaluation.
MOST_CELLS_A_TILE = 8000
# A close-up gets a second look if its best box is in doubt, and a closer one if its insects
# span less than SMALL_SHARE of it.
SURELY_FOUND, SURELY_NAMED = 0.5, 0.85
WORTH_A_LOOK, SMALL_SHARE, CLOSER = 0.25, 0.2, 1.4


class Detector:
    def __init__(self, bundle: Bundle, threads: int = 1, *, every_tile: bool = False) -> None:
        """`every_tile` runs the network on bare belt too, to show what passing over it costs."""
        self._every_tile = every_tile
        self.manifest = bundle.manifest
        self._tiled = bundle.manifest.subject == "insects"
        self._network = Network(bundle)
        self._pool = ThreadPoolExecutor(threads)
        cv2.setNumThreads(1)  # The tiles keep every thread busy already.

    def read(self, path: Path) -> Photo:
        return read_photo(path, tiles.ENOUGH_PX if self._tiled else 2 * self.manifest.input_px)

    def detect(self, photo: Photo, min_score: float | None = None) -> Finding:
        """With `min_score`, every box above it comes under its likeliest class, for evaluation."""
        sure = self.manifest.thresholds.found
        floor = sure if min_score is None else min(min_score, sure)
        return self.name(photo, self.find(photo, max(floor, LOWEST_SCORE)), min_score)

    def name(self, photo: Photo, insects: Candidates, min_score: float | None = None) -> Finding:
        thresholds, classes = self.manifest.thresholds, self.manifest.classes
        if min_score is None:
            insects = insects[insects.found >= thresholds.found]
        labels, odds = insects.odds.argmax(1), insects.odds.max(1)
        scores = insects.found * odds
        if min_score is None and UNNAMED in classes:
            labels[odds < thresholds.named] = classes.index(UNNAMED)
            scores = np.where(labels == classes.index(UNNAMED), insects.found, scores)
        order = np.argsort(-scores, kind="stable")[: np.count_nonzero(scores >= (min_score or 0))]
        columns = labels, scores.astype(float).round(4), insects.boxes.astype(float).round(1)
        detections = [
            Detection(classes[label], score, tuple(box))
            for label, score, box in zip(*(c[order].tolist() for c in columns), strict=True)
        ]
        return Finding(photo.width, photo.height, detections)

    def find(self, photo: Photo, floor: float) -> Candidates:
        """One candidate for each insect that scores `floor` or more, whatever its species."""
        input_px, faintest = self.manifest.input_px, min(floor, VOTING_SCORE)
        scales = tiles.scales(max(photo.picture.shape), input_px) if self._tiled else [input_px]
        if scales == [input_px]:
            insects = self._in_close_up(photo, faintest)
        else:
            insects = self._in_tiles(photo, scales, faintest, floor)
        return insects[insects.found >= floor]

    def _cells(
        self, photo: Photo, tile: tiles.Tile, floor: float, parts: Sequence[Patch] = (WHOLE,)
    ) -> Candidates:
        seen = [Candidates.none(len(self.manifest.classes))]
        for down, across in parts:
            cells = self._network.look(tile.picture[down, across], floor)
            seen.append(cells.with_boxes(cells.boxes + [across.start, down.start] * 2))
        cells = tile.place(Candidates.joined(seen), photo.width, photo.height)
        return cells[np.argsort(-cells.found, kind="stable")[:MOST_CELLS_A_TILE]]

    def _insects(self, *looks: Candidates) -> Candidates:
        thresholds = self.manifest.thresholds
        return voted(list(looks), thresholds.overlap).without_nested(thresholds.found)

    def _in_close_up(self, photo: Photo, floor: float) -> Candidates:
        """Where the first look leaves doubt, a second one at the mirrored photo has its say."""
        input_px = self.manifest.input_px
        first = self._cells(photo, tiles.whole(photo.picture, input_px), floor)
        insects = self._insects(first)
        sizes = insects.sizes[insects.found >= WORTH_A_LOOK]
        small = not len(sizes) or np.median(sizes) < SMALL_SHARE * max(photo.width, photo.height)
        if not small and insects.found[0] >= SURELY_FOUND and insects.odds[0].max() >= SURELY_NAMED:
            return insects
        side_px = round(CLOSER * input_px) if small and self._tiled else input_px
        second = self._cells(photo, tiles.whole(photo.picture[:, ::-1], side_px), floor)
        unmirrored = second.boxes[:, [2, 1, 0, 3]] * [-1, 1, -1, 1] + [photo.width, 0] * 2
        return self._insects(first, second.with_boxes(unmirrored))

    def _in_tiles(
        self, photo: Photo, scales: list[int], faintest: float, floor: float
    ) -> Candidates:
        def look(tile: tiles.Tile) -> Candidates:
            picky = tile.scale_px == scales[0] and not self._every_tile
            parts = patches(tile.picture) if picky else [WHOLE]
            insects = self._insects(self._cells(photo, tile, faintest, parts))
            return insects[insects.found >= floor]

        views, thresholds = tiles.cut(photo.picture, scales), self.manifest.thresholds
        by_scale: dict[int, list[Candidates]] = {}
        for tile, seen in zip(views, self._pool.map(look, views), strict=True):
            by_scale.setdefault(tile.scale_px, []).append(seen)
        return tiles.join(
            {scale_px: Candidates.joined(parts) for scale_px, parts in by_scale.items()},
            max(photo.width, photo.height),
            thresholds.found,
            thresholds.overlap,
        )
