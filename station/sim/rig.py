"""Wires the firmware's pins and sensors to the simulated world."""

import select
import threading

from station.clock import Clock

from .firmware import HostFirmware
from .world import World

# The thermostat gets a look at least this often, or a fast simulation would overheat.
LONGEST_STEP_S = 10
# Longer than the Pi waits between two orders, each of which wakes it anyway.
IDLE_S = 0.3
# After the computer has slept, the lost time is not worth catching up on.
LONGEST_GAP_S = 6 * 3600


class Rig:
    def __init__(self, world: World, firmware: HostFirmware, clock: Clock) -> None:
        self._world, self._firmware, self._clock = world, firmware, clock

    def run(self, stopping: threading.Event) -> None:
        world, reached_s = self._world, self._clock.now().trap_s
        while not stopping.is_set():
            select.select([self._firmware.uart], [], [], IDLE_S)
            now = self._clock.now()
            reached_s = max(reached_s, now.trap_s - LONGEST_GAP_S)
            caught_up = False
            while not caught_up:
                seconds = min(LONGEST_STEP_S, now.trap_s - reached_s)
                world.advance(seconds, now.local)
                reached_s += seconds
                caught_up = seconds < LONGEST_STEP_S
                # A new order takes effect now, not in the past that is being caught up on.
                with world.switching:
                    world.on = self._firmware.step(
                        round(now.real_s * 1000),
                        round(reached_s * 1000),
                        world.sensors(now.local),
                        door_open=world.conditions.door_open,
                        service_switch=world.conditions.service_switch,
                        listening=caught_up,
                    )
