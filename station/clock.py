"""The station's time."""

import logging
import threading
import time
from dataclasses import replace
from datetime import datetime, timedelta
from pathlib import Path
from typing import Protocol

from station.core.state import Now

log = logging.getLogger("station")

TIMESYNCD_FLAG = Path("/run/systemd/timesync/synchronized")
# More than a crystal drifts in months without a network.
MOST_DRIFT = timedelta(minutes=10)
BELIEVED_AFTER_S = 24 * 3600


class Clock(Protocol):
    speed: float

    def now(self) -> Now: ...

    def is_synchronized(self) -> bool:
        """Whether the network has told the time since the boot."""


def boot_time(now: Now) -> datetime:
    return now.local - timedelta(seconds=now.trap_s)


class SystemClock:
    """Once the network has told the time, a jump away from it counts only after it has lasted.

    A time server that is wrong for an hour would otherwise move the night, and all its records.
    """

    speed = 1.0

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._booted: datetime | None = None
        self._jumped_s: float | None = None

    def read(self) -> Now:
        seconds = time.monotonic()
        return Now(seconds, seconds, datetime.now().astimezone())

    def is_synchronized(self) -> bool:
        return TIMESYNCD_FLAG.exists()

    def now(self) -> Now:
        with self._lock:
            if not (self._booted or self.is_synchronized()):
                return self.read()
            now = self.read()
            if self._booted and abs(jump := boot_time(now) - self._booted) > MOST_DRIFT:
                if self._jumped_s is None:
                    self._jumped_s = now.trap_s
                    log.warning(
                        "The clock has jumped to %s. It counts if it lasts a day.", now.local
                    )
                if now.trap_s - self._jumped_s < BELIEVED_AFTER_S:
                    return replace(now, local=now.local - jump)
            self._booted, self._jumped_s = boot_time(now), None
            return now
