"""The real panel in this process, and a finger that finds things on it by their words."""

import time
from contextlib import contextmanager

import lvgl as lv

from station.client import Client
from station.panel.app import Panel
from station.panel.memory import Memory
from station.panel.widgets import Button, Icon, Text

# LVGL goes on pointing at a panel's buffers after its test.
EVERY_PANEL = []


def corners(widget):
    area = lv.area_t()
    widget.get_coords(area)
    return area.x1, area.y1, area.x2, area.y2


class Finger:
    def __init__(self, url, token_file, size=(800, 480), surface=None):
        self.surface = surface or Memory(size)
        self.panel = Panel(self.surface, Client(url, token_file))
        EVERY_PANEL.append(self.panel)
        self.until(lambda: self.panel.connected)

    def until(self, look, seconds=20):
        deadline = time.monotonic() + seconds
        while not (seen := look()):
            assert time.monotonic() < deadline, f"never came true; the screen says {self.words()}"
            self.panel.turn_over(0.02)
        return seen

    def settle(self):
        self.panel.turn_over(0)
        self.until(lambda: not self.panel.calls.under_way)

    def shown(self, *kinds):
        return [w for w in self.panel.kit.kept if isinstance(w, kinds) and w.lv.is_visible()]

    def words(self):
        return " | ".join(text.lv.get_text() for text in self.shown(Text))

    def reads(self, words):
        self.until(lambda: words in self.words())

    def find(self, words):
        """Buttons with those words or that icon, in the order in which they were made."""
        wanted = getattr(lv.SYMBOL, words, None) or self.panel.kit.say(words)
        labels = [corners(w.lv) for w in self.shown(Text, Icon) if w.lv.get_text() == wanted]
        boxes = [corners(button.lv) for button in self.shown(Button)]
        return [
            ((x1 + x2) // 2, (y1 + y2) // 2)
            for x1, y1, x2, y2 in labels
            if any(a <= x1 and b <= y1 and x2 <= c and y2 <= d for a, b, c, d in boxes)
        ]

    def tap_at(self, x, y):
        for down in (True, False):
            self.surface.touch(x, y, down)
            self.panel.turn_over(0)

    def tap(self, words, nth=0):
        self.tap_at(*self.until(lambda: self.find(words))[nth])
        self.settle()

    def type(self, pin):
        for key in [*pin, "OK"]:
            self.tap(key)

    def choose_pin(self, pin="2468"):
        self.type(pin)
        self.type(pin)

    @contextmanager
    def leaving(self):
        try:
            yield self
        finally:
            self.panel.calls.close()
