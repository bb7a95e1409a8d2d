"""Reads station.txt, however an editor or a person has saved it.

No message quotes the file: any line of it may hold a password, also under the wrong key.
"""

import codecs
import difflib
import re
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path

from station.reading import start_of

MOST_BYTES = 64 * 1024
# They come along unseen from a web page or a chat.
PASTED_SPACES = str.maketrans("\u00a0\u202f\u3000", "   ", "\u200b")
QUOTES = "\"'\u201c\u201d\u201e\u2018\u2019\u00ab\u00bb\u300c\u300d"
# A Chinese keyboard types = and : at full width.
LINE = re.compile(r"(?P<key>.*?)[=:\uff1d\uff1a]\s*(?P<value>.*)")
QUOTED = re.compile(rf"[{QUOTES}](.*?)[{QUOTES}]\s*(#.*)?")
# "Field #3" is a place, and "a#b" a password.
COMMENT = re.compile(r"(^|\s+)#(\s.*|$)")


@dataclass
class BootFile:
    values: dict[str, str] = field(default_factory=dict)
    lines: dict[str, int] = field(default_factory=dict)
    mistakes: list[str] = field(default_factory=list)


def _squeezed(key: str) -> str:
    return re.sub(r"[\W_]", "", key).casefold()


def _value(text: str) -> str:
    quoted = QUOTED.fullmatch(text)
    return quoted[1] if quoted else COMMENT.sub("", text)


def _take(file: BootFile, number: int, line: str, keys: dict[str, str]) -> str | None:
    """What is wrong with the line, if anything."""
    if "\ufffd" in line or "\0" in line:
        return "is not UTF-8. Save the file as UTF-8"
    if not (parts := LINE.fullmatch(line)):
        return "should look like: key = value"
    spelled, value = _squeezed(parts["key"]), _value(parts["value"])
    if not (key := keys.get(spelled)):
        near = difflib.get_close_matches(spelled, keys, 1)
        return f"has an unknown key. Try {keys[near[0]]}" if near else "has an unknown key"
    earlier = file.values.get(key)
    if earlier and value not in ("", earlier):
        return f"gives {key} a second value. Line {file.lines[key]} applies"
    if not earlier:
        file.values[key], file.lines[key] = value, number
    return None


def read_boot_file(path: Path, keys: Collection[str]) -> BootFile:
    try:
        content = start_of(path, MOST_BYTES + 1)
    except FileNotFoundError:
        return BootFile()
    except OSError as error:
        return BootFile(mistakes=[f"It cannot be read: {error.strerror}."])
    if len(content) > MOST_BYTES:
        return BootFile(mistakes=[f"It is past the limit of {MOST_BYTES // 1024} KB."])
    wide = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    text = content.decode("utf-16" if wide else "utf-8-sig", "replace").translate(PASTED_SPACES)
    file, known = BootFile(), {_squeezed(key): key for key in keys}
    for number, line in enumerate(map(str.strip, text.splitlines()), 1):
        if line and line[0] not in "#;" and (wrong := _take(file, number, line, known)):
            file.mistakes.append(f"Line {number} {wrong}.")
    return file
