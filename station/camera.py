"""The Pi's camera, through picamera2, in a child process because its calls can hang."""

import time
from collections.abc import Callable
from typing import Protocol

from station.errors import StationError
from station.worker import Worker

TIMEOUT_S = 30
# For exposure and white balance to settle under the fill light.
SETTLE_S = 1.5


class Camera(Protocol):
    def ready(self) -> None:
        """Raises a StationError that says why no photo could be taken now."""

    def shoot(self) -> bytes:
        """A JPEG of the belt."""

    def close(self) -> None: ...


def _open_picamera() -> Callable[[None], bytes]:
    from station.vision.photo import jpeg_bytes

    try:
        from picamera2 import Picamera2
    except ImportError as error:
        raise StationError(
            f"The camera needs picamera2, which does not load ({error}). Install "
            "python3-picamera2, or use `station sim` away from a Pi."
        ) from None
    if not Picamera2.global_camera_info():
        raise StationError("No camera is connected. Check its ribbon cable.")
    camera = Picamera2()
    # A still is the sensor's full size. One mode for good, since each buffer takes 37 MB of
    # CMA, which fragments. "RGB888" lies in memory as BGR, as OpenCV wants it.
    camera.configure(camera.create_still_configuration({"format": "RGB888"}, queue=False))

    def shoot(_: None) -> bytes:
        camera.start()
        try:
            time.sleep(SETTLE_S)
            if "AfMode" in camera.camera_controls:
                camera.autofocus_cycle()
            return jpeg_bytes(camera.capture_array("main"))
        finally:
            camera.stop()  # A streaming sensor would draw power all night.

    return shoot


class PiCamera(Worker[None, bytes]):
    def __init__(self, timeout_s: float = TIMEOUT_S) -> None:
        super().__init__("camera", _open_picamera, timeout_s)

    def shoot(self) -> bytes:
        return self.call(None)
