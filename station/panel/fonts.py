"""LVGL's own fonts lack Chinese and most sizes, so ours are drawn from a system font."""

import struct
import tempfile
from pathlib import Path
from typing import Any

import fs_driver
import lvgl as lv
import numpy as np
from PIL import ImageFont

from station.errors import StationError
from station.words import catalogue

FONT_FILE = "wqy-microhei.ttc"
SIZES = {"small": 17, "body": 21, "large": 32}
LATIN = "".join(map(chr, [*range(0x20, 0x7F), *range(0xA0, 0x100)])) + "–…"
SPARSE_MAP = 3


def _table(name: bytes, content: bytes) -> bytes:
    return struct.pack("<I4s", 8 + len(content), name) + content


def _glyph(font: ImageFont.FreeTypeFont, letter: str) -> bytes:
    mask, (left, top) = font.getmask2(letter, "L", anchor="ls")
    width, height = mask.size
    shades = np.frombuffer(bytes(mask) + bytes(width * height % 2), np.uint8) >> 4
    box = struct.pack("<BbbBB", round(font.getlength(letter)), left, -top - height, width, height)
    return box + (shades[::2] << 4 | shades[1::2]).tobytes()


def binary_font(size_px: int, letters: list[str]) -> bytes:
    """In the format of `binfont_create`, at 4 bits a pixel. `letters` are in order, from space."""
    try:
        font = ImageFont.truetype(FONT_FILE, size_px)
    except OSError:
        raise StationError("The touchscreen needs Debian's package fonts-wqy-microhei.") from None
    ascent, descent = round(0.98 * size_px), -round(0.27 * size_px)
    metrics = (size_px, ascent, descent, ascent, descent, 0, descent, ascent, 0, 0)
    # Long offsets, short ids, whole advances. Bits for a pixel, a place, a side and an advance.
    layout = (1, 0, 0, 4, 8, 8, 8, 0, 0, 0)
    glyphs = [bytes(5), *(_glyph(font, letter) for letter in letters)]
    codes = np.array([ord(letter) - 0x20 for letter in letters], "<u2")
    span = struct.pack("<IIIHHHBx", 1, 28, 0x20, codes[-1] + 1, 1, len(codes), SPARSE_MAP)
    offsets = np.cumsum([8, *map(len, glyphs[:-1])]).astype("<u4")
    return (
        _table(b"head", struct.pack("<IHHHhHhHhhHH10BhH", 1, 3, *metrics, *layout, 0, 0))
        + _table(b"cmap", span + codes.tobytes())
        + _table(b"loca", struct.pack("<I", len(glyphs)) + offsets.tobytes())
        + _table(b"glyf", b"".join(glyphs))
    )


class Fonts:
    def __init__(self, scale: float) -> None:
        self._scale, self._letters = scale, set[str]()
        self._kept: list[Any] = [fs_driver.register("S")]
        self.styles = {name: lv.style_t() for name in SIZES}
        for style in self.styles.values():
            style.init()
        self.cover(LATIN + "\n" + "".join(catalogue("zh").values()))

    def cover(self, text: str) -> None:
        """A station or a species may be named with letters that no catalogue has."""
        if self._letters.issuperset(text):
            return
        self._letters.update(text)
        letters = sorted(letter for letter in self._letters if " " <= letter <= "\uffff")
        for name, style in self.styles.items():
            with tempfile.NamedTemporaryFile() as file:
                Path(file.name).write_bytes(binary_font(round(SIZES[name] * self._scale), letters))
                self._kept.append(lv.binfont_create(f"S:{file.name}"))
            style.set_text_font(self._kept[-1])
