"""The parts of a station, made and wired to each other, and not yet running."""

import os
import signal
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from fastapi import APIRouter

from station.camera import Camera
from station.clock import Clock
from station.config import Settings, SettingsFile
from station.core.machine import Readings
from station.errors import StationError
from station.mcu.link import Link
from station.store import Store
from station.uplink.mqtt import MqttUplink

from .commands import CommandDesk
from .controller import Controller
from .counter import Counter
from .doctor import Patient
from .inference import detector_process
from .journal import Journal
from .photographer import CameraBusy, Photographer
from .polling import Poller
from .scout import Scout

PATIENCE_S = 10


@dataclass(frozen=True)
class Hardware:
    clock: Clock
    camera: Camera
    # Either way the service then gets SIGTERM, and stops in order.
    power_off: Callable[[], None] = field(default=lambda: os.kill(os.getpid(), signal.SIGTERM))
    simulated: bool = False
    # A simulator's own loop, and its routes in the API.
    loops: list[Callable[[threading.Event], None]] = field(default_factory=list)
    routes: APIRouter | None = None


class Parts:
    def __init__(self, store: Store, settings: Settings, hardware: Hardware) -> None:
        clock, model = hardware.clock, settings.station.model
        self.journal = Journal(store, clock, settings.station.id, simulated=hardware.simulated)
        self.controller = Controller(settings.trap, store, self.journal, clock)
        self.desk = CommandDesk(self.controller, store, self.journal, clock)
        link = Link(settings.mcu.port, wind_in_hundredths=settings.mcu.wind_in_hundredths)
        self.poller = Poller(link, self.controller, self.journal, clock)
        self.counter = Counter(detector_process(model), store, self.journal)
        self.photographer = Photographer(
            hardware.camera, self.controller, self.counter, store, self.journal
        )
        self.uplink = MqttUplink(
            settings, store, self.controller.status, self.desk.submit, self.journal.fault
        )
        self.scout = Scout(model, store, self.journal)


def as_patient(
    folder: Path, file: SettingsFile, settings: Settings, parts: Parts, clock: Clock
) -> Patient:
    def readings() -> Readings:
        if latest := parts.controller.state.readings:
            return latest
        faults = parts.journal.faults
        raise StationError(faults.get("protocol") or faults.get("mcu") or "It does not answer.")

    def uplink() -> None:
        if problem := parts.journal.faults.get("uplink"):
            raise StationError(problem)
        if not parts.uplink.connected.wait(PATIENCE_S):
            raise StationError("It does not answer.")

    def photo() -> bytes:
        for _ in range(PATIENCE_S):
            with suppress(CameraBusy):
                return parts.photographer.preview()
            time.sleep(1)
        return parts.photographer.preview()

    return Patient(folder, file, settings, clock, readings, photo, uplink)
