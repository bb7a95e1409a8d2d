"""What the routes may ask of the station."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from station.archive import Archive
from station.config import Settings, SettingsFile
from station.config.sections import Values
from station.core.commands import Receipt
from station.records import Check, ScoutingRecord, Status
from station.store import Store
from station.vision.bundle import Manifest, Subject

from .pin import Pin

Ending = Literal["restart", "shutdown"]


@dataclass(frozen=True)
class Backend:
    folder: Path
    token: str
    store: Store
    archive: Archive
    settings_file: SettingsFile
    started_with: Settings
    status: Callable[[], Status]
    # None without an uplink.
    online: Callable[[], bool | None]
    submit: Callable[[bytes, str], Receipt]
    change_settings: Callable[[Values, str], object]
    pin: Pin
    preview: Callable[[], bytes]
    scout: Callable[[bytes, Subject, str], ScoutingRecord]
    install_model: Callable[[bytes], Manifest]
    self_test: Callable[[], list[Check]]
    end: Callable[[Ending], None]
