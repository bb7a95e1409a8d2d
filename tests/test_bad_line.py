"""The service and the C core, on a line that loses or changes one byte in twenty."""

import os
import random
import select
import time
import tty
from collections import Counter
from contextlib import contextmanager, suppress

import pytest
from background import in_background
from bench import EVENING, MILD
from running import eventually

from station.sim.clock import SimClock
from station.sim.rig import Rig
from station.sim.world import Conditions, World

SPEED = 40
PULSES = {"kill_flap", "dry_flap", "vibrator", "conveyor"}


@contextmanager
def plugged_in(port, firmware, chance):
    ours, theirs = os.openpty()
    tty.setraw(theirs)
    port.symlink_to(os.ttyname(theirs))
    mcu = os.open(firmware.port, os.O_RDWR | os.O_NOCTTY)

    def damaged(byte):
        if chance.random() >= 0.05:
            return bytes([byte])
        return chance.choice([b"", bytes([byte ^ chance.randrange(1, 256)])])

    def carry(stopping):
        while not stopping.is_set():
            for end in select.select([ours, mcu], [], [], 0.05)[0]:
                with suppress(OSError):
                    os.write(
                        mcu if end == ours else ours, b"".join(map(damaged, os.read(end, 999)))
                    )

    with in_background(carry):
        yield
    port.unlink()
    for end in (ours, theirs, mcu):
        os.close(end)


class Watched:
    """The firmware, with each switching on counted, and a reset button."""

    def __init__(self, firmware):
        self.firmware, self.uart = firmware, firmware.uart
        self.on, self.switched_on, self.reset_wanted = frozenset(), Counter(), False

    def step(self, *arguments, **options):
        if self.reset_wanted:
            self.firmware.reset()
            self.reset_wanted = False
        before, self.on = self.on, self.firmware.step(*arguments, **options)
        self.switched_on.update(self.on - before)
        return self.on


def test_a_night_completes_through_noise_a_reset_and_a_pulled_plug(station, firmware, tmp_path):
    port, chance, mcu = tmp_path / "serial0", random.Random(1), Watched(firmware)
    world = World(Conditions(lux=0), kill_c=80, dry_c=80)
    station.configure(
        f'[mcu]\nport = "{port}"\n[web]\nport = 0\n[trap]\nconfirm_minutes = 0\n'
        "interval_minutes = 6\nkill_minutes = 3\ndry_minutes = 2"
    )

    def phase_comes(phase):
        eventually(lambda: station.status()["phase"] == phase)

    with in_background(Rig(world, mcu, SimClock(tmp_path, EVENING, SPEED)).run):
        with plugged_in(port, firmware, chance):
            station.run_fast(SPEED)
            phase_comes("kill")
            mcu.reset_wanted = True
            phase_comes("clear")
            phase_comes("kill")
            assert "mcu_reset: pin" in station.log
        eventually(lambda: "mcu" in station.status()["faults"] and mcu.on == {"rain_flap"})
        with plugged_in(port, firmware, chance):
            phase_comes("dry")
            world.conditions = Conditions(lux=50_000)
            phase_comes("idle")
            eventually(lambda: mcu.on == {"rain_flap"})
            assert station.status()["faults"] == {}

    assert (int(world.in_kill_chamber), world.in_dryer, world.belt) == (0, 0, ())
    photos = mcu.switched_on["fill_light"]
    assert eventually(lambda: len(station.captures()) == photos >= 2)
    assert {name: mcu.switched_on[name] for name in PULSES} == dict.fromkeys(PULSES, photos)


@pytest.mark.parametrize("ending", ["stop", "kill"])
def test_only_a_service_that_vanishes_has_its_power_cycled(station, firmware, tmp_path, ending):
    station.configure(f'[mcu]\nport = "{firmware.port}"\n[web]\nport = 0')
    with in_background(Rig(World(), firmware, SimClock(tmp_path, EVENING, 1)).run):
        station.run_fast(1)
        eventually(lambda: station.status()["mcu"])
        getattr(station, ending)()
    later_ms = round(1000 * (time.monotonic() + 15 * 60))
    assert ("pi_off" in firmware.step(later_ms, 0, MILD, listening=False)) == (ending == "kill")
