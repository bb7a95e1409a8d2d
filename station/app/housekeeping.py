"""What the service does once a second."""

from importlib.metadata import version

from station.clock import Clock
from station.errors import StationError
from station.modem import ModemReader
from station.records import Health
from station.store import Store
from station.system.notices import notices
from station.system.update import system_version
from station.web.server import WebServer

from .card import LEAST_FREE_BYTES, look_over, make_room
from .parts import Parts
from .timekeeper import Timekeeper

TELEMETRY_S = 300
STOCK_S = 60
# Interfaces seldom come and go, and a look at them costs more than the rest of a round.
LISTENING_S = 10


class Housekeeping:
    def __init__(self, parts: Parts, store: Store, clock: Clock) -> None:
        self._parts, self._store, self._clock = parts, store, clock
        self._timekeeper = Timekeeper(store, parts.journal, clock)
        self._version = system_version() or version("corn-pest-station")
        self._telemetry_due_s = self._stock_due_s = clock.now().trap_s
        self._listening_due_s = 0.0
        self.modem = ModemReader()

    def round(self, web: WebServer) -> None:
        parts, now = self._parts, self._clock.now()
        before = parts.settings.in_force
        parts.settings.apply()
        if now.real_s >= self._listening_due_s or "web" in parts.journal.faults:
            self._listening_due_s = now.real_s + LISTENING_S
            self._keep_listening(web)
        for name, notice in notices().items():
            parts.journal.fault(name, notice)
        look_over(self._store, parts.journal)
        with parts.journal.surviving_the_disk():
            self._timekeeper.look()
        with parts.journal.surviving_the_disk():
            if now.trap_s >= self._stock_due_s or parts.settings.in_force is not before:
                make_room(self._store, parts.journal, LEAST_FREE_BYTES)
                self.take_stock()
            if now.trap_s >= self._telemetry_due_s:
                late_s = min(now.trap_s - self._telemetry_due_s, TELEMETRY_S / 2)
                self._telemetry_due_s = now.trap_s + TELEMETRY_S - late_s
                self._store.add_telemetry(parts.controller.telemetry())
        parts.journal.review_disk()

    def take_stock(self) -> None:
        self._stock_due_s = self._clock.now().trap_s + STOCK_S
        budget, station = self._parts.uplink.budget, self._parts.settings.in_force.station
        if radio := self.modem.latest:
            budget.read_modem(radio.used_bytes)
        self._parts.controller.health = Health(
            version=self._version,
            model=station.model,
            place=station.place,
            latitude=station.position[0],
            longitude=station.position[1],
            disk_free_mb=self._store.room.free_bytes() // 10**6,
            waiting=self._store.outbox.backlog(),
            data_used_mb=round(budget.used_mb(), 2),
            data_budget_mb=budget.budget_mb,
            signal_pct=radio.signal_pct if radio else None,
            operator=radio.operator if radio else None,
        )

    def _keep_listening(self, web: WebServer) -> None:
        try:
            web.keep_listening()
        except StationError as error:
            self._parts.journal.fault("web", str(error))
        else:
            self._parts.journal.fault("web", None)
