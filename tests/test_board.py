"""The firmware as it is flashed, in Renode. Times are the emulated chip's own."""

from contextlib import closing
from datetime import timedelta

import pytest
from bench import EVENING
from renode import BH1750, SHT3X, Board, modbus_reply
from running import eventually

from station.core.machine import SAFE_STATE, Actuator
from station.errors import StationError
from station.mcu.link import Link

TRAPPING = frozenset({Actuator.LAMP, Actuator.KILL_HEATER, Actuator.DRY_HEATER})
# The rain flap's pin is high while the drain is shut.
TRAPPING_PINS = TRAPPING | {"heat_relay", "rain_flap"}


@pytest.fixture(scope="module")
def emulator(tmp_path_factory):
    with closing(Board(tmp_path_factory.mktemp("renode"))) as board:
        yield board


@pytest.fixture
def board(emulator):
    emulator.power_on()
    return emulator


@pytest.fixture
def link(board):
    with closing(Link(str(board.port))) as link:
        yield link


@pytest.fixture
def order(link):
    def answered(outputs):
        try:
            return link.exchange(frozenset(outputs), 85)
        except StationError:  # A busy computer can stall the emulator for a second.
            return None

    return lambda outputs=SAFE_STATE: eventually(lambda: answered(outputs))


def test_the_service_drives_the_pins_through_a_whole_cycle(board, station):
    station.configure(
        f'[mcu]\nport = "{board.port}"\n[web]\nport = 0\n[trap]\nconfirm_minutes = 0\n'
        "interval_minutes = 2.6\nkill_minutes = 1\ndry_minutes = 0.2"
    )
    board.do(f'board Chip {BH1750} "0002"')
    board.wait(2)
    began = board.now()
    station.run_fast(speed=6)
    eventually(lambda: station.status()["phase"] == "preheat" and board.high())
    board.chambers(82, 82)
    assert eventually(station.captures, 120)[0]["counts"] == {}
    eventually(lambda: any("conveyor" in high for _, high in board.history(began)))
    eventually(lambda: board.high() == TRAPPING_PINS)
    status = station.status()
    station.stop()

    assert (status["faults"], status["mcu"]["reset"]) == ({}, "power")
    # In the order of their first coming, since a stalled emulator may make the trap pause.
    seen = dict.fromkeys(frozenset(high - {"rs485_drive"}) for _, high in board.history(began))
    extras = ["kill_flap", "dry_flap", "vibrator", "fill_light", "conveyor"]
    assert [high for high in seen if high] == [
        TRAPPING_PINS - {"lamp"},
        TRAPPING_PINS,
        *(TRAPPING_PINS | {extra} for extra in extras),
    ]
    assert not board.high()


def test_each_output_has_its_own_pin(board, order):
    for name in set(Actuator) - SAFE_STATE:
        order({name, Actuator.RAIN_FLAP})
        assert board.high() == ({name, "heat_relay"} if "heater" in name else {name})
    order(set())
    assert board.high() == {"rain_flap"}


def test_a_silent_pi_leaves_the_safe_state_within_five_seconds(board, order):
    began = board.now()
    order(TRAPPING)
    last_order = board.now()
    assert board.high() == TRAPPING_PINS
    board.wait(5)
    assert began + 3.9 < board.all_low_at(last_order) < last_order + 4.1


@pytest.mark.parametrize(
    ("contact", "grounded", "seconds"),
    [("service", False, 0.01), ("door", False, 0.01), ("rain_dry", True, 0.06)],
)
def test_a_switch_or_rain_cuts_the_outputs_at_once(board, order, contact, grounded, seconds):
    order(TRAPPING)
    board.do("pause")
    assert board.high() == TRAPPING_PINS
    board.ground(**{contact: grounded})
    began = board.now()
    board.wait(0.1)
    assert board.all_low_at(began) - began < seconds
    assert order(TRAPPING).outputs == SAFE_STATE


@pytest.mark.parametrize(
    ("mishap", "seconds"),
    [
        pytest.param(["sysbus WriteWord 0x20004000 0xE7FE", "cpu PC 0x20004000"], 1.1, id="loop"),
        pytest.param(["sysbus WriteWord 0x20004000 0xDE00", "cpu PC 0x20004000"], 0.01, id="crash"),
        pytest.param(["sysbus WriteDoubleWord 0xE000E010 0"], 1.1, id="no tick"),
    ],
)
def test_a_hang_ends_in_a_watchdog_reset_that_is_reported(board, order, mishap, seconds):
    order(TRAPPING)
    board.do("pause", *mishap)
    assert board.high() == TRAPPING_PINS
    began = board.now()
    board.do("start")
    assert board.all_low_at(began) - began < seconds
    readings = order()
    assert (readings.vitals.reset, readings.warnings) == ("watchdog", {"watchdog"})
    board.reset()
    assert order().vitals.reset == "pin"


def test_a_latched_fault_and_the_time_outlive_a_power_cut(board, link, order):
    order()
    link.set_time(EVENING)
    set_at = board.now()
    board.chambers(106, 20)
    eventually(lambda: order().faults and order().vitals.time)
    board.wait(3)
    board.power_on()
    readings = order(TRAPPING)
    assert (readings.faults, board.high()) == ({"kill_overheated"}, set())
    expected = EVENING + timedelta(seconds=board.now() - set_at)
    assert abs(readings.vitals.time - expected) < timedelta(seconds=1.5)

    for running, seconds in [(False, 3.1), (True, 0.6)]:
        board.ground(service=running, door=running)
        board.wait(seconds)
    assert order(TRAPPING).outputs == TRAPPING


@pytest.mark.parametrize("celsius", [-25, 0, 22.5, 52, 85, 104])
def test_the_thermistors_are_right_to_half_a_degree(board, order, celsius):
    board.chambers(celsius, 20)
    board.wait(0.05)
    sensors = order().sensors
    assert (sensors.kill_c, sensors.dry_c) == pytest.approx((celsius, 20), abs=0.5)


def test_an_open_or_shorted_thermistor_cuts_the_heat(board, order):
    order(TRAPPING)
    board.volts(kill_ntc=3.3, dry_ntc=0)
    board.wait(0.05)
    assert not board.high()
    readings = order(TRAPPING)
    assert readings.faults == {"kill_probe", "dry_probe"}
    assert (readings.qualities["kill_c"], readings.qualities["dry_c"]) == ("absent", "faulty")


def test_what_is_not_fitted_is_absent_and_not_zero(board, order):
    board.head_reply = modbus_reply({})
    board.ground(rain_plugged=False)
    eventually(lambda: order().vitals.uptime_s > 2)
    readings = order(TRAPPING)
    assert {n for n, quality in readings.qualities.items() if quality != "absent"} == {
        "kill_c",
        "dry_c",
    }
    assert readings.outputs == SAFE_STATE


def test_each_sensor_reads_as_its_maker_says_and_then_goes_stale(board, order):
    # Sensirion's example of a CRC is 92 for BEEF, and Rohm's of a result is 28067 lux for 8390.
    board.do(f'board Chip {SHT3X} "BEEF92BEEF92"', f'board Chip {BH1750} "8390"')
    board.head_reply = b"\xff" + modbus_reply({500: 31, 503: 270, 509: 1009})
    board.volts(battery=12.8 * 10 / 57, lamp_current=1.5)
    board.ground(bucket_plugged=True)
    board.step(0.6)
    for closed, seconds in [(True, 0.002), (False, 0.002), (True, 0.05), (False, 0.05)] * 10:
        board.ground(bucket=closed)
        board.step(seconds)
    board.do("start")
    eventually(lambda: set(order().qualities.values()) == {"good"})
    assert vars(order().sensors) == pytest.approx(
        {"air_c": 85.52, "humidity_pct": 74.58, "lux": 28067, "rain": False, "rain_mm": 2.794}
        | {"battery_v": 12.8, "lamp_a": 1.5, "kill_c": 20, "dry_c": 20}
        | {"wind_m_s": 3.1, "wind_deg": 270, "pressure_kpa": 100.9},
        rel=0.005,
    )
    assert any("rs485_drive" in high for _, high in board.history())
    eventually(lambda: "rs485_drive" not in board.history()[-1][1])

    board.do(f'board Chip {SHT3X} "BEEF93BEEF92"', f"board Unplug {BH1750}")
    board.head_reply = b""
    board.wait(13)
    readings = order()
    assert [readings.qualities[n] for n in ("air_c", "lux", "wind_m_s")] == [
        "faulty",
        "stale",
        "stale",
    ]
    assert readings.sensors.lux is None

    board.head_reply = modbus_reply({504: 650, 505: -32, 510: 1, 511: 2})
    sensors = eventually(lambda: order().sensors.air_c and order().sensors)
    assert (sensors.air_c, sensors.humidity_pct, sensors.lux) == (-3.2, 65, 65538)
    assert sensors.wind_m_s == 0


def test_a_jammed_bus_is_clocked_free_and_a_shorted_one_blocks_nothing(board, order):
    board.ground(scl=True)
    board.do(f'board Chip {BH1750} "000C"')
    board.wait(1)
    readings = order(TRAPPING)
    assert (readings.qualities["lux"], readings.outputs) == ("faulty", TRAPPING)
    board.do("pause", "board JamI2c 8")
    board.ground(scl=False)
    board.wait(3)
    assert order().sensors.lux == 10


def test_it_runs_on_without_its_crystals_and_says_so(board, order):
    board.wait(6)
    assert not order().warnings
    board.do("pause", "board StopCrystal")
    board.wait(6)
    readings = order(TRAPPING)
    assert (readings.warnings, readings.outputs) == ({"crystal"}, TRAPPING)
    assert readings.vitals.uptime_s >= 12

    board.do("board ClockCrystal false")
    board.reset()
    board.wait(6)
    readings = order(TRAPPING)
    assert (readings.warnings, readings.outputs) == ({"crystal", "clock_crystal"}, TRAPPING)
    assert readings.vitals.time is None
