"""A clock that runs fast, and goes on from where it was after a restart."""

import threading
import time
from contextlib import suppress
from datetime import datetime, timedelta
from pathlib import Path
from typing import Literal

from pydantic import AwareDatetime, BaseModel, ValidationError

from station.core.state import Now
from station.errors import StationError
from station.files import write_atomically

from .world import DUSK

SAVE_S = 1


class _Saved(BaseModel):
    format: Literal[1] = 1
    start: AwareDatetime
    reached: AwareDatetime


class SimClock:
    """`start` applies to a new folder, or when it differs from the start that it had."""

    def __init__(self, folder: Path, start: datetime | None, speed: float) -> None:
        self.speed = speed
        self._path = folder / "sim-clock.json"
        if start and not start.tzinfo:
            start = start.astimezone()
        try:
            saved = _Saved.model_validate_json(self._path.read_bytes())
        except FileNotFoundError:
            saved = None
        except ValidationError:
            raise StationError(
                f"{self._path} is damaged. Delete it to start the clock anew."
            ) from None
        if saved and start in (None, saved.start):
            self._start, self._origin = saved.start, saved.reached
        else:
            dusk = datetime.combine(datetime.now().astimezone(), DUSK).astimezone()
            self._start = self._origin = start or dusk
        self._origin_s = time.monotonic()

    def now(self) -> Now:
        real_s = time.monotonic()
        trap_s = (real_s - self._origin_s) * self.speed
        return Now(trap_s, real_s, self._origin + timedelta(seconds=trap_s))

    def is_synchronized(self) -> bool:
        return False

    def keep(self, stopping: threading.Event) -> None:
        # Saved ahead of time, so that it does not run backwards after a kill.
        self._save(ahead_s=2 * SAVE_S)
        while not stopping.wait(SAVE_S):
            self._save(ahead_s=2 * SAVE_S)
        self._save(ahead_s=0)

    def _save(self, ahead_s: float) -> None:
        reached = self.now().local + timedelta(seconds=ahead_s * self.speed)
        with suppress(OSError):  # The store reports a full disk.
            saved = _Saved(start=self._start, reached=reached)
            write_atomically(self._path, saved.model_dump_json().encode())
