"""What the field and the Pi's processes share: the time, and what the camera faces."""

import ctypes
import mmap
import os
import time
from datetime import datetime, timedelta

START = datetime.fromisoformat("2027-05-15T12:00:00+08:00")
MINUTE, HOUR, DAY = 60, 3600, 86_400


def local(season_s):
    return START + timedelta(seconds=season_s)


class Surroundings(ctypes.Structure):
    _fields_ = (
        # The season's time runs as the real time does, and the field adds leaps to it.
        ("ahead_s", ctypes.c_double),
        ("booted_s", ctypes.c_double),
        ("clock_error_s", ctypes.c_double),
        ("synchronized", ctypes.c_bool),
        ("lit", ctypes.c_bool),
        ("hangs", ctypes.c_int),
    )

    @classmethod
    def of(cls, home):
        with (home / "surroundings").open("a+b") as file:
            os.truncate(file.fileno(), ctypes.sizeof(cls))
            return cls.from_buffer(mmap.mmap(file.fileno(), 0))

    @property
    def season_s(self):
        return time.monotonic() + self.ahead_s
