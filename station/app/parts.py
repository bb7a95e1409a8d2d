"""The parts of a station, made and wired to each other, and not yet running."""

import os
import signal
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from fastapi import APIRouter

from station.archive import About
from station.camera import Camera
from station.clock import Clock
from station.config import Settings, SettingsFile
from station.mcu.link import Link
from station.store import Store
from station.uplink.ways import Uplink
from station.web.pin import Pin

from .alarm import Alarm
from .archive import OwnArchive
from .commands import CommandDesk
from .controller import Controller
from .counter import Counter
from .errands import Errands
from .journal import Journal
from .model import Model
from .photographer import Photographer
from .polling import Poller
from .scout import Scout
from .settings import SettingsDesk


@dataclass(frozen=True)
class Hardware:
    clock: Clock
    camera: Camera
    # Either way the service then gets SIGTERM, and stops in order.
    power_off: Callable[[], None] = field(default=lambda: os.kill(os.getpid(), signal.SIGTERM))
    simulated: bool = False
    # A simulator's own loop, its routes in the API, and what it puts in the store.
    loops: list[Callable[[threading.Event], None]] = field(default_factory=list)
    routes: APIRouter | None = None
    prepare: Callable[[Store, Journal], None] = field(default=lambda *_: None)


class Parts:
    """`settings` are those of this start."""

    def __init__(
        self, folder: Path, file: SettingsFile, settings: Settings, store: Store, hardware: Hardware
    ) -> None:
        self.folder, self.file, self.store, self.hardware = folder, file, store, hardware
        clock = hardware.clock
        self.journal = journal = Journal(
            store, clock, settings.station.id, simulated=hardware.simulated
        )
        self.controller = controller = Controller(settings.trap, store, journal, clock)
        self.errands, self.pin, self.restart = Errands(journal), Pin(folder), threading.Event()
        self.desk = CommandDesk(controller, self.errands, store, journal, clock)
        link = Link(settings.mcu.port, wind_in_hundredths=settings.mcu.wind_in_hundredths)
        self.poller = Poller(link, controller, journal, clock)
        self.model = Model(folder, file, store, journal)
        self.counter = Counter(self.model, store, journal)
        self.photographer = Photographer(hardware.camera, controller, self.counter, store, journal)
        self.uplink = Uplink(
            settings, store, clock, controller.status, self.desk.submit, journal.fault
        )
        self.desk.fail_unfinished()
        self.scout = Scout(self.model.name, store, journal)
        self.settings = SettingsDesk(file, settings, controller, self.uplink, journal)

        def about() -> About:
            position = file.current.station.position
            return About(settings.station.id, hardware.simulated, clock.now().local, *position)

        self.archive = OwnArchive(folder, store, about, journal.note)
        self.alarm = Alarm(file, self.archive, store, journal, clock)
