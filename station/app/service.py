"""Puts the station together on real or simulated hardware, and runs it until it is told to stop."""

import logging
import signal
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path

from fastapi import APIRouter, FastAPI

from station.camera import Camera
from station.clock import Clock
from station.config import Settings, SettingsFile
from station.errors import StationError
from station.mcu.link import Link
from station.store import Store
from station.uplink.mqtt import MqttUplink
from station.web.api import build_api
from station.web.server import WebServer
from station.worker import Stopping

from .commands import CommandDesk
from .controller import Controller
from .counter import Counter
from .folder import token_of
from .housekeeping import Housekeeping
from .inference import detector_process
from .journal import Journal
from .photographer import Photographer
from .polling import Poller

log = logging.getLogger("station")

HOUSEKEEPING_S = 1


@dataclass(frozen=True)
class Hardware:
    clock: Clock
    camera: Camera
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


def serve(
    folder: Path, hardware: Hardware, options: dict[str, dict[str, object]], *, show_login: bool
) -> None:
    """`options` win over the settings file. Returns on SIGTERM or Ctrl-C."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    file, clock, threads = SettingsFile(folder), hardware.clock, Threads()
    settings, token = file.current.with_options(options), token_of(folder)

    # Parts stop in the reverse order: first what takes commands, last what keeps the lease.
    with ExitStack() as stack:
        store = Store(folder, reporting=bool(settings.mqtt.url))
        stack.callback(store.close)
        journal = Journal(store, clock, settings.station.id, simulated=hardware.simulated)
        controller = Controller(settings.trap, store, journal, clock)
        desk = CommandDesk(controller, store, journal, clock)
        api = build_api(token, controller.status, desk.submit, store, hardware.routes)
        # A simulator is of no use without its page. A trap in a field is.
        web = WebServer(api, settings.web) if hardware.simulated else None

        for loop in hardware.loops:
            threads.loop(stack, loop)
        link = Link(settings.mcu.port, wind_in_hundredths=settings.mcu.wind_in_hundredths)
        poller = Poller(link, controller, journal, clock)
        threads.loop(stack, poller.run)
        counter = Counter(detector_process(settings.station.model), store, journal)
        photographer = Photographer(hardware.camera, controller, counter, store, journal)
        for part in (counter, photographer):
            threads.start(stack, part.run, part.stop)

        try:
            poller.polled.wait(5)  # So that nobody's first look finds it knowing nothing yet.
            if settings.mqtt.url:
                uplink = MqttUplink(settings, store, controller.status, desk.submit, journal.fault)
                threads.loop(stack, uplink.run)
            house, serving = Housekeeping(file, controller, store, journal, clock), False
            while not threads.failed.is_set():
                house.round()
                if not serving and (web := web or _try_to_listen(api, settings, journal)):
                    threads.start(stack, web.run, web.stop)
                    serving, url = True, web.url + (f"#token={token}" if show_login else "")
                    print(f"Station {settings.station.id} is running. Open {url}", flush=True)
                time.sleep(HOUSEKEEPING_S)
        except KeyboardInterrupt:
            signal.signal(signal.SIGINT, signal.SIG_IGN)
            signal.signal(signal.SIGTERM, signal.SIG_IGN)
            return
    raise StationError("The station has stopped after a failure, with every output off.")


def _try_to_listen(api: FastAPI, settings: Settings, journal: Journal) -> WebServer | None:
    try:
        web = WebServer(api, settings.web)
    except StationError as error:
        journal.fault("web", str(error))
        return None
    journal.fault("web", None)
    return web
