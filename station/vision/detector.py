"""Finds the insects in a photo of any size, then names those that it can."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cv2
import numpy as np

from . import tiles
from .boxes import Candidates
from .bundle import UNNAMED, Bundle
from .detection import Detection, Finding
from .network import Network
from .photo import Photo, read_photo

LOWEST_SCORE = 1e-4
# Bounds the work of suppression at the very low scores of an evaluation.
MOST_CELLS_A_TILE = 8000


class Detector:
    def __init__(self, bundle: Bundle, threads: int = 1) -> None:
        self.manifest = bundle.manifest
        self._tiled = bundle.manifest.subject == "insects"
        self._network = Network(bundle)
        self._pool = ThreadPoolExecutor(threads)
        cv2.setNumThreads(threads)

    def read(self, path: Path) -> Photo:
        return read_photo(path, tiles.FINEST_PX if self._tiled else 2 * self.manifest.input_px)

    def detect(self, photo: Photo, min_score: float | None = None) -> Finding:
        """With `min_score`, every box above it comes under its likeliest class, for evaluation."""
        thresholds, classes = self.manifest.thresholds, self.manifest.classes
        floor = thresholds.found if min_score is None else min(min_score, thresholds.found)
        insects = self.find(photo, max(floor, LOWEST_SCORE))

        labels, odds = insects.odds.argmax(1), insects.odds.max(1)
        scores = insects.found * odds
        if min_score is None and UNNAMED in classes:
            labels[odds < thresholds.named] = classes.index(UNNAMED)
            scores = np.where(labels == classes.index(UNNAMED), insects.found, scores)
        boxes = insects.boxes.astype(float).round(1).tolist()
        detections = [
            Detection(classes[labels[n]], round(float(scores[n]), 4), tuple(boxes[n]))
            for n in np.argsort(-scores, kind="stable")
            if scores[n] >= (min_score or 0)
        ]
        return Finding(photo.width, photo.height, detections)

    def find(self, photo: Photo, floor: float) -> Candidates:
        """One candidate for each insect that scores `floor` or more, whatever its species."""
        thresholds = self.manifest.thresholds

        def look(tile: tiles.Tile) -> Candidates:
            cells = tile.place(self._network.look(tile.picture, floor), photo.width, photo.height)
            best = cells[np.argsort(-cells.found, kind="stable")[:MOST_CELLS_A_TILE]]
            return best.without_repeats(thresholds.overlap).without_nested(thresholds.found)

        input_px = self.manifest.input_px
        scales = tiles.scales(max(photo.picture.shape), input_px) if self._tiled else [input_px]
        views = tiles.cut(photo.picture, scales)
        if len(views) == 1:
            return look(views[0])
        by_scale: dict[int, list[Candidates]] = {}
        for tile, seen in zip(views, self._pool.map(look, views), strict=True):
            by_scale.setdefault(tile.scale_px, []).append(seen)
        return tiles.join(
            {scale_px: Candidates.joined(parts) for scale_px, parts in by_scale.items()},
            max(photo.width, photo.height),
            thresholds.found,
            thresholds.overlap,
        )
