"""Stamps records, and tells of each fault and change once: in the log, the store and the uplink."""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date
from functools import partial
from pathlib import Path
from typing import Any, TypeVar
from uuid import uuid4

from station.clock import Clock
from station.core.commands import Answer
from station.records import EventRecord, Record
from station.store import Store, StoreError

from .backlog import Backlog, Write

log = logging.getLogger("station")

KERNEL_BOOT_ID = Path("/proc/sys/kernel/random/boot_id")
# A nearly full disk takes one small write and refuses the next.
DISK_QUIET_S = 60

AnyRecord = TypeVar("AnyRecord", bound=Record)


class Journal:
    def __init__(self, store: Store, clock: Clock, station_id: str, *, simulated: bool) -> None:
        self._store, self._clock = store, clock
        self._station_id, self._simulated = station_id, simulated
        self.boot_id = str(uuid4()) if simulated else KERNEL_BOOT_ID.read_text().strip()
        self._faults: dict[str, str] = {}
        self._lock = threading.Lock()
        self._disk_failed_s = 0.0
        self._backlog = Backlog()

    def stamp(self, record: type[AnyRecord], **fields: Any) -> AnyRecord:  # noqa: ANN401
        now = self._clock.now()
        stamp = {
            "station": self._station_id,
            "simulated": self._simulated,
            "time": now.local.replace(microsecond=0),
            "boot_id": self.boot_id,
            "uptime_s": round(now.trap_s, 1),
        }
        return record(**stamp | fields)

    @property
    def faults(self) -> dict[str, str]:
        return self._faults

    def fault(self, name: str, message: str | None) -> None:
        """Raises the fault, or clears it when there is no message."""
        if name == "disk" and message:
            self._disk_failed_s = time.monotonic()
            message = self._faults.get(name, message)  # Telling of it may fail in other words.
        if self._faults.get(name) == message:
            return
        with self._lock:
            # Replaced whole, so that readers need no lock.
            others = {key: text for key, text in self._faults.items() if key != name}
            self._faults = others | {name: message} if message else others
        if message:
            log.warning("%s", message)
        else:
            log.info("The %s fault has cleared.", name)
        self._event("fault" if message else "fault_cleared", name, message)

    def change(self, kind: str, value: str | bool) -> None:
        log.info("%s  %s: %s", f"{self._clock.now().local:%d %b %H:%M}", kind, value)
        self._event(kind, value, None)

    def note(self, kind: str, value: str, message: str, day: date | None = None) -> None:
        """What a user has entered. A failing disk is theirs to hear of."""
        self._store.add_event(
            self.stamp(EventRecord, kind=kind, value=value, message=message, day=day)
        )

    @contextmanager
    def surviving_the_disk(self) -> Iterator[None]:
        """A failing disk is a fault to report. The trap itself goes on."""
        try:
            yield
        except StoreError as error:
            self.fault("disk", str(error))

    def write_when_possible(self, write: Write, replacing: str | None = None) -> None:
        self._backlog.add(write, replacing)
        self._catch_up()

    @property
    def is_behind(self) -> bool:
        return bool(self._backlog)

    def remember(self, key: str, value: str | None) -> None:
        self.write_when_possible(partial(self._store.remember, key, value), replacing=key)

    def end_command(self, answer: Answer) -> None:
        self.write_when_possible(partial(self._store.commands.end, answer))

    def _catch_up(self) -> None:
        with self.surviving_the_disk():
            self._backlog.catch_up()

    def review_disk(self) -> None:
        self._catch_up()
        if time.monotonic() - self._disk_failed_s > DISK_QUIET_S:
            self.fault("disk", None)

    def _event(self, kind: str, value: str | bool, message: str | None) -> None:
        event = self.stamp(EventRecord, kind=kind, value=value, message=message)
        self.write_when_possible(
            partial(self._store.add_event, event), replacing=kind if kind == "phase" else None
        )
