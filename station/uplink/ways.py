"""Starts the couriers that the settings ask for, and others when the settings change."""

import threading
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import closing, contextmanager, nullcontext, suppress
from dataclasses import replace
from functools import partial

from station.clock import Clock
from station.config import Settings
from station.core.commands import Receipt
from station.errors import StationError
from station.records import Status
from station.store import Store, StoreError
from station.store.outbox import Destination, Turn

from .bell import Bell
from .budget import Budget
from .cloud import Cloud
from .courier import Courier
from .http import HttpLine
from .line import Desk, Line, Rejected
from .mqtt import MqttLine
from .photos import PhotoCourier

TRIALS = 3
LAST_WORDS_S = 3


class Uplink:
    def __init__(
        self,
        settings: Settings,
        store: Store,
        clock: Clock,
        status: Callable[[], Status],
        submit: Callable[[bytes, str], Receipt],
        fault: Callable[[str, str | None], None],
    ) -> None:
        self._store, self._clock, self._fault = store, clock, fault
        self.budget = Budget(store, clock)
        self._desk = Desk(
            settings.station.id, status, submit, self.budget.count, self._introduce, self._wake
        )
        self._bells: list[Bell] = []
        self._couriers: list[Courier] = []
        self._threads: list[threading.Thread] = []
        self._stopping, self._lock = threading.Event(), threading.RLock()
        # The couriers run while each `stop` has had its `start`.
        self._stops = 1
        self._adopt(settings)

    def _adopt(self, settings: Settings) -> None:
        self.settings, self.budget.budget_mb = settings, settings.cloud.budget_mb
        destinations = set[Destination]()
        if settings.mqtt.url:
            destinations.add("cloud" if settings.mqtt.profile == "cloud" else "broker")
        if settings.cloud.url:
            destinations |= {"cloud"} if settings.cloud.photos == "none" else {"cloud", "photos"}
        with suppress(StoreError):
            self._store.outbox.serve(destinations)

    def _introduce(self, enrolment: str) -> None:
        with suppress(StoreError):  # Then at the next acknowledgement.
            self._store.outbox.introduce(enrolment)

    def _wake(self) -> None:
        for bell in self._bells:
            bell.set()

    @property
    def is_set_up(self) -> bool:
        return bool(self._store.outbox.destinations)

    def is_online(self, to: Destination | None = None) -> bool:
        return any(c.connected.is_set() and to in (None, c.destination) for c in self._couriers)

    def cloud(self, settings: Settings | None = None) -> Cloud:
        if not (section := (settings or self.settings).cloud).url:
            raise StationError("Files go by HTTP, and cloud.url is not set.")
        return Cloud(section, self.budget.count, lambda: self._clock.now().trap_s)

    def _dials(
        self, settings: Settings, desk: Desk
    ) -> dict[str, Callable[[threading.Event], Line]]:
        dials: dict[str, Callable[[threading.Event], Line]] = {
            "mqtt": partial(MqttLine, settings.mqtt, desk),
            "cloud": lambda _: HttpLine(partial(self.cloud, settings), desk),
        }
        return {section: dial for section, dial in dials.items() if getattr(settings, section).url}

    def start(self) -> None:
        with self._lock:
            self._stops -= 1
            if not self._stops:
                self._stopping = threading.Event()
                self._start_couriers(self.settings, self._stopping)

    def _start_couriers(self, settings: Settings, stopping: threading.Event) -> None:
        dials, couriers = self._dials(settings, self._desk), []

        def fault(name: str, message: str | None) -> None:
            if not stopping.is_set():  # One that hangs in a call may outlive its successor's start.
                self._fault(name, message)

        courier = partial(
            Courier, outbox=self._store.outbox, budget=self.budget, clock=self._clock, fault=fault
        )
        shared = settings.mqtt.profile == "cloud"
        if "mqtt" in dials:
            couriers.append(courier("uplink", "cloud" if shared else "broker", dials["mqtt"]))
        if "cloud" in dials:
            relieved = couriers[0].connected if couriers and shared else threading.Event()
            couriers.append(courier("cloud", "cloud", dials["cloud"], relieved=relieved))
        everyone: list[Courier | PhotoCourier] = [*couriers]
        if "cloud" in dials and (size := settings.cloud.photos) != "none":
            online = partial(self.is_online, "cloud")
            everyone.append(PhotoCourier(self.cloud(), size, self._store, self.budget, online))
        self._couriers, self._bells = couriers, [each.bell for each in everyone]
        self._store.outbox.bells.update(self._bells)
        self._threads = [
            threading.Thread(target=each.run, args=[stopping], daemon=True) for each in everyone
        ]
        for thread in self._threads:
            thread.start()

    def stop(self) -> None:
        with self._lock:
            self._stops += 1
            if self._stops == 1:
                self._stop_couriers()

    def _stop_couriers(self) -> None:
        """Lets the last answers out first, such as that to a shutdown."""
        deadline_s = time.monotonic() + LAST_WORDS_S
        with suppress(StoreError):
            while time.monotonic() < deadline_s and any(
                self._store.outbox.first_turn(c.destination) == Turn.ANSWER
                for c in self._couriers
                if c.connected.is_set()
            ):
                time.sleep(0.05)
        self._stopping.set()
        self._wake()
        self._store.outbox.bells.difference_update(self._bells)
        for thread in self._threads:
            thread.join(1.5)
        self.budget.save()

    def change(self, settings: Settings) -> None:
        with self._lock:
            if (settings.mqtt, settings.cloud) != (self.settings.mqtt, self.settings.cloud):
                with self._paused():
                    for name in ("uplink", "cloud", "outbox"):
                        self._fault(name, None)
                    self._adopt(settings)

    @contextmanager
    def _paused(self) -> Iterator[None]:
        """Without the lock, since a trial may take longer than systemd's watchdog waits."""
        self.stop()
        try:
            yield
        finally:
            self.start()

    def test(self) -> None:
        """Raises why a way that is set up does not work."""
        working = {c.name for c in self._couriers if c.connected.is_set()}
        ways = {"uplink": "mqtt", "cloud": "cloud"}
        self.try_out(self.settings, [way for name, way in ways.items() if name not in working])

    def try_out(self, settings: Settings, sections: Collection[str]) -> None:
        """Connects with those settings, and raises why it cannot."""
        enrolments = set[str]()
        dials = self._dials(settings, replace(self._desk, introduce=enrolments.add))
        if "mqtt" in sections and "mqtt" in dials:
            # A broker may allow a login only once, and would throw the working connection out.
            is_same = settings.mqtt.url == self.settings.mqtt.url and any(
                c.name == "uplink" and c.connected.is_set() for c in self._couriers
            )
            with self._paused() if is_same else nullcontext():
                _try(dials["mqtt"])
        if "cloud" in sections and "cloud" in dials:
            _try(dials["cloud"])
        if len(enrolments) > 1:
            raise StationError("mqtt.url and cloud.url lead to different fleet servers.")


def _try(dial: Callable[[threading.Event], Line]) -> None:
    for tries_left in reversed(range(TRIALS)):
        try:
            with closing(dial(threading.Event())) as line:
                if refusal := line.open(listen=False) or line.status_refusal:
                    raise Rejected(refusal)
            return
        except StationError as error:
            if isinstance(error, Rejected) or not tries_left:
                raise
            time.sleep(1)
