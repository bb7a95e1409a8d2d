"""The core, the C firmware and the simulated world, stepped by hand instead of by a clock."""

import os
import select
from datetime import datetime, timedelta

from station.core.commands import Answer
from station.core.machine import Actuator
from station.core.outputs import outputs
from station.core.settings import TrapSettings
from station.core.state import Now, ShotEnded, TakePhoto, Tick
from station.core.step import initial, step
from station.mcu import framing, wire
from station.mcu.answer import McuAnswer, mask
from station.sim.world import World

EVENING = datetime.fromisoformat("2027-06-01T19:30:00+08:00")
MILD = {"rain": 0, "kill_c": 20, "dry_c": 20}
SWITCHES = {"door_open", "service_switch"}


class Wire:
    """The Pi's end of the UART."""

    def __init__(self, firmware):
        self.firmware = firmware
        self.fd = os.open(firmware.port, os.O_RDWR | os.O_NOCTTY)
        self.now_ms = self.physics_ms = 0
        self.sensors, self.switches = dict(MILD), {}

    def all_pins(self):
        return self.firmware.step(self.now_ms, self.physics_ms, self.sensors, **self.switches)

    def pins(self):
        return self.all_pins() & set(Actuator)

    def wait(self, seconds):
        self.now_ms += round(seconds * 1000)
        self.physics_ms += round(seconds * 1000)
        return self.all_pins()

    def send(self, raw):
        """The messages that the MCU answers with."""
        os.write(self.fd, raw)
        while select.select([self.firmware.uart], [], [], 0)[0]:
            self.all_pins()
        heard = b""
        while select.select([self.fd], [], [], 0)[0]:
            heard += os.read(self.fd, 4096)
        return [framing.decode(frame)[1] for frame in heard.split(framing.END) if frame]

    def greet(self, protocol_hash=wire.PROTOCOL_HASH):
        return self.send(framing.encode(1, wire.Hello(protocol_hash)))

    def order(self, names, set_point_c=85, patience=1):
        """The readings, or None from an MCU that wants to be greeted."""
        answer, order = (
            McuAnswer(),
            wire.Order(mask(names, wire.OUTPUT_BITS), set_point_c, patience),
        )
        for part in self.send(framing.encode(2, order)):
            answer.add(part)
        return answer.readings(frozenset(names))

    def keep_ordering(self, names, seconds):
        for _ in range(round(seconds / 3)):
            self.order(names)
            self.wait(3)
        return self.order(names)


class Night:
    STEP_S = 5
    SPEED = 10

    def __init__(self, firmware, start=EVENING, unfinished=None, **settings):
        self.world, self.wire = World(), Wire(firmware)
        self.state = initial(TrapSettings(**settings), unfinished)
        self.start, self.seconds = start, 0
        self.photos, self.answers, self.phases = [], [], []
        self.dead_sensors, self.cable_in, self.answers_lost = set(), True, False
        self.camera_hangs = False
        self.wire.greet()
        self.tick()

    @property
    def now(self):
        local = self.start + timedelta(seconds=self.seconds)
        return Now(self.seconds, self.seconds / self.SPEED, local)

    def weather(self, **conditions):
        self.world.conditions = self.world.conditions.model_copy(update=conditions)
        self.tick()

    def handle(self, event):
        self.state, effects = step(self.state, event, self.now)
        if self.phases[-1:] != [self.state.cycle.phase]:
            self.phases.append(self.state.cycle.phase)
        self.answers += [effect for effect in effects if isinstance(effect, Answer)]
        for effect in effects:
            if isinstance(effect, TakePhoto):
                self.photos.append((self.now.local, len(self.world.belt), self.outputs_on()))
                if not self.camera_hangs:
                    self.handle(ShotEnded(effect.number))

    def command(self, command):
        self.handle(command)
        self.tick()
        return [answer for answer in self.answers if answer.id == command.id][-1]

    def tick(self):
        self.seconds += self.STEP_S
        self.world.advance(self.STEP_S, self.now.local)
        sensors = self.world.sensors(self.now.local)
        self.wire.sensors = {k: v for k, v in sensors.items() if k not in self.dead_sensors}
        self.wire.now_ms, self.wire.physics_ms = round(self.now.real_s * 1000), self.seconds * 1000
        self.wire.switches = self.world.conditions.model_dump(include=SWITCHES)
        readings = self.wire.order(outputs(self.state)) if self.cable_in else None
        if self.cable_in and not readings:
            self.wire.greet()
        self.world.on = self.wire.all_pins()
        self.handle(readings if readings and not self.answers_lost else Tick())

    def run(self, minutes):
        for _ in range(round(minutes * 60 / self.STEP_S)):
            self.tick()

    def run_until(self, phase):
        deadline = self.seconds + 24 * 3600
        while self.state.cycle.phase is not phase:
            assert self.seconds < deadline, f"{phase} never came"
            self.tick()
        self.tick()

    def outputs_on(self):
        return set(self.state.readings.outputs)
