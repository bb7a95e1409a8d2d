"""The few kinds of widget that the screens are made of. Lengths are pixels at a height of 480."""

import logging
from collections.abc import Callable, Sequence
from itertools import zip_longest
from typing import Any, Self

import lvgl as lv
import numpy as np

from station.vision.photo import Picture
from station.words import translated

from .fonts import Fonts

log = logging.getLogger("station")

INK, MUTED, PAPER, WHITE, LINE = 0x141A12, 0x4A5546, 0xE9EDE2, 0xFFFFFF, 0xB9C2B0
LEAF, DEEP, ALARM, BLUSH, AMBER, SKY = 0x1F6B35, 0x17391F, 0xA81E16, 0xFDE7E4, 0xFFD95A, 0x175E9C
GAP = 8
# 10 mm on either of Raspberry Pi's 7-inch screens.
TARGET = 54

Action = Callable[[], object]


class Kit:
    """What all widgets of one screen share."""

    def __init__(self, scale: float) -> None:
        self.scale, self.fonts, self.language = scale, Fonts(scale), "en"
        self.kept: list[Any] = []
        self._fixed: list[tuple[Text, str]] = []

    def px(self, length: float) -> int:
        return round(length * self.scale)

    def say(self, english: str) -> str:
        return translated(english, self.language)

    def fix(self, text: "Text", english: str) -> None:
        self._fixed.append((text, english))
        text.set(self.say(english))

    def speak(self, language: str) -> None:
        self.language = language
        for text, english in self._fixed:
            text.set(self.say(english))


class Widget:
    def __init__(self, parent: "Widget", kind: Any) -> None:
        self.kit: Kit = parent.kit
        self.lv: Any = kind(parent.lv)
        self.kit.kept.append(self)
        self.lv.remove_style_all()
        self.lv.remove_flag(lv.obj.FLAG.SCROLLABLE | lv.obj.FLAG.CLICKABLE)
        self._set: dict[str, object] = {}

    def _changes(self, name: str, value: object) -> bool:
        """LVGL redraws whatever is set, even to what it was."""
        before, self._set[name] = self._set.get(name), value
        return before != value

    def size(self, width: float | None = None, height: float | None = None) -> Self:
        if width:
            self.lv.set_width(self.kit.px(width))
        if height:
            self.lv.set_height(self.kit.px(height))
        return self

    def grow(self, share: int = 1) -> Self:
        self.lv.set_flex_grow(share)
        return self

    def fill(self, colour: int) -> Self:
        if self._changes("fill", colour):
            self.lv.set_style_bg_color(lv.color_hex(colour), 0)
            self.lv.set_style_bg_opa(255, 0)
        return self

    def ink(self, colour: int) -> Self:
        if self._changes("ink", colour):
            self.lv.set_style_text_color(lv.color_hex(colour), 0)
        return self

    def show(self, visible: object = True) -> Self:
        if self._changes("visible", bool(visible)):
            self.lv.set_flag(lv.obj.FLAG.HIDDEN, not visible)
        return self

    @property
    def visible(self) -> bool:
        return bool(self._set.get("visible", True))


class Box(Widget):
    """Lays its children out in a row or a column, and spans its parent the other way."""

    def __init__(self, parent: Widget, *, row: bool = False, gap: int = GAP, pad: int = 0) -> None:
        super().__init__(parent, lv.obj)
        self.row = row
        self.lv.set_flex_flow(lv.FLEX_FLOW.ROW if row else lv.FLEX_FLOW.COLUMN)
        self.lv.set_style_pad_all(self.kit.px(pad), 0)
        self.lv.set_style_pad_gap(self.kit.px(gap), 0)
        in_row = getattr(parent, "row", False)
        self.lv.set_size(*[lv.pct(100), lv.SIZE_CONTENT][:: -1 if in_row else 1])

    def centred(self) -> Self:
        middle = lv.FLEX_ALIGN.CENTER
        self.lv.set_flex_align(middle, middle, middle)
        return self

    def card(self) -> Self:
        self.lv.set_style_radius(self.kit.px(10), 0)
        return self.fill(WHITE)

    def scrolling(self) -> Self:
        self.lv.add_flag(lv.obj.FLAG.SCROLLABLE | lv.obj.FLAG.CLICKABLE)
        self.lv.remove_flag(lv.obj.FLAG.SCROLL_MOMENTUM | lv.obj.FLAG.SCROLL_ELASTIC)
        self.lv.set_style_width(self.kit.px(5), lv.PART.SCROLLBAR)
        self.lv.set_style_bg_color(lv.color_hex(MUTED), lv.PART.SCROLLBAR)
        self.lv.set_style_bg_opa(255, lv.PART.SCROLLBAR)
        return self

    def afloat(self) -> Self:
        """Out of its parent's layout, over what lies there."""
        self.lv.add_flag(lv.obj.FLAG.FLOATING)
        return self


class Text(Widget):
    def __init__(self, parent: Widget, english: str = "", font: str = "body") -> None:
        super().__init__(parent, lv.label)
        self.lv.add_style(self.kit.fonts.styles[font], 0)
        self.kit.fix(self, english) if english else self.set("")

    def set(self, text: str) -> Self:
        if self._changes("text", text):
            self.kit.fonts.cover(text)
            self.lv.set_text(text)
        return self

    def wrapping(self) -> Self:
        self.lv.set_width(lv.pct(100))
        return self

    def one_line(self) -> Self:
        """It takes the room that is left, and ends in dots if that is too little."""
        self.lv.set_long_mode(lv.label.LONG_MODE.DOTS)
        self.lv.set_height(self.lv.get_style_text_font(0).line_height)
        return self.grow()


class Icon(Widget):
    def __init__(self, parent: Widget, symbol: str) -> None:
        super().__init__(parent, lv.label)
        self.lv.set_style_text_font(
            lv.font_montserrat_24 if self.kit.scale < 1.3 else lv.font_montserrat_32, 0
        )
        self.lv.set_text(getattr(lv.SYMBOL, symbol))


class Button(Box):
    def __init__(
        self, parent: Widget, english: str, action: Action, *, icon: str = "", font: str = "body"
    ) -> None:
        super().__init__(parent, gap=2)
        self.centred().card().lit(False)
        self.lv.add_flag(lv.obj.FLAG.CLICKABLE)
        self.lv.set_style_min_width(self.kit.px(TARGET), 0)
        self.lv.set_style_min_height(self.kit.px(TARGET), 0)
        self.lv.set_style_border_width(self.kit.px(2), 0)
        self.lv.set_style_border_color(lv.color_hex(LINE), 0)
        self.lv.set_style_bg_color(lv.color_hex(AMBER), lv.STATE.PRESSED)
        self.lv.set_style_text_color(lv.color_hex(INK), lv.STATE.PRESSED)
        if icon:
            Icon(self, icon)
        self.text = Text(self, english, font).show(english or not icon)

        def clicked(_: object) -> None:
            try:
                action()
            except Exception:  # The binding would swallow it.
                log.exception("A button has failed.")

        self.kit.kept.append(clicked)
        self.lv.add_event_cb(clicked, lv.EVENT.CLICKED, None)

    def lit(self, on: object) -> Self:
        return self.fill(LEAF if on else WHITE).ink(WHITE if on else INK)


class Table(Box):
    """Names on the left and values on the right, in a fixed number of rows."""

    def __init__(self, parent: Widget, rows: int, font: str = "small", gap: int = 4) -> None:
        super().__init__(parent, gap=gap)
        lines = [Box(self, row=True) for _ in range(rows)]
        self._rows = [(n, Text(n, font=font).one_line(), Text(n, font=font)) for n in lines]

    def set(self, pairs: Sequence[Sequence[str]]) -> None:
        if len(pairs) > len(self._rows):
            pairs = [*pairs[: len(self._rows) - 1], ("…", "")]
        for (line, name, value), pair in zip_longest(self._rows, pairs):
            if line.show(pair).visible:
                name.set(pair[0])
                value.set(pair[1])


class Image(Widget):
    def __init__(self, parent: Widget) -> None:
        super().__init__(parent, lv.image)
        self._source, self._pixels = lv.image_dsc_t(), b""

    def set(self, bgr: Picture) -> None:
        source, (height, width) = self._source, bgr.shape[:2]
        self._pixels = np.ascontiguousarray(bgr).tobytes()
        source.header.magic, source.header.cf = lv.IMAGE_HEADER_MAGIC, lv.COLOR_FORMAT.RGB888
        source.header.w, source.header.h, source.header.stride = width, height, 3 * width
        source.data_size, source.data = len(self._pixels), self._pixels
        self.lv.set_src(source)


class Root(Widget):
    def __init__(self, screen: Any, kit: Kit) -> None:
        self.kit, self.lv, self._set = kit, screen, {}
        screen.remove_style_all()
        screen.remove_flag(lv.obj.FLAG.SCROLLABLE | lv.obj.FLAG.CLICKABLE)
        self.fill(PAPER).ink(INK)
