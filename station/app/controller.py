"""Holds the core's state. Any thread hands it events, one at a time."""

import math
import queue
import threading
from typing import Any

from station.clock import Clock
from station.core import holds
from station.core.commands import Answer
from station.core.cycle import unfinished
from station.core.machine import Actuator, Readings
from station.core.mcu_faults import mcu_warnings
from station.core.outlook import outlook
from station.core.outputs import outputs
from station.core.settings import TrapSettings
from station.core.state import Effect, Event, Phase, State, TakePhoto
from station.core.step import FRESH_S, initial, step
from station.records import Health, Status, Telemetry
from station.store import Store

from .journal import Journal
from .logbook import Logbook

UNFINISHED_KEY = "unfinished_batch"


def _headlines(state: State) -> dict[str, Any]:
    return {"mode": state.mode, "rain_sleep": bool(state.rain.hold), "phase": state.cycle.phase}


class Controller:
    def __init__(
        self, settings: TrapSettings, store: Store, journal: Journal, clock: Clock
    ) -> None:
        self._journal, self._clock = journal, clock
        self.logbook = Logbook(store, journal, clock)
        self.state = initial(settings, self._left_unfinished(store))
        self.health: Health | None = None
        self._faults_told: set[str] = set()
        self._mcu_uptime = 0, math.inf
        self.lock = threading.RLock()
        self.order_changed = threading.Event()
        # The core asks for one photo at a time.
        self.photos_wanted: queue.SimpleQueue[TakePhoto | None] = queue.SimpleQueue()

    def _left_unfinished(self, store: Store) -> Phase | None:
        phase, photo = store.recall(UNFINISHED_KEY), store.capture(self.logbook.batch_id)
        if photo and phase == Phase.PHOTO:
            self._journal.remember(UNFINISHED_KEY, phase := Phase.CLEAR)
        # Always a new id, since a backup may have been restored.
        self.logbook.next_batch(photo.lamp_s if photo else 0)
        return Phase(phase) if phase else None

    def handle(self, event: Event) -> None:
        with self.lock:
            self.commit(*self.consider(event))

    def consider(self, event: Event) -> tuple[State, list[Effect]]:
        """What the event would do. Hold `lock` from here to `commit`."""
        return step(self.state, event, self._clock.now())

    def commit(self, state: State, effects: list[Effect]) -> None:
        before, self.state = self.state, state
        if outputs(state) != outputs(before) or len(state.awaited) > len(before.awaited):
            self.order_changed.set()
        for effect in effects:
            match effect:
                case TakePhoto():
                    self.photos_wanted.put(effect)
                case Answer(status="done" | "failed"):
                    self._journal.end_command(effect)
        if state.readings is not before.readings:
            self.logbook.note(state.readings)
        self._tell_changes(before, state)

    def _tell_changes(self, before: State, state: State) -> None:
        if (batch := unfinished(state.cycle)) != unfinished(before.cycle):
            self._journal.remember(UNFINISHED_KEY, batch)
        was = _headlines(before)
        for kind, value in _headlines(state).items():
            if value != was[kind]:
                self._journal.change(kind, value)
        if state.readings:  # A silent MCU does not take back what it has said.
            self._tell_of_mcu(state, state.readings)

    def _tell_of_mcu(self, state: State, readings: Readings) -> None:
        faults = holds.safety_faults(state) | mcu_warnings(readings)
        for name in faults.keys() | self._faults_told:
            self._journal.fault(name, faults.get(name))
        # Its oscillator may be slow, and an answer may be some seconds old.
        (uptime_s, at_s), now_s = self._mcu_uptime, state.read_real_s
        least_s = uptime_s + max(0, 0.95 * (now_s - at_s) - FRESH_S - 1)
        if readings.vitals.uptime_s < least_s:
            self._journal.change("mcu_reset", readings.vitals.reset)
        self._faults_told, self._mcu_uptime = set(faults), (readings.vitals.uptime_s, now_s)

    def _facts(self, state: State) -> dict[str, Any]:
        on = state.readings.outputs if state.readings else frozenset()
        actuators = {actuator: actuator in on for actuator in Actuator}
        return _headlines(state) | {"actuators": actuators, "sensors": state.sensors}

    def telemetry(self) -> Telemetry:
        return self._journal.stamp(Telemetry, **self._facts(self.state))

    def status(self) -> Status:
        state = self.state
        return self._journal.stamp(
            Status,
            **self._facts(state),
            hold=holds.hold(state),
            trapping=state.manual.trapping if state.manual else state.cycle.phase is not Phase.IDLE,
            next=outlook(state, self._clock.now()),
            faults=self._journal.faults,
            sensor_qualities=state.readings.qualities if state.readings else {},
            mcu=state.readings and state.readings.vitals,
            health=self.health,
        )
