"""What the service does once a second."""

import logging

from station.clock import Clock
from station.config import LIVE_SECTIONS, SettingsFile
from station.errors import StationError
from station.network import Modem, modem
from station.store import Store
from station.web.server import WebServer

from .controller import Controller
from .journal import Journal

log = logging.getLogger("station")

TELEMETRY_S = 300
MODEM_S = 60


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
        self.modem: Modem | None = None
        self._modem_due_s = 0.0

    def round(self, web: WebServer) -> None:
        self._apply_settings()
        self._keep_listening(web)
        if (real_s := self._clock.now().real_s) >= self._modem_due_s:
            self.modem, self._modem_due_s = modem(), real_s + MODEM_S
        if (now_s := self._clock.now().trap_s) >= self._telemetry_due_s:
            self._telemetry_due_s = now_s + TELEMETRY_S
            with self._journal.surviving_the_disk():
                self._store.add_telemetry(self._controller.telemetry())
        self._journal.review_disk()

    def _keep_listening(self, web: WebServer) -> None:
        try:
            web.keep_listening()
        except StationError as error:
            self._journal.fault("web", str(error))
        else:
            self._journal.fault("web", None)

    def _apply_settings(self) -> None:
        self._file.reload()
        saved = self._file.current
        if saved.trap != self._controller.state.settings:
            self._controller.handle(saved.trap)
            log.info("The new [trap] settings apply.")
        changed = (name for name, section in saved if section != getattr(self._started_with, name))
        later = [name for name in changed if name not in LIVE_SECTIONS]
        restart = f"The new [{', '.join(later)}] settings apply after a restart." if later else None
        self._journal.fault("settings", self._file.mistake or restart)
