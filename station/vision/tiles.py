"""Cuts a photo into views at up to three scales, and joins what they saw.

The finest scale is tiled and finds the small insects. One that is too large to lie whole in
some tile is found at a coarser scale, where the photo is a single view.
"""

import itertools
import math
from dataclasses import dataclass

import numpy as np

from .boxes import Candidates, areas, shared_areas
from .photo import Picture, resized

# Two scales closer than this would see much the same.
LEAST_STEP = 1.6
MIDDLE_PX = 768
# Half of the 12 MP camera's width, which libjpeg decodes to directly.
FINEST_PX = 2028
# Half of a phone's 4032 px, or of 4K video's 3840, will do too.
ENOUGH_PX = 1920
TILE_PX = 864
OVERLAP_PX = 128
# A box this near a seam may belong to an insect that the seam cuts.
SEAM_PX = 6
# Coarser scales answer only for insects of at least this size at the next finer one.
HANDOVER_PX = 96
PART_INSIDE = 0.75
HEAP_COVERS = 0.1
# An insect that spans this much makes the photo a close-up. What is a mere speck beside it is
# then the grain of a leaf or a cloth, enlarged.
CLOSE_UP_SPAN = 0.5
SPECK_SHARE = 0.15


@dataclass(frozen=True)
class Span:
    """A tile's extent along one side of the picture."""

    start: int
    stop: int
    side: int

    def keeps(self, low: np.ndarray, high: np.ndarray) -> np.ndarray:
        """Boxes clear of the seams, and not so deep in the overlap that they are a neighbour's."""
        middle = (low + high) / 2
        own = OVERLAP_PX / 2 - 2 * SEAM_PX
        before = (low > self.start + SEAM_PX) & (middle > self.start + own)
        after = (high < self.stop - SEAM_PX) & (middle < self.stop - own)
        return np.asarray((before | (self.start == 0)) & (after | (self.stop == self.side)))


@dataclass(frozen=True)
class Tile:
    scale_px: int
    picture: Picture
    across: Span
    down: Span

    def place(self, seen: Candidates, width: int, height: int) -> Candidates:
        """Moves the boxes that this tile answers for into a photo of that size."""
        boxes = seen.boxes + [self.across.start, self.down.start] * 2
        kept = self.across.keeps(*boxes.T[::2]) & self.down.keeps(*boxes.T[1::2])
        stretch = [width / self.across.side, height / self.down.side] * 2
        return seen.with_boxes(boxes * stretch)[kept]


def scales(longer_side_px: int, overview_px: int) -> list[int]:
    """The longer side at each scale, finest first."""
    # A side that is nearly right is not worth blurring by a resize.
    finest = longer_side_px if longer_side_px <= 1.05 * FINEST_PX else FINEST_PX
    if finest <= LEAST_STEP * overview_px:
        return [overview_px]
    has_room = LEAST_STEP * overview_px < MIDDLE_PX < finest / LEAST_STEP
    return [finest, MIDDLE_PX, overview_px] if has_room else [finest, overview_px]


def _spans(side: int) -> list[Span]:
    count = max(1, math.ceil((side - OVERLAP_PX) / (TILE_PX - OVERLAP_PX)))
    length = min(side, 32 * math.ceil((side + (count - 1) * OVERLAP_PX) / count / 32))
    starts = np.linspace(0, side - length, count).round().astype(int).tolist()
    return [Span(start, start + length, side) for start in starts]


def whole(picture: Picture, scale_px: int) -> Tile:
    picture = resized(picture, scale_px)
    down, across = (Span(0, side, side) for side in picture.shape[:2])
    return Tile(scale_px, picture, across, down)


def cut(picture: Picture, scales_px: list[int]) -> list[Tile]:
    tiles = []
    for scale_px in scales_px:
        picture = resized(picture, scale_px)
        for down, across in itertools.product(*map(_spans, picture.shape[:2])):
            window = picture[down.start : down.stop, across.start : across.stop]
            tiles.append(Tile(scale_px, window, across, down))
    return tiles


def join(
    seen: dict[int, Candidates], longer_side_px: int, sure: float, overlap: float
) -> Candidates:
    """One box for each insect, from the placed candidates of each scale, finest first."""
    joined = seen[max(seen)].without_the_few_repeats(overlap)
    for finer_px, scale_px in itertools.pairwise(seen):
        large = seen[scale_px]
        large = large[large.sizes >= HANDOVER_PX * longer_side_px / finer_px]
        joined = _settle(
            joined, large.without_the_few_repeats(overlap), sure
        ).without_the_few_repeats(overlap)
    largest = joined.sizes.max(initial=0, where=joined.found >= sure)
    if largest > CLOSE_UP_SPAN * longer_side_px:
        return joined[joined.sizes > SPECK_SHARE * largest]
    return joined


def _settle(fine: Candidates, large: Candidates, sure: float) -> Candidates:
    """A large box around finer ones is either one insect and its parts, or a heap of insects."""
    shared = shared_areas(large.boxes, fine.boxes)
    same = shared > 0.6 * (areas(large.boxes)[:, None] + areas(fine.boxes) - shared)
    inside = (shared > PART_INSIDE * areas(fine.boxes)) & ~same
    # The finer scale may have seen the same insect whole, and more surely.
    found = np.maximum(large.found, (same * fine.found).max(1, initial=0))
    surer = inside & (fine.found > found[:, None])
    heap = (surer.sum(1) >= 2) & ((shared * inside).sum(1) > HEAP_COVERS * areas(large.boxes))
    whole = ~heap & (found >= sure)
    return Candidates.joined([fine[~inside[whole].any(0)], large[~heap]])
