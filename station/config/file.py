"""The settings file, which keeps its comments and outlives its mistakes."""

import shutil
import threading
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import tomlkit
from pydantic import BeforeValidator, RootModel

from station.core.settings import Section
from station.errors import StationError
from station.files import write_atomically
from station.reading import MOST_TOML_BYTES, read_toml, start_of
from station.spelling import as_key, tidied

from .sections import Changes, Settings, plain

SETTINGS_FILE = "settings.toml"
LAST_GOOD_FILE = "settings.last-good.toml"
MISTAKEN_FILE = "settings.mistaken.toml"
PRIVATE = 0o600
Saved = RootModel[Annotated[Settings, BeforeValidator(tidied)]]


def template() -> str:
    """Every setting at its default, commented out, under its description."""
    lines = ["# Remove the # before a setting to change it.", "format = 1"]
    for name, section in Settings():
        if isinstance(section, Section):
            lines += ["", f"[{name}]"]
            for key, value in section:
                lines.append(f"## {type(section).model_fields[key].description}")
                lines.append(f"# {key} = {tomlkit.item(plain(value)).as_string()}")
    return "\n".join(lines) + "\n"


def _read(path: Path) -> tuple[Settings, bytes]:
    saved, content = read_toml(path, Saved)
    if not content.strip():  # What a power cut or a full card leaves of an edit.
        raise StationError(f"{path} is empty. For the defaults, write `format = 1` in it.")
    return saved.root, content


def _as_spelled(key: str, among: Iterable[str]) -> str:
    return next((typed for typed in among if as_key(typed) == key), key)


def _content(path: Path) -> bytes | None:
    with suppress(OSError):
        return start_of(path, MOST_TOML_BYTES + 1)
    return None


class SettingsFile:
    """`current` is always usable. `mistake` says why it is not what the file holds."""

    def __init__(self, folder: Path) -> None:
        self._path, self._last_good = folder / SETTINGS_FILE, folder / LAST_GOOD_FILE
        try:
            self.current, self._kept = _read(self._last_good)
        except StationError:
            self.current, self._kept = Settings(), b""
        if not self._path.exists():
            write_atomically(self._path, self._kept or template().encode(), PRIVATE)
        self.mistake: str | None = None
        # What `current` or `mistake` came from.
        self._parsed: bytes | None = None
        self._lock = threading.RLock()
        self.reload()

    def change(self, changes: Changes) -> None:
        """All of them or none. The file keeps its comments."""
        with self._lock:
            self.reload()
            wanted = self.current.with_options(changes)
            document = tomlkit.parse(self._kept.decode("utf-8-sig") or template())
            for section, values in changes.items():
                for key in values:
                    value = plain(getattr(getattr(wanted, section), key))
                    table = document.setdefault(_as_spelled(section, document), {})
                    table[_as_spelled(key, table)] = value
            try:
                if self.mistake and self._path.exists():  # Someone's edit, and not ours to lose.
                    shutil.copy(self._path, self._path.with_name(MISTAKEN_FILE))
                write_atomically(self._path, document.as_string().encode(), PRIVATE)
            except OSError as error:
                raise StationError(f"The settings cannot be saved: {error.strerror}.") from None
            self.reload()

    def reload(self) -> None:
        with self._lock:
            if (content := _content(self._path)) is None or content != self._parsed:
                self._parse(content)
            if not self.mistake and self._parsed and self._parsed != self._kept:
                with suppress(OSError):  # The store reports a full disk, and this is tried again.
                    write_atomically(self._last_good, self._parsed, PRIVATE)
                    self._kept = self._parsed

    def _parse(self, content: bytes | None) -> None:
        try:
            (self.current, self._parsed), self.mistake = _read(self._path), None
        except StationError as error:
            self.mistake = f"{error} The {'last good' if self._kept else 'default'} settings apply."
            # An editor may have been halfway through saving it.
            self._parsed = content if content == _content(self._path) else None
