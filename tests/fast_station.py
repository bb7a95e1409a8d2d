"""`station run`, with a schedule that passes faster: fast_station.py SPEED --data-dir FOLDER."""

import logging
import sys
from pathlib import Path

from station.app.parts import Hardware
from station.app.service import serve
from station.camera import PiCamera
from station.sim.clock import SimClock

if __name__ == "__main__":
    logging.basicConfig(level=logging.INFO)
    folder = Path(sys.argv[-1])
    clock = SimClock(folder, None, float(sys.argv[1]))
    serve(folder, Hardware(clock, PiCamera()), {}, show_login=False)
