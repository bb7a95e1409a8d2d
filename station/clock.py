"""The station's time."""

import time
from datetime import datetime
from pathlib import Path
from typing import Protocol

from station.core.state import Now

TIMESYNCD_FLAG = Path("/run/systemd/timesync/synchronized")


class Clock(Protocol):
    speed: float

    def now(self) -> Now: ...

    def is_synchronized(self) -> bool:
        """Whether the network has told the time since the boot."""


class SystemClock:
    speed = 1.0

    def now(self) -> Now:
        seconds = time.monotonic()
        return Now(seconds, seconds, datetime.now().astimezone())

    def is_synchronized(self) -> bool:
        return TIMESYNCD_FLAG.exists()
