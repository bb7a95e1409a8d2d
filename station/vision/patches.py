"""A first look without the network: the parts of a tile that are not bare belt."""

import cv2
import numpy as np

from .network import STRIDES
from .photo import Picture

CELL_PX = STRIDES[-1]
# A spot is compared with this much of what is around it, at half size.
SURROUND_PX = 15
# A spot has so many times the contrast of the belt's own grain, or this share of its brightness.
# The cleaner the belt, the paler the insects that the network can find on it.
ABOVE_GRAIN, SURE_SPOT = 3, 0.08
# Of 255: less is only JPEG's rounding.
LEAST_CONTRAST = 2
# The network sees this many cells around every spot.
MARGIN_CELLS = 2
# One more run of the network costs as much as this many cells.
CELLS_A_RUN = 12

Patch = tuple[slice, slice]
WHOLE: Patch = np.s_[0:, 0:]


def _occupied_cells(picture: Picture) -> np.ndarray:
    below, right = (-side % CELL_PX for side in picture.shape[:2])
    even = cv2.copyMakeBorder(picture, 0, below, 0, right, cv2.BORDER_REPLICATE)
    half = cv2.blur(cv2.resize(even, None, fx=0.5, fy=0.5), (2, 2))
    contrast = cv2.absdiff(half, cv2.blur(half, (SURROUND_PX, SURROUND_PX)))
    rows, columns = (side // CELL_PX for side in even.shape[:2])
    strongest = contrast.reshape(rows, CELL_PX // 2, -1).max(1).reshape(rows, columns, -1).max(2)
    grain, brightness = np.percentile(strongest, 25), np.mean(cv2.mean(half)[:3])
    spots = strongest > max(LEAST_CONTRAST, min(ABOVE_GRAIN * grain, SURE_SPOT * brightness))
    return cv2.dilate(spots.astype(np.uint8), np.ones((3, 3), np.uint8), iterations=MARGIN_CELLS)


def patches(picture: Picture) -> list[Patch]:
    """Rectangles that do not touch, around all that stands out. The whole, if that is no dearer."""
    cells = _occupied_cells(picture)
    while True:
        _, _, groups, _ = cv2.connectedComponentsWithStats(cells)
        rectangles = groups[1:].tolist()
        if all(width * height == area for *_, width, height, area in rectangles):
            break
        for x, y, width, height, _ in rectangles:
            cells[y : y + height, x : x + width] = 1
    if np.count_nonzero(cells) + CELLS_A_RUN * (len(rectangles) - 1) >= cells.size:
        return [WHOLE]
    return [
        np.s_[y * CELL_PX : (y + height) * CELL_PX, x * CELL_PX : (x + width) * CELL_PX]
        for x, y, width, height, _ in rectangles
    ]
