"""Puts the station together on real or simulated hardware, and runs it until it is told to stop."""

import logging
import threading
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from station.config import SettingsFile
from station.errors import StationError
from station.signals import interrupt_once
from station.store import take_over
from station.system.systemd import feed_watchdog
from station.web.api import build_api
from station.web.backend import Backend
from station.web.server import WebServer
from station.worker import Stopping

from .card import look_over
from .folder import leave_address, token_of
from .housekeeping import Housekeeping
from .memory import return_large_blocks
from .parts import Hardware, Parts
from .upkeep import Upkeep

log = logging.getLogger("station")

HOUSEKEEPING_S = 1
# In a fast simulator, so that telemetry keeps its five minutes.
HOUSEKEEPING_TRAP_S = 100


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
) -> bool:
    """`options` win over the settings file. Returns whether it was asked to start again."""
    return_large_blocks()
    interrupt_once()
    file, clock, threads = SettingsFile(folder), hardware.clock, Threads()
    settings, token = file.current.with_options(options), token_of(folder)

    # Parts stop in the reverse order: first what takes commands, last what keeps the lease.
    with ExitStack() as stack:
        store = take_over(folder)
        stack.callback(store.close)
        parts = Parts(folder, file, settings, store, hardware)
        look_over(store, parts.journal)
        hardware.prepare(store, parts.journal)
        upkeep = Upkeep(parts)
        house = Housekeeping(parts, store, clock)
        backend = Backend(
            folder=folder,
            token=token,
            store=store,
            archive=parts.archive,
            settings_file=file,
            started_with=settings,
            status=parts.controller.status,
            online=lambda: parts.uplink.is_online() if parts.uplink.is_set_up else None,
            submit=parts.desk.submit,
            change_settings=parts.settings.change,
            pin=parts.pin,
            preview=parts.photographer.preview,
            scout=parts.scout.look_at,
            install_model=parts.model.install,
            self_test=upkeep.self_test,
            end=upkeep.end,
        )
        web = WebServer(build_api(backend, hardware.routes), settings.web)
        if hardware.simulated:  # A simulator is of no use without its page. A trap in a field is.
            web.try_port()

        try:
            stack.callback(parts.controller.logbook.save)
            for loop in [*hardware.loops, parts.poller.run, parts.alarm.run, house.modem.run]:
                threads.loop(stack, loop)
            for part in (parts.counter, parts.photographer):
                threads.start(stack, part.run, part.stop)
            parts.poller.polled.wait(5)  # So that nobody's first look finds it knowing nothing yet.
            stack.callback(web.close)
            house.take_stock()
            parts.uplink.start()
            stack.callback(parts.uplink.stop)
            for lane in parts.errands.lanes:
                threads.start(stack, partial(lane.run, upkeep.do), lane.stop)
            announced = False
            while not threads.failed.is_set():
                house.round(web)
                feed_watchdog(parts.poller.polled)
                if web.listening and not announced:
                    leave_address(folder, web.url)
                    parts.alarm.port = web.port
                    announced, url = True, web.url + (f"#token={token}" if show_login else "")
                    print(f"Station {settings.station.id} is running. Open {url}", flush=True)
                if parts.restart.wait(min(HOUSEKEEPING_S, HOUSEKEEPING_TRAP_S / clock.speed)):
                    return True
        except KeyboardInterrupt:
            return False
    raise StationError("The station has stopped after a failure, with every output off.")
