"""Takes the photos that the core asks for, and puts them on disk."""

import threading
from functools import partial
from uuid import uuid4

from station.camera import Camera
from station.core.shots import is_void
from station.core.state import Preview, ShotEnded, TakePhoto
from station.errors import StationError
from station.records import CaptureRecord
from station.store import Store, StoreError
from station.worker import retried

from .controller import Controller
from .counter import Counter
from .journal import Journal

PREVIEW_WAIT_S = 5


class CameraBusy(StationError):
    pass


class Photographer:
    def __init__(
        self,
        camera: Camera,
        controller: Controller,
        counter: Counter,
        store: Store,
        journal: Journal,
    ) -> None:
        self._camera, self._controller, self._counter = camera, controller, counter
        self._store, self._journal = store, journal
        self._in_use = threading.Lock()

    def preview(self) -> bytes:
        """Lights the belt, and keeps nothing. It never makes a real photo wait for long."""
        self._controller.handle(Preview())
        if self._controller.state.shots or not self._in_use.acquire(timeout=PREVIEW_WAIT_S):
            raise CameraBusy("The camera is busy. Try again in a moment.")
        try:
            return self._camera.preview()
        finally:
            self._in_use.release()

    def run(self) -> None:
        try:
            with self._in_use:
                self._camera.ready()
        except StationError as error:
            self._journal.fault("camera", str(error))
        while wanted := self._controller.photos_wanted.get():
            with self._in_use:
                capture = self._take(wanted)
            self._controller.handle(ShotEnded(wanted.number, is_kept=capture is not None))
            if capture and not capture.command:
                self._controller.logbook.next_batch(capture.lamp_s)

    def stop(self) -> None:
        self._controller.photos_wanted.put(None)
        self._camera.close()

    def _take(self, wanted: TakePhoto) -> CaptureRecord | None:
        logbook = self._controller.logbook
        capture = self._journal.stamp(
            CaptureRecord,
            id=str(uuid4()) if wanted.command_id else logbook.batch_id,
            command=wanted.command_id,
            has_photo=True,
            mid_batch=wanted.mid_batch,
            lamp_s=0 if wanted.command_id else logbook.batch_s,
        )
        try:
            # Twice, because the insects are about to be swept off the belt.
            jpeg = retried(self._camera.shoot, tries=2)
            self._journal.fault("camera", None)
            if is_void(self._controller.state):
                return None
            self._store.add_capture(capture, jpeg)
        except StationError as error:
            self._journal.fault("disk" if isinstance(error, StoreError) else "camera", str(error))
            capture = capture.model_copy(update={"has_photo": False, "problem": str(error)})
            self._journal.write_when_possible(partial(self._store.add_capture, capture, None))
        self._counter.announce(capture)
        return capture
