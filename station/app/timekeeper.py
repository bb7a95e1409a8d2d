"""Puts right the times of this boot's records, once the network has told the time."""

from datetime import datetime, timedelta

from station.clock import MOST_DRIFT, Clock, boot_time
from station.store import Store

from .journal import Journal

TOLERANCE = timedelta(seconds=30)
# A photo that was being counted meanwhile, or waited for the disk, still bears the wrong time.
LOOK_AGAIN_S = 400


class Timekeeper:
    def __init__(self, store: Store, journal: Journal, clock: Clock) -> None:
        self._store, self._journal, self._clock = store, journal, clock
        boot_id, _, booted = (store.recall("booted") or "").partition(" ")
        self._booted = datetime.fromisoformat(booted) if boot_id == journal.boot_id else None
        self._again_s: float | None = None

    def look(self) -> None:
        if not self._clock.is_synchronized():
            return
        now, boot_id = self._clock.now(), self._journal.boot_id
        booted = boot_time(now)
        # A step that only makes up for drift says nothing against the records before it.
        jumped = not self._booted or abs(booted - self._booted) > MOST_DRIFT
        if jumped or (self._again_s and now.trap_s > self._again_s):
            corrected = self._store.correct_times(boot_id, booted, TOLERANCE)
            self._store.remember("booted", f"{boot_id} {booted.isoformat()}")
            self._booted = booted
            self._again_s = now.trap_s + LOOK_AGAIN_S if jumped or corrected else None
            if corrected:
                self._journal.change("clock", f"{corrected} records have been dated anew")
