"""The Pi's camera, through picamera2, in a child process because its calls can hang."""

import threading
import time
from collections.abc import Callable
from functools import partial
from typing import Protocol

from station.errors import StationError
from station.worker import Worker

TIMEOUT_S = 30
# For exposure and white balance to settle under the fill light.
SETTLE_S = 1.5
# picamera2 would wait for ever for a scan that it has missed, and a soft photo beats none.
FOCUS_S = 15
# A streaming sensor would draw power all night.
STREAMS_AFTER_PREVIEW_S = 10


class Camera(Protocol):
    def ready(self) -> None:
        """Raises a StationError that says why no photo could be taken now."""

    def shoot(self) -> bytes:
        """A JPEG of the belt."""

    def preview(self) -> bytes:
        """The same, for focusing: as quick as can be, and likely to be asked for again."""

    def close(self) -> None: ...


def _open_picamera(focus_s: float) -> Callable[[bool], bytes]:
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
    try:
        camera = Picamera2()
    except RuntimeError as error:  # Its own words are the same whatever the cause.
        raise StationError(
            f"The camera does not open ({error.__cause__ or error}). Is another program using it?"
        ) from None
    # A still is the sensor's full size. One mode for good, since each buffer takes 37 MB of
    # CMA, which fragments. "RGB888" lies in memory as BGR, as OpenCV wants it.
    camera.configure(camera.create_still_configuration({"format": "RGB888"}, queue=False))

    stopper: threading.Timer | None = None

    def focus() -> None:
        try:
            camera.autofocus_cycle(wait=focus_s)
        except TimeoutError:
            camera.cancel_all_and_flush()  # Or the capture would queue behind it.

    def shoot(previewing: bool) -> bytes:
        nonlocal stopper
        if stopper:
            stopper.cancel()
            stopper.join()
        if not camera.started:
            camera.start()
        try:
            if not previewing:
                time.sleep(SETTLE_S)
                if "AfMode" in camera.camera_controls:
                    focus()
            return jpeg_bytes(camera.capture_array("main"))
        finally:
            stopper = threading.Timer(STREAMS_AFTER_PREVIEW_S * previewing, camera.stop)
            stopper.start()

    return shoot


class PiCamera(Worker[bool, bytes]):
    def __init__(self, timeout_s: float = TIMEOUT_S, focus_s: float = FOCUS_S) -> None:
        super().__init__("camera", partial(_open_picamera, focus_s), timeout_s)

    def shoot(self) -> bytes:
        return self.call(False)

    def preview(self) -> bytes:
        return self.call(True)
