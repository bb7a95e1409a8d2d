"""Puts the station together on real or simulated hardware, and runs it until it is told to stop."""

import logging
import signal
import threading
from collections.abc import Callable
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path

from station.config import SettingsFile
from station.errors import StationError
from station.store import Store
from station.web.api import build_api
from station.web.backend import Backend
from station.web.server import WebServer
from station.worker import Stopping

from .doctor import examine
from .folder import leave_address, token_of
from .housekeeping import Housekeeping
from .parts import Hardware, Parts, as_patient

log = logging.getLogger("station")

HOUSEKEEPING_S = 1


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
    for stop_signal in (signal.SIGTERM, signal.SIGINT):
        signal.signal(stop_signal, signal.default_int_handler)
    file, clock, threads = SettingsFile(folder), hardware.clock, Threads()
    settings, token = file.current.with_options(options), token_of(folder)
    restart = threading.Event()

    # Parts stop in the reverse order: first what takes commands, last what keeps the lease.
    with ExitStack() as stack:
        store = stack.enter_context(closing(Store(folder, reporting=bool(settings.mqtt.url))))
        parts = Parts(store, settings, hardware)
        house = Housekeeping(file, parts.controller, store, parts.journal, clock)
        backend = Backend(
            folder=folder,
            token=token,
            store=store,
            settings_file=file,
            started_with=settings,
            status=parts.controller.status,
            modem=lambda: house.modem,
            connected=parts.uplink.connected,
            submit=parts.desk.submit,
            note_change=parts.journal.change,
            preview=parts.photographer.preview,
            scout=parts.scout.look_at,
            self_test=partial(examine, as_patient(folder, file, settings, parts, clock)),
            end=lambda ending: hardware.power_off() if ending == "shutdown" else restart.set(),
        )
        web = WebServer(build_api(backend, hardware.routes), settings.web)
        if hardware.simulated:  # A simulator is of no use without its page. A trap in a field is.
            web.try_port()

        try:
            for loop in [*hardware.loops, parts.poller.run]:
                threads.loop(stack, loop)
            for part in (parts.counter, parts.photographer):
                threads.start(stack, part.run, part.stop)
            parts.poller.polled.wait(5)  # So that nobody's first look finds it knowing nothing yet.
            stack.callback(web.close)
            if settings.mqtt.url:
                threads.loop(stack, parts.uplink.run)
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
