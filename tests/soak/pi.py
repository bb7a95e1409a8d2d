"""`station run` on the field's clock and belt: python -m soak.pi --data-dir FOLDER."""

import logging
import pickle
import sys
import time
from functools import cache
from pathlib import Path

import picamera2

from soak.surroundings import Surroundings, local
from station import camera
from station.clock import SystemClock
from station.core.state import Now

PHOTO_PX = 1014
HANG_TIMEOUT_S = 0.3


@cache
def surroundings():
    return Surroundings.of(Path.cwd())


class FieldClock(SystemClock):
    speed = 1000

    def read(self):
        around = surroundings()
        season_s = around.season_s
        wall = local(season_s + around.clock_error_s)
        return Now(season_s - around.booted_s, time.monotonic(), wall)

    def is_synchronized(self):
        return surroundings().synchronized


class Sensor(picamera2.Picamera2):
    def capture_array(self, *_, **__):
        from station.sim.drawing import draw_belt
        from station.vision.photo import resized

        if surroundings().hangs:
            surroundings().hangs -= 1
            time.sleep(3600)
        is_lit = surroundings().lit
        picture = resized(draw_belt(pickle.loads(Path("belt").read_bytes())), PHOTO_PX)
        return picture if is_lit else picture // 16


class ImpatientCamera(camera.PiCamera):
    """Only with a hang, so that a busy computer cannot pass for one."""

    def shoot(self):
        self._timeout_s = camera.TIMEOUT_S
        self.ready()
        if surroundings().hangs:
            self._timeout_s = HANG_TIMEOUT_S
        return super().shoot()


# The camera's own process runs this too.
picamera2.Picamera2, camera.SETTLE_S = Sensor, 0

if __name__ == "__main__":
    from station.app.parts import Hardware
    from station.app.service import serve

    logging.basicConfig(level=logging.INFO)
    logging.raiseExceptions = False  # The log is on the disk that fills.
    hardware = Hardware(FieldClock(), ImpatientCamera(), simulated=True)
    serve(Path(sys.argv[-1]), hardware, {}, show_login=False)
