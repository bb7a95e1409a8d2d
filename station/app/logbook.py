"""Sums the MCU's readings into hours, and the lamp's time into batches."""

import threading
from functools import partial
from uuid import uuid4

from station.clock import Clock
from station.core.machine import Actuator, Readings
from station.insight.hours import Hour, rounded, with_sample
from station.records import HourRecord
from station.store import Store

from .journal import Journal

# So much is lost at a power cut: of the lamp's time, or else of the weather. Each save is a write.
SAVE_S, UNLIT_SAVE_S = 300, 1200
BATCH_KEY = "batch_lamp_s"
BATCH_ID_KEY = "batch_id"


class Logbook:
    def __init__(self, store: Store, journal: Journal, clock: Clock) -> None:
        self._store, self._journal, self._clock = store, journal, clock
        self._lock = threading.Lock()
        last = store.hours.last()
        # What the store does not have yet.
        self._hour = _rest_of(last.hour) if last else None
        # When the hour got its last sample, by which its time can be corrected.
        self._sampled = last.model_dump(include={"boot_id", "uptime_s"}) if last else {}
        self._batch_s = self._saved_batch_s = float(store.recall(BATCH_KEY) or 0)
        self._read_s: float | None = None
        self._saved_s = 0.0
        # The id of the batch's capture is on disk beforehand. So after a power cut it is known
        # whether the batch has its photo.
        self.batch_id = store.recall(BATCH_ID_KEY) or ""

    def note(self, readings: Readings | None) -> None:
        """None when the MCU has fallen silent. Until it speaks again, nothing is known."""
        now = self._clock.now()
        with self._lock:
            since_s, self._read_s = self._read_s, now.trap_s if readings else None
            if not readings:
                return
            elapsed_s = 0 if since_s is None else now.trap_s - since_s
            shines = Actuator.LAMP in readings.outputs and "lamp_dead" not in readings.warnings
            self._batch_s += elapsed_s * shines
            before = self._hour
            self._hour = with_sample(before, now.local, readings.sensors, shines, elapsed_s)
            if before and before.start != self._hour.start:
                self._keep(before, is_over=True)
            self._sampled = {"uptime_s": round(now.trap_s, 1)}
        is_lit = self._batch_s != self._saved_batch_s
        is_due = now.trap_s - self._saved_s >= (SAVE_S if is_lit else UNLIT_SAVE_S)
        if is_due and not self._journal.is_behind:  # Or the saves would crowd the backlog.
            self.save()

    @property
    def batch_s(self) -> float:
        """The lamp's seconds since the batch before."""
        return round(self._batch_s)

    def next_batch(self, counted_s: float) -> None:
        with self._lock:
            self._batch_s = max(0, self._batch_s - counted_s)
            self._keep_batch()
            self.batch_id = str(uuid4())
            self._journal.remember(BATCH_ID_KEY, self.batch_id)

    def save(self) -> None:
        with self._lock:
            self._saved_s = self._clock.now().trap_s
            if self._hour and self._hour.observed_s:
                self._keep(self._hour, is_over=False)
                self._hour = _rest_of(self._hour)
            self._keep_batch()

    def _keep_batch(self) -> None:
        if self._batch_s != self._saved_batch_s:
            self._saved_batch_s = self._batch_s
            self._journal.remember(BATCH_KEY, str(self.batch_s))

    def _keep(self, hour: Hour, *, is_over: bool) -> None:
        record = self._journal.stamp(
            HourRecord, time=hour.start, hour=rounded(hour), **self._sampled
        )
        self._journal.write_when_possible(partial(self._store.hours.keep, record, is_over=is_over))


def _rest_of(hour: Hour) -> Hour:
    return Hour(hour.start, gauge_mm=hour.gauge_mm)
