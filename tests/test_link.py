"""pyserial against the firmware's pty."""

import os
import select
import threading
import time

import pytest
from background import in_background
from bench import EVENING, MILD

from station.core.machine import Actuator
from station.errors import StationError
from station.mcu import wire
from station.mcu.link import Link, ProtocolMismatch

LAMP = frozenset({Actuator.LAMP})


@pytest.fixture
def mcu(firmware):
    """A running MCU. Call it with a mishap, which then meets the next order."""
    between_passes, mishaps = threading.Lock(), []

    def plan(mishap):
        with between_passes:
            mishaps.append(mishap)
        return mishaps

    def run(stopping):
        while not stopping.is_set():
            if select.select([firmware.uart], [], [], 0.05)[0]:
                with between_passes:
                    mishaps.pop()() if mishaps else firmware.step(0, 0, MILD | {"air_c": -3.25})

    with in_background(run):
        yield plan


def test_readings_come_in_their_units_and_an_absent_sensor_is_not_zero(firmware, mcu):
    readings = Link(firmware.port).exchange(LAMP, 85)
    assert readings.outputs == LAMP
    assert readings.sensors.air_c == -3.25
    assert readings.sensors.rain is False
    assert readings.sensors.lux is None


def test_a_lost_order_noise_and_a_reset_of_the_mcu_go_unnoticed(firmware, mcu):
    link = Link(firmware.port)
    link.exchange(frozenset(), 85)
    for mishap in (
        lambda: os.read(firmware.uart, 100),
        lambda: os.write(firmware.uart, b"\x07noise\x00\xff"),
        firmware.reset,
    ):
        pending = mcu(mishap)
        assert link.exchange(LAMP, 85).outputs == LAMP
        assert not pending


def test_other_firmware_is_named_as_such(firmware, mcu, monkeypatch):
    monkeypatch.setattr(wire, "PROTOCOL_HASH", 1)
    with pytest.raises(ProtocolMismatch, match="station flash"):
        Link(firmware.port).exchange(LAMP, 85)


def test_the_mcus_clock_is_unknown_until_it_is_set(firmware, mcu):
    link = Link(firmware.port)
    assert link.exchange(LAMP, 85).vitals.time is None
    link.set_time(EVENING)
    assert link.exchange(LAMP, 85).vitals.time == EVENING


def test_a_second_reader_is_kept_off_the_port(firmware, mcu):
    first = Link(firmware.port)
    first.exchange(LAMP, 85)
    with pytest.raises(StationError, match="another program"):
        Link(firmware.port).exchange(LAMP, 85)


def test_a_write_that_a_busy_pi_keeps_waiting_is_no_fault_of_the_port(firmware, mcu, monkeypatch):
    write, delays_s = os.write, [0.2]

    def slow_write(*arguments):
        if delays_s and threading.current_thread() is threading.main_thread():
            time.sleep(delays_s.pop())
        return write(*arguments)

    monkeypatch.setattr(os, "write", slow_write)
    assert Link(firmware.port).exchange(LAMP, 85).outputs == LAMP
    assert not delays_s


def test_a_silent_mcu_is_named(firmware):
    with pytest.raises(StationError, match="does not answer"):
        Link(firmware.port).exchange(LAMP, 85)


def test_a_port_that_is_missing_is_used_once_it_appears(firmware, mcu, tmp_path):
    link = Link(str(tmp_path / "serial0"))
    with pytest.raises(StationError, match="serial0: No such file"):
        link.exchange(LAMP, 85)
    (tmp_path / "serial0").symlink_to(firmware.port)
    assert link.exchange(LAMP, 85).outputs == LAMP
