"""The station's time."""

import time
from datetime import datetime
from typing import Protocol

from station.core.state import Now


class Clock(Protocol):
    speed: float

    def now(self) -> Now: ...


class SystemClock:
    speed = 1.0

    def now(self) -> Now:
        seconds = time.monotonic()
        return Now(seconds, seconds, datetime.now().astimezone())
