"""What the service does once a second."""

import logging

from station.clock import Clock
from station.config import SettingsFile
from station.store import Store

from .controller import Controller
from .journal import Journal

log = logging.getLogger("station")

TELEMETRY_S = 300


class Housekeeping:
    def __init__(
        self,
        file: SettingsFile,
        controller: Controller,
        store: Store,
        journal: Journal,
        clock: Clock,
    ) -> None:
        self._file, self._controller, self._store = file, controller, store
        self._journal, self._clock = journal, clock
        self._started_with, self._telemetry_due_s = file.current, 0.0

    def round(self) -> None:
        self._apply_settings()
        if (now_s := self._clock.now().trap_s) >= self._telemetry_due_s:
            self._telemetry_due_s = now_s + TELEMETRY_S
            with self._journal.surviving_the_disk():
                self._store.add_telemetry(self._controller.telemetry())
        self._journal.review_disk()

    def _apply_settings(self) -> None:
        self._file.reload()
        saved = self._file.current
        if saved.trap != self._controller.state.settings:
            self._controller.handle(saved.trap)
            log.info("The new [trap] settings apply.")
        later = [k for k, v in saved if k != "trap" and v != getattr(self._started_with, k)]
        restart = f"The new [{', '.join(later)}] settings apply after a restart." if later else None
        self._journal.fault("settings", self._file.mistake or restart)
