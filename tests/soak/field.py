"""The world around the Pi. It keeps the true time, and its own record of the firmware's pins.

Time leaps whenever the Pi sends a new order, so a busy computer takes longer over the same season.
"""

import os
import pickle
import random
import re
import select
import signal
import time
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass

from soak import faults
from soak.lines import Cable
from soak.rules import LEASE_S, MOTORS, Rules, is_night
from soak.surroundings import DAY, HOUR, MINUTE, Surroundings, local
from station.mcu import framing, wire
from station.mcu.answer import names_in
from station.sim.world import World

MOTOR_LEAP_S = 7
THERMOSTAT_S = 30
INSECTS_DRAWN = 8
LONGEST_SILENCE_S = 120


@dataclass
class Flash:
    """The fill light was on. Batches are numbered as they fall on the belt."""

    from_s: float
    to_s: float
    batch: int | None


class Field:
    def __init__(self, station, firmware, ways, plan, seed):
        self.station, self.firmware, self.ways, self.plan = station, firmware, ways, plan
        self.chance = random.Random(seed)
        # While the trap is at work, and at rest.
        self.leaps_s = 4 * MINUTE, 20 * MINUTE
        self.world = World(chance=random.Random(seed))
        self.cable = Cable(firmware, random.Random(seed))
        self.around = Surroundings.of(station.home)
        self.around.ahead_s = -time.monotonic()
        self.now_s, self.has_power, self.pins = 0.0, True, frozenset()
        self.rules, self.flashes, self.swept = Rules(), [], set()
        self.lamp_s, self.usage, self.asked_for = Counter(), [], []
        self._batch, self._on_belt = 0, None
        self._waiting, self._under_way = sorted(plan, key=lambda fault: fault.due_s), {}
        self._sequence, self._is_booting = None, False
        self._ordered = frozenset()
        self._spoke_real_s = self._heard_real_s = time.monotonic()

    def boot_pi(self, clock_error_s=None):
        around = self.around
        around.booted_s, around.clock_error_s = around.season_s, clock_error_s or 0
        around.synchronized = clock_error_s is None
        self.station.launch_script("-m", "soak.pi")
        self._is_booting, self._spoke_real_s = True, time.monotonic()

    def kill_pi(self):
        _, *children = self.station.processes()
        self.station.kill()
        self.station.process = None
        for child in children:
            with suppress(ProcessLookupError):
                os.kill(int(child.name), signal.SIGKILL)

    def _children(self):
        for child in self.station.processes()[1:]:
            with suppress(OSError):
                maps = (child / "maps").read_text()
                role = "detector" if "onnxruntime" in maps else "camera" if "cv2" in maps else ""
                yield role, child

    def child(self, role):
        return next((int(child.name) for its, child in self._children() if its == role), None)

    def run_night(self):
        """From noon to noon."""
        self.run_until((self.now_s // DAY + 1) * DAY)

    def run_until(self, until_s):
        while self.now_s < until_s:
            self.turn(until_s)

    def visit(self):
        """Someone looks at the page and asks for a photo."""
        hindered = {faults.pulled_cable, faults.full_disk, faults.open_door, faults.flat_battery}
        if self.station.process and not self._is_booting and not hindered & self._under_way.keys():
            # Always as many: a reply of the whole season takes 60 KB more with each night.
            self.station.get(f"nights?first={local(self.now_s - 7 * DAY).date()}")
            answer = self.station.request("POST", "commands", json={"action": "capture"}).json()
            assert answer["status"] == "accepted", answer
            self.asked_for.append(answer["id"])

    def measure(self):
        """Of each process its id, the memory that is its own in KB, its threads and its files."""
        usage = {}
        if self.station.process:
            processes = self.station.processes()
            for role, folder in [("service", processes[0]), *self._children()]:
                with suppress(OSError, KeyError):  # It has just ended.
                    facts = dict(re.findall(r"(\w+):\s+(\d+)", (folder / "status").read_text()))
                    usage[role or "tracker"] = {
                        "pid": int(folder.name),
                        "kb": int(facts["RssAnon"]) + int(facts["VmSwap"]),
                        "threads": int(facts["Threads"]),
                        "files": len(list((folder / "fd").iterdir())),
                        "children": len(processes) - 1 if role == "service" else 0,
                    }
        self.usage.append(usage)

    def turn(self, until_s=0):
        """Time leaps no further than `until_s`."""
        cable, process = self.cable, self.station.process
        ready = select.select([cable.pi_end, cable.mcu_end, self.firmware.uart], [], [], 0.02)[0]
        if cable.mcu_end in ready:
            cable.carry(cable.mcu_end)
        is_cut_off = not (process and cable.is_in)
        # The lease and the freshness of readings run out in real time.
        has_run_out = not self.has_power or time.monotonic() - self._heard_real_s > LEASE_S
        is_new = cable.pi_end in ready and self._is_new_order(cable.carry(cable.pi_end))
        if process:
            assert process.poll() is None, self.station.log[-3000:]
            assert time.monotonic() - self._spoke_real_s < LONGEST_SILENCE_S, "The Pi is silent."
        if not self._is_booting and (has_run_out if is_cut_off else is_new):
            due = [until_s, *(wake_s for _, _, wake_s in self._under_way.values())]
            due += [fault.due_s for fault in self._waiting if fault.due_s > self.now_s][:1]
            self.around.ahead_s += max(0, min(self._leap_s(), min(due) - self.now_s))
        if is_new or self.firmware.uart in ready or not ready:
            self._catch_up()
            self._follow_plan()

    def _is_new_order(self, sent):
        self._spoke_real_s = time.monotonic()
        if self.cable.is_in:
            self._heard_real_s = self._spoke_real_s
        if self._is_booting and self.station.address():
            self.station.connect()
            self._is_booting = False
        before = self._sequence
        for sequence, message in filter(None, map(framing.decode, sent.split(framing.END))):
            if isinstance(message, wire.Order):
                self._sequence = sequence
                self._ordered = names_in(message.outputs, wire.OUTPUT_BITS)
        return self._sequence != before

    def _leap_s(self):
        is_heard = self.station.process and self.cable.is_in
        if "fill_light" in self.pins and is_heard and "fill_light" not in self.rules.stuck_on:
            return 0
        # Also one that was ordered, or the news that it was cut off would come minutes late.
        if (self.pins | self._ordered) & MOTORS and is_heard:
            return MOTOR_LEAP_S
        at_work, at_rest = self.leaps_s
        is_resting = self.pins <= {"rain_flap"} and not is_night(self.now_s + HOUR / 2)
        is_stopped = self._under_way.keys() & {faults.rain, faults.pulled_cable}
        return at_rest if is_resting or (is_stopped and not self.pins - {"rain_flap"}) else at_work

    def _catch_up(self):
        to_s = self.around.season_s
        while True:
            seconds = to_s - self.now_s
            if is_part := "heat_relay" in self.pins and seconds > THERMOSTAT_S:
                seconds = THERMOSTAT_S
            self._pass(seconds)
            self._step_firmware(listening=not is_part)
            if not is_part:
                return

    def _pass(self, seconds):
        world, held = self.world, self.world.conditions
        world.advance(seconds, local(self.now_s))
        if "lamp" in self.pins and held.broken != "lamp":
            self.lamp_s[self.now_s // DAY] += seconds
        may_run = self.station.process and self.cable.is_in
        may_run = may_run and not (held.rain or held.door_open or held.battery_v < 12)
        self.rules.pass_time(self.now_s, seconds, self.pins, may_run)
        self.now_s += seconds

    def _step_firmware(self, *, listening):
        world, real_s = self.world, time.monotonic()
        before, self.pins = self.pins, frozenset()
        if self.has_power:
            self.pins = self.firmware.step(
                round(real_s * 1000),
                round(self.now_s * 1000),
                world.sensors(local(self.now_s)),
                door_open=world.conditions.door_open,
                listening=listening,
            )
            self.rules.look(self.now_s, self.pins, world, real_s - self._heard_real_s)
        world.on, switched_on = self.pins, self.pins - before
        if "dry_flap" in switched_on and not self._on_belt:
            self._on_belt = self._batch = self._batch + 1
        if "conveyor" in switched_on and self._on_belt:
            self.swept.add(self._on_belt)
            self._on_belt = None
        if "fill_light" in switched_on:
            self.flashes.append(Flash(self.now_s, self.now_s, self._on_belt))
            (draft := self.station.home / "draft").write_bytes(
                pickle.dumps(world.belt[:INSECTS_DRAWN])
            )
            draft.replace(self.station.home / "belt")
        if "fill_light" in before:
            self.flashes[-1].to_s = self.now_s
        self.around.lit = "fill_light" in self.pins

    def _follow_plan(self):
        for fault in [fault for fault in self._waiting if fault.due_s <= self.now_s]:
            rivals = {fault.do}.union(*(group for group in faults.EXCLUSIVE if fault.do in group))
            is_free = not rivals & self._under_way.keys() and not self._is_booting
            if is_free and (fault.pin is None or fault.pin in self.pins):
                self._waiting.remove(fault)
                fault.began_s = self.now_s
                self._under_way[fault.do] = fault, fault.do(self, fault.lasts_s), self.now_s
        for fault, doing, wake_s in list(self._under_way.values()):
            if wake_s <= self.now_s:
                if (wait_s := next(doing, None)) is None:
                    fault.ended_s = self.now_s
                    del self._under_way[fault.do]
                else:
                    self._under_way[fault.do] = fault, doing, self.now_s + wait_s
