"""Draws detections on their photo."""

import cv2
import numpy as np

from .bundle import UNNAMED
from .detection import Detection
from .photo import Photo, Picture

PEST_BGR = (40, 40, 220)
OTHER_BGR = (200, 120, 0)


def annotated(photo: Photo, detections: list[Detection]) -> Picture:
    """Pests are red and named. Other insects are blue and bare, so a full belt stays readable."""
    canvas = photo.picture.copy()
    line = 1 + max(canvas.shape) // 1200
    font, font_scale = cv2.FONT_HERSHEY_SIMPLEX, 0.45 * line
    for detection in reversed(detections):
        box = np.array(detection.box) * canvas.shape[1] / photo.width
        left, top, right, bottom = box.round().astype(int).tolist()
        named = detection.label != UNNAMED
        cv2.rectangle(canvas, (left, top), (right, bottom), PEST_BGR if named else OTHER_BGR, line)
        if named:
            text = f"{detection.label} {detection.score:.2f}"
            (width, height), drop = cv2.getTextSize(text, font, font_scale, 1)
            x, y = max(0, min(left, canvas.shape[1] - width)), max(top - drop, height)
            cv2.rectangle(canvas, (x, y - height), (x + width, y + drop), PEST_BGR, cv2.FILLED)
            cv2.putText(canvas, text, (x, y), font, font_scale, (255, 255, 255), 1, cv2.LINE_AA)
    return canvas
