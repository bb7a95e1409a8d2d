"""Puts the station together on real or simulated hardware, and runs it until it is told to stop."""

import logging
import os
import signal
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass, field
from functools import partial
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
from station.web.api import build_api
from station.web.backend import Backend
from station.web.server import WebServer
from station.worker import Stopping

from .commands import CommandDesk
from .controller import Controller
from .counter import Counter
from .doctor import Patient, examine
from .folder import leave_address, token_of
from .housekeeping import Housekeeping
from .inference import detector_process
from .journal import Journal
from .photographer import CameraBusy, Photographer
from .polling import Poller
from .scout import Scout

log = logging.getLogger("station")

HOUSEKEEPING_S = 1
CAMERA_PATIENCE_S = 10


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


class Threads:
    """A thread that dies takes the service with it, into the safe state, for systemd to restart."""

    def __init__(self) -> None:
        self.failed = threading.Event()

    def start(self, stack: ExitStack, run: Callable[[], None], stop: Callable[[], None]) -> None:
        thread = threading.Thread(target=self._guard, args=(run,), daemon=True)
        thread.start()
        stack.callback(thread.join, 5)
        stack.callback(stop)

    def loop(self, stack: ExitStack, run: Callable[[threading.Event], None]) -> None:
        stopping = threading.Event()
        self.start(stack, lambda: run(stopping), stopping.set)

    def _guard(self, run: Callable[[], None]) -> None:
        try:
            run()
        except Stopping:
            pass
        except Exception:
            log.exception("A part of the station has failed.")
            self.failed.set()


def _patient(folder: Path, settings: Settings, parts: "_Parts", clock: Clock) -> Patient:
    def readings() -> Readings:
        if latest := parts.controller.state.readings:
            return latest
        faults = parts.journal.faults
        raise StationError(faults.get("protocol") or faults.get("mcu") or "It does not answer.")

    def uplink() -> None:
        if problem := parts.journal.faults.get("uplink"):
            raise StationError(problem)

    def photo() -> bytes:
        for _ in range(CAMERA_PATIENCE_S):
            with suppress(CameraBusy):
                return parts.photographer.preview()
            time.sleep(1)
        return parts.photographer.preview()

    return Patient(folder, settings, clock, readings, photo, uplink)


class _Parts:
    """Made, and not yet running."""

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
        self.scout = Scout(model, store, self.journal)


def serve(
    folder: Path, hardware: Hardware, options: dict[str, dict[str, object]], *, show_login: bool
) -> bool:
    """`options` win over the settings file. Returns whether it was asked to start again."""
    for stop_signal in (signal.SIGTERM, signal.SIGINT):
        signal.signal(stop_signal, signal.default_int_handler)
    file, clock, threads = SettingsFile(folder), hardware.clock, Threads()
    settings, token = file.current.with_options(options), token_of(folder)
    restart = threading.Event()

    # Parts stop in the reverse order: first what takes commands, last what keeps the lease.
    with ExitStack() as stack:
        store = stack.enter_context(closing(Store(folder, reporting=bool(settings.mqtt.url))))
        parts = _Parts(store, settings, hardware)
        journal, status, submit = parts.journal, parts.controller.status, parts.desk.submit
        house = Housekeeping(file, parts.controller, store, journal, clock)
        backend = Backend(
            folder=folder,
            token=token,
            store=store,
            settings_file=file,
            started_with=settings,
            status=status,
            modem=lambda: house.modem,
            submit=submit,
            note_change=journal.change,
            preview=parts.photographer.preview,
            scout=parts.scout.look_at,
            self_test=partial(examine, _patient(folder, settings, parts, clock)),
            end=lambda ending: hardware.power_off() if ending == "shutdown" else restart.set(),
        )
        web = WebServer(build_api(backend, hardware.routes), settings.web)

        try:
            for loop in [*hardware.loops, parts.poller.run]:
                threads.loop(stack, loop)
            for part in (parts.counter, parts.photographer):
                threads.start(stack, part.run, part.stop)
            parts.poller.polled.wait(5)  # So that nobody's first look finds it knowing nothing yet.
            stack.callback(web.close)
            if hardware.simulated:  # A simulator is of no use without its page. A field trap is.
                web.keep_listening()
            if settings.mqtt.url:
                threads.loop(stack, MqttUplink(settings, store, status, submit, journal.fault).run)
            announced = False
            while not threads.failed.is_set():
                house.round(web)
                if web.listening and not announced:
                    leave_address(folder, web.url)
                    announced, url = True, web.url + (f"#token={token}" if show_login else "")
                    print(f"Station {settings.station.id} is running. Open {url}", flush=True)
                if restart.wait(HOUSEKEEPING_S):
                    return True
        except KeyboardInterrupt:
            signal.signal(signal.SIGINT, signal.SIG_IGN)
            signal.signal(signal.SIGTERM, signal.SIG_IGN)
            return False
    raise StationError("The station has stopped after a failure, with every output off.")
