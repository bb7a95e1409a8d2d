"""The Pi's own screen: /dev/fb0, an evdev touchscreen and a backlight."""

import logging
import threading
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import cv2
import evdev
import numpy as np
from evdev import ecodes

from station.errors import StationError
from station.vision.photo import Picture

from .display import Touch

log = logging.getLogger("station")

DEVICE, CLASSES = Path("/dev/fb0"), Path("/sys/class")
SEARCH_S = 2


class Framebuffer:
    """A screen that stands upright, as Touch Display 2 does, is used on its side."""

    attend_s = 60.0

    def __init__(self, device: Path = DEVICE, classes: Path = CLASSES) -> None:
        about = classes / "graphics" / device.name
        try:
            width, height = map(int, (about / "virtual_size").read_text().split(","))
            bits, stride = (
                int((about / name).read_text()) for name in ("bits_per_pixel", "stride")
            )
            rows = np.memmap(device, np.uint8, "r+", shape=(height, stride))
        except OSError as error:
            raise StationError(f"The screen {device} cannot be used: {error.strerror}.") from None
        if bits not in (16, 32):
            raise StationError(f"The screen {device} has {bits} bits a pixel, and not 16 or 32.")
        self._upright = height > width
        pixels = rows[:, : width * bits // 8].reshape(height, width, -1)
        self._pixels = np.rot90(pixels, int(self._upright))
        self.size = self._pixels.shape[1], self._pixels.shape[0]
        self._backlights, self._share = list(classes.glob("backlight/*")), -1.0

    def start(self, touch: Touch) -> None:
        threading.Thread(target=self._listen, args=[touch], daemon=True).start()

    def attend(self) -> None:
        pass

    def show(self, left: int, top: int, bgrx: Picture) -> None:
        if self._pixels.shape[2] == 2:
            bgrx = np.asarray(cv2.cvtColor(np.ascontiguousarray(bgrx), cv2.COLOR_BGRA2BGR565))
        self._pixels[top : top + bgrx.shape[0], left : left + bgrx.shape[1]] = bgrx

    def light(self, share: float) -> None:
        for backlight in self._backlights if share != self._share else []:
            try:
                level = round(share * int((backlight / "max_brightness").read_text()))
                (backlight / "brightness").write_text(str(max(level, int(share > 0))))
            except OSError as error:
                log.warning("The backlight %s cannot be set: %s.", backlight, error.strerror)
        self._share = share

    def follow(
        self, events: Iterable[evdev.InputEvent], spans: dict[int, range], touch: Touch
    ) -> None:
        """The kernel gives a multi-touch screen's first finger in these simple events too."""
        shares, down = dict.fromkeys(spans, 0.0), False
        for event in events:
            if event.type == ecodes.EV_ABS and (span := spans.get(event.code)):
                shares[event.code] = (event.value - span.start) / len(span)
            elif (event.type, event.code) == (ecodes.EV_KEY, ecodes.BTN_TOUCH):
                down = bool(event.value)
            elif (event.type, event.code) == (ecodes.EV_SYN, ecodes.SYN_REPORT):
                x, y = shares[ecodes.ABS_X], shares[ecodes.ABS_Y]
                x, y = (y, 1 - x) if self._upright else (x, y)
                touch(int(x * self.size[0]), int(y * self.size[1]), down)

    def _listen(self, touch: Touch) -> None:
        """The touchscreen may appear late, or go and come back."""
        while True:
            for path in evdev.list_devices():
                with suppress(OSError):
                    device = evdev.InputDevice(path)
                    if ecodes.INPUT_PROP_DIRECT in device.input_props():
                        axes = {axis: device.absinfo(axis) for axis in (ecodes.ABS_X, ecodes.ABS_Y)}
                        spans = {axis: range(a.min, a.max + 1) for axis, a in axes.items()}
                        self.follow(device.read_loop(), spans, touch)
            time.sleep(SEARCH_S)
