"""Counts the stored photos, oldest first. Those taken while it was down are counted later."""

import logging
import threading
from functools import partial
from pathlib import Path
from queue import SimpleQueue
from typing import Literal

from station.core.commands import Answer
from station.errors import StationError
from station.insight.newcomers import newcomers
from station.records import CaptureRecord
from station.store import Store
from station.vision.detection import tally
from station.worker import Worker, WorkerDown, retried

from .inference import Count
from .journal import Journal

log = logging.getLogger("station")

RETRY_S = 30
# After this many crashes on one photo, the photo is to blame and must not block the rest.
TRIES = 3


class Counter:
    def __init__(self, detector: Worker[Path, Count], store: Store, journal: Journal) -> None:
        self._detector, self._store, self._journal = detector, store, journal
        self._wake = threading.Event()
        self._announced: SimpleQueue[CaptureRecord] = SimpleQueue()

    def announce(self, capture: CaptureRecord) -> None:
        if capture.command:
            self._announced.put(capture)
        self._wake.set()

    def stop(self) -> None:
        self._detector.close()
        self._wake.set()

    def run(self) -> None:
        while True:
            self._wake.clear()
            asked_for = [self._announced.get() for _ in range(self._announced.qsize())]
            with self._journal.surviving_the_disk():
                try:
                    self._detector.ready()
                    self._journal.fault("detector", None)
                    while capture := self._store.oldest_waiting():
                        self._settle(capture if capture.problem else self._counted(capture))
                except WorkerDown as error:
                    self._journal.fault("detector", str(error))
                    for capture in asked_for:
                        later = f"The photo is stored, to be counted later. {error}"
                        self._answer(capture, capture.problem or later)
            self._wake.wait(RETRY_S)

    def _counted(self, capture: CaptureRecord) -> CaptureRecord:
        try:
            count = retried(partial(self._detector.call, self._store.photo_path(capture)), TRIES)
        except WorkerDown:
            raise
        except StationError as error:
            self._journal.fault("photo", str(error))
            return capture.model_copy(update={"problem": str(error)})
        self._journal.fault("photo", None)
        detections, before = count.finding.detections, self._store.last_counted()
        new = (
            [] if capture.mid_batch else newcomers(detections, (before and before.detections) or [])
        )
        return capture.model_copy(
            update={
                "model": count.model,
                "model_sha256": count.model_sha256,
                "width": count.finding.width,
                "height": count.finding.height,
                "detections": detections,
                "counts": tally(detections),
                "new_counts": tally(new),
            }
        )

    def _settle(self, capture: CaptureRecord) -> None:
        self._store.settle_capture(capture)
        if capture.new_counts is not None:
            log.info("Counted %s, of which new: %s", capture.counts, capture.new_counts)
        self._answer(capture, capture.problem)

    def _answer(self, capture: CaptureRecord, problem: str | None) -> None:
        if capture.command:
            status: Literal["done", "failed"] = "failed" if problem else "done"
            answer = Answer(id=capture.command, status=status, reason=problem, capture=capture.id)
            self._journal.end_command(answer)
