"""Photos as a page needs them: with their boxes, smaller, or one insect of them."""

import threading
from collections.abc import Callable

import cv2
import numpy as np
from fastapi import HTTPException, Response

from station.errors import StationError
from station.records import CaptureRecord, ScoutingRecord
from station.vision.detection import Detection
from station.vision.draw import OTHER_BGR, annotated
from station.vision.photo import Photo, Picture, jpeg_bytes, read_photo, resized
from station.vision.tiles import ENOUGH_PX

CROP_PX = 200
CROP_MARGIN = 0.2
KEEP_S = 10
# Each takes up to 100 MB.
_drawing = threading.Semaphore(2)


def jpeg(picture: Picture, **headers: str) -> Response:
    return Response(jpeg_bytes(picture, quality=80), media_type="image/jpeg", headers=headers)


def _decoded(photo: bytes, px: int) -> Picture:
    try:
        return read_photo(photo, px).picture
    except StationError:
        raise HTTPException(404, "That photo cannot be read.") from None


def with_boxes(
    photo: bytes, record: CaptureRecord | ScoutingRecord, found: list[Detection], px: int
) -> Response:
    """The photo may be a reduced copy. The record knows the size that the boxes go by."""
    with _drawing:
        picture = resized(_decoded(photo, px), px)
        return jpeg(annotated(Photo(picture, record.width or px, record.height or px), found))


class _LastDecoded:
    """A grid asks for many crops at once, often of one photo. That takes 9 MB, so not for long."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._kept: dict[tuple[str, str], tuple[int, Picture]] = {}
        self._timer = threading.Timer(KEEP_S, self._kept.clear)

    def at_least(self, px: int, capture: CaptureRecord, photo: Callable[[], bytes]) -> Picture:
        with self._lock:
            self._timer.cancel()
            enough_for, picture = self._kept.get(key := (capture.station, capture.id), (0, None))
            if picture is None or px > enough_for:
                self._kept.clear()
                picture = _decoded(photo(), px)
                self._kept[key] = max(px, *picture.shape), picture
            self._timer = threading.Timer(KEEP_S, self._kept.clear)
            self._timer.daemon = True
            self._timer.start()
            return picture


_last = _LastDecoded()


def crop(photo: Callable[[], bytes], capture: CaptureRecord, found: Detection) -> Response:
    """At most as sharp as the detector saw it: a whole 12 MP would take 86 MB."""
    left, top, right, bottom = found.box
    side = max(right - left, bottom - top, 1) * (1 + 2 * CROP_MARGIN)
    width, height = capture.width or 1, capture.height or 1
    px = min(ENOUGH_PX, round(max(width, height) * 0.75 * CROP_PX / side))
    picture = _last.at_least(max(1, px), capture, photo)
    scale, zoom = picture.shape[1] / width, CROP_PX / side
    x, y = (left + right - side) / 2, (top + bottom - side) / 2
    move = np.array([[zoom / scale, 0, -x * zoom], [0, zoom / scale, -y * zoom]])
    square = cv2.warpAffine(picture, move, (CROP_PX, CROP_PX), borderValue=(255, 255, 255))
    corners = np.array([left - x, top - y, right - x, bottom - y]) * zoom
    x1, y1, x2, y2 = corners.round().astype(int).tolist()
    cv2.rectangle(square, (x1, y1), (x2, y2), OTHER_BGR)
    return jpeg(np.asarray(square), **{"Cache-Control": "private, max-age=600"})


def sharpness(picture: Picture) -> int:
    """Fine detail in the middle third, in proportion to its brightness. It peaks in focus."""
    height, width = picture.shape[:2]
    middle = picture[height // 3 : height - height // 3, width // 3 : width - width // 3]
    grey = cv2.GaussianBlur(cv2.cvtColor(middle, cv2.COLOR_BGR2GRAY), (3, 3), 0)
    return round(float(1000 * cv2.Laplacian(grey, cv2.CV_32F).std() / (grey.mean() + 10)))
