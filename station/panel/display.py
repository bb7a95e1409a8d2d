"""LVGL's display and pointer, between the widgets and whatever shows them."""

import time
from collections.abc import Callable
from typing import Any, Protocol

import lvgl as lv
import numpy as np

from station.vision.photo import Picture

Touch = Callable[[int, int, bool], None]
"""x, y, and whether the finger is down. Any thread may call it."""


class Surface(Protocol):
    """A framebuffer, a window or a browser. It is always seen as wider than high."""

    size: tuple[int, int]
    # How often `attend` needs calling.
    attend_s: float

    def start(self, touch: Touch) -> None: ...

    def attend(self) -> None: ...

    def show(self, left: int, top: int, bgrx: Picture) -> None: ...

    def light(self, share: float) -> None: ...


class Display:
    """`frame` holds what is shown, the right way up."""

    def __init__(self, surface: Surface) -> None:
        lv.init()
        self._surface, self._upside_down = surface, False
        self.width, self.height = surface.size
        self.frame = np.zeros((self.height, self.width, 4), np.uint8)
        self._finger, self._ticked_ms = (0, 0, False), round(1000 * time.monotonic())

        self._display = display = lv.display_create(self.width, self.height)
        lv.display_set_default(display)
        lv.display_set_color_format(display, lv.COLOR_FORMAT.XRGB8888)
        # As large as the screen, since each flush leaks a little inside the binding.
        self._buffer = lv.draw_buf_create(self.width, self.height, lv.COLOR_FORMAT.XRGB8888, 0)
        lv.display_set_draw_buffers(display, self._buffer, None)
        lv.display_set_render_mode(display, lv.DISPLAY_RENDER_MODE.PARTIAL)
        self._callbacks = flush, read = self._flush, self._read
        lv.display_set_flush_cb(display, flush)
        self.screen = lv.display_get_screen_active(display)

        self._pointer = lv.indev_create()
        lv.indev_set_type(self._pointer, lv.INDEV_TYPE.POINTER)
        lv.indev_set_display(self._pointer, display)
        lv.indev_set_read_cb(self._pointer, read)
        lv.indev_set_mode(self._pointer, lv.INDEV_MODE.EVENT)  # Polling leaks 165 MB a day.
        # A glove slides a little in a tap, which must not pass for scrolling.
        lv.indev_set_scroll_limit(self._pointer, self.height // 20)

    def _flush(self, _: Any, area: Any, pixels: Any) -> None:
        try:
            left, top, right, bottom = area.x1, area.y1, area.x2 + 1, area.y2 + 1
            part = self.frame[top:bottom, left:right]
            part[:] = np.frombuffer(pixels.__dereference__(part.size), np.uint8).reshape(part.shape)
            if self._upside_down:
                left, top, part = self.width - right, self.height - bottom, part[::-1, ::-1]
            self._surface.show(left, top, part)
        finally:
            lv.display_flush_ready(self._display)

    def _read(self, _: Any, data: Any) -> None:
        data.point.x, data.point.y, down = self._finger
        data.state = lv.INDEV_STATE.PRESSED if down else lv.INDEV_STATE.RELEASED

    def turn(self, upside_down: bool) -> None:
        if upside_down != self._upside_down:
            self._upside_down = upside_down
            self.screen.invalidate()

    def touch(self, x: int, y: int, down: bool) -> None:
        x, y = min(max(x, 0), self.width - 1), min(max(y, 0), self.height - 1)
        if self._upside_down:
            x, y = self.width - 1 - x, self.height - 1 - y
        self._finger = x, y, down
        lv.indev_read(self._pointer)

    def draw(self) -> None:
        now_ms = round(1000 * time.monotonic())
        lv.tick_inc(now_ms - self._ticked_ms)
        self._ticked_ms = now_ms
        lv.task_handler()
        lv.refr_now(self._display)
