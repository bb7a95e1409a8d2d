"""A touchscreen that is only a picture."""

import cv2
import numpy as np

from station.vision.photo import Picture

from .display import Touch


class Memory:
    attend_s = 60.0

    def __init__(self, size: tuple[int, int]) -> None:
        self.size, self.share = size, 1.0
        self.bgr = np.zeros((*size[::-1], 3), np.uint8)

    def start(self, touch: Touch) -> None:
        self.touch = touch

    def attend(self) -> None:
        pass

    def show(self, left: int, top: int, bgrx: Picture) -> None:
        self.bgr[top : top + bgrx.shape[0], left : left + bgrx.shape[1]] = bgrx[..., :3]

    def light(self, share: float) -> None:
        self.share = share

    def png(self) -> bytes:
        return cv2.imencode(".png", self.bgr if self.share else self.bgr // 4)[1].tobytes()
