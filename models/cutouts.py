"""Cuts insects out of their photos with GrabCut, to be pasted on a trap's backgrounds."""

from dataclasses import dataclass

import cv2
import numpy as np

from station.vision.boxes import Floats
from station.vision.photo import Picture, resized

from .dataset import Labelled

SMALLEST_SOURCE_PX = 90
CUTOUT_PX = 224
GRABCUT_PX = 112


@dataclass(frozen=True)
class Cutout:
    bgra: Picture
    label: int


def _outline(picture: Picture, box: Floats) -> Picture | None:
    """The mask of the one insect in `box`, or None where it does not part from its background."""
    small = resized(picture, GRABCUT_PX)
    height, width = small.shape[:2]
    scaled = box * (GRABCUT_PX / max(picture.shape[:2]))
    x1, y1, x2, y2 = np.clip(scaled.round(), 1, [width - 1, height - 1] * 2).astype(int)
    if min(x2 - x1, y2 - y1) < 8:
        return None
    regions = np.zeros((height, width), np.uint8)
    colours = np.zeros((1, 65)), np.zeros((1, 65))
    cv2.setRNGSeed(0)
    cv2.grabCut(small, regions, (x1, y1, x2 - x1, y2 - y1), *colours, 3, cv2.GC_INIT_WITH_RECT)
    contours, _ = cv2.findContours(regions & 1, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    if not contours:
        return None
    body = max(contours, key=cv2.contourArea)
    _, _, body_width, body_height = cv2.boundingRect(body)
    spans_the_box = body_width * body_height > 0.45 * (x2 - x1) * (y2 - y1)
    # A mask that fills its box has kept the background, and a ragged one has lost the insect.
    filled = cv2.contourArea(body) / (body_width * body_height)
    solid = cv2.contourArea(body) > 0.55 * cv2.contourArea(cv2.convexHull(body))
    if not (spans_the_box and solid and 0.25 < filled < 0.8):
        return None
    mask = cv2.drawContours(np.zeros_like(regions), [body], 0, (255,), cv2.FILLED)
    return np.asarray(cv2.resize(mask, picture.shape[1::-1]))


def _cut(picture: Picture, mask: Picture, label: int) -> Cutout:
    x, y, width, height = cv2.boundingRect(mask)
    # Shrinking the mask a little drops the rim of old background.
    bgra = np.dstack([picture, cv2.erode(mask, np.ones((3, 3), np.uint8))])[
        y : y + height, x : x + width
    ]
    return Cutout(resized(bgra, min(CUTOUT_PX, max(width, height))).copy(), label)


def cut_out(photo: Labelled) -> Cutout | None:
    """Only a lone, large insect gives a clean cut-out."""
    if len(photo.truth) != 1:
        return None
    box = photo.truth[0, :4]
    size = (box[2:] - box[:2]).max()
    if size < SMALLEST_SOURCE_PX:
        return None
    left, top = np.maximum(box[:2] - size / 8, 0).astype(int)
    right, bottom = (box[2:] + size / 8).astype(int)
    crop = photo.picture[top:bottom, left:right]
    mask = _outline(crop, box - np.array([left, top, left, top], np.float32))
    return None if mask is None else _cut(crop, mask, int(photo.truth[0, 4]))
