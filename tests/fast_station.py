"""`station run`, with a schedule that passes faster: fast_station.py SPEED --data-dir FOLDER."""

import logging
import os
import sys
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

from station.app.parts import Hardware
from station.app.service import serve
from station.camera import PiCamera
from station.clock import SystemClock
from station.sim.clock import SimClock


class UnsetClock(SystemClock):
    """It starts in 1970, and is set when that file appears."""

    def is_synchronized(self):
        return Path(os.environ["UNTIL_SYNCHRONIZED"]).exists()

    def read(self):
        now = super().read()
        unset = datetime.fromtimestamp(now.real_s, UTC)
        return now if self.is_synchronized() else replace(now, local=unset)


if __name__ == "__main__":
    logging.basicConfig(level=logging.INFO)
    folder = Path(sys.argv[-1])
    clock = SimClock(folder, None, float(sys.argv[1]))
    if "UNTIL_SYNCHRONIZED" in os.environ:
        clock = UnsetClock()
    serve(folder, Hardware(clock, PiCamera()), {}, show_login=False)
