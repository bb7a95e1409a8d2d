"""What the routes may ask of the station."""

import threading
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from station.config import Settings, SettingsFile
from station.core.commands import Receipt
from station.network import Modem
from station.records import Check, ScoutingRecord, Status
from station.store import Store
from station.vision.bundle import Subject

Ending = Literal["restart", "shutdown"]


@dataclass(frozen=True)
class Backend:
    folder: Path
    token: str
    store: Store
    settings_file: SettingsFile
    started_with: Settings
    status: Callable[[], Status]
    modem: Callable[[], Modem | None]
    connected: threading.Event
    submit: Callable[[bytes, str], Receipt]
    note_change: Callable[[str, str], None]
    preview: Callable[[], bytes]
    scout: Callable[[bytes, Subject, str], ScoutingRecord]
    self_test: Callable[[], list[Check]]
    end: Callable[[Ending], None]
