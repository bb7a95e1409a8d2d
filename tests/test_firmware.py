"""The C core by itself, under ASan and UBSan, whatever a Pi may send."""

import pytest
from bench import Wire
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from station.core.machine import Actuator
from station.core.mcu_faults import MCU_FAULTS, MCU_WARNINGS
from station.mcu import framing, wire
from station.mcu.answer import mask
from station_firmware.generate import generated

SAFE = {"rain_flap"}
TRAPPING = {"lamp", "kill_heater", "dry_heater"}
MINUTE, HOUR = 60, 3600
one_mcu_for_all_examples = settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
either_chamber = pytest.mark.parametrize("chamber", ["kill", "dry"])


@pytest.fixture
def mcu(firmware):
    mcu = Wire(firmware)
    mcu.greet()
    return mcu


def reset(mcu, cause="pin"):
    mcu.firmware.reset(cause)
    assert mcu.all_pins() == SAFE
    mcu.greet()


def hold_switches(mcu, seconds, names=("door_open", "service_switch")):
    mcu.switches = dict.fromkeys(names, True)
    mcu.wait(0)
    mcu.wait(seconds)
    mcu.switches = {}


def assert_latched(mcu, fault):
    mcu.sensors |= {"kill_c": 70, "dry_c": 70}
    for no_cure in (
        lambda: mcu.wait(48 * HOUR),
        lambda: reset(mcu, "power"),
        lambda: hold_switches(mcu, 60, ["door_open"]),
        lambda: hold_switches(mcu, 60, ["service_switch"]),
        lambda: hold_switches(mcu, 1),
    ):
        no_cure()
        assert fault in mcu.order(TRAPPING, patience=0).faults
        assert mcu.all_pins() - {"pi_off"} == SAFE
    hold_switches(mcu, 3)
    assert mcu.order(TRAPPING).outputs == TRAPPING
    reset(mcu)
    assert not mcu.order(TRAPPING).faults


def test_the_generated_code_is_up_to_date():
    assert {path: path.read_text() for path in generated()} == generated()


def test_the_station_has_words_for_all_that_the_protocol_can_say():
    assert set(wire.OUTPUT_BITS) == set(Actuator)
    assert set(wire.FAULT_BITS) == set(MCU_FAULTS)
    assert set(wire.WARNING_BITS) == set(MCU_WARNINGS)


def test_a_pi_with_another_protocol_switches_nothing(firmware):
    mcu = Wire(firmware)
    assert mcu.greet(protocol_hash=1) == [wire.Identity(wire.PROTOCOL_HASH)]
    assert mcu.order(TRAPPING) is None
    assert mcu.all_pins() == SAFE


@pytest.mark.parametrize("start_ms", [0, 2**32 - 1000])
def test_a_silent_pi_loses_its_lease_for_good(mcu, start_ms):
    mcu.now_ms = start_ms
    mcu.order(TRAPPING, patience=0)
    mcu.now_ms += wire.LEASE_MS - 1
    assert mcu.all_pins() == TRAPPING | {"heat_relay"}
    mcu.now_ms += 1
    assert mcu.all_pins() == SAFE
    mcu.now_ms = start_ms + 2**32
    assert mcu.all_pins() == SAFE


def test_rain_or_a_silent_plate_cuts_lamp_and_heat_without_the_pi(mcu):
    mcu.order(TRAPPING | {"conveyor"})
    mcu.sensors["rain"] = 1
    assert mcu.all_pins() == SAFE | {"conveyor"}
    del mcu.sensors["rain"]
    assert mcu.all_pins() == SAFE | {"conveyor"}


@pytest.mark.parametrize("switch", ["door_open", "service_switch"])
def test_either_switch_forces_the_safe_state(mcu, switch):
    mcu.switches = {switch: True}
    assert mcu.order(set(Actuator)).service_switch
    assert mcu.all_pins() == SAFE


@pytest.mark.parametrize(("asked", "kept"), [(85, 85), (255, 90)])
def test_the_thermostat_holds_its_band_and_no_order_raises_it_past_90(mcu, asked, kept):
    mcu.order({"kill_heater"}, asked)
    for offset, heating in [(1, True), (2, False), (-1, False), (-2.5, True)]:
        mcu.sensors["kill_c"] = kept + offset
        assert ("kill_heater" in mcu.pins()) == heating


@either_chamber
def test_overheating_is_latched(mcu, chamber):
    mcu.sensors[f"{chamber}_c"] = 104.9
    assert not mcu.order(TRAPPING).faults
    mcu.sensors[f"{chamber}_c"] = 105
    assert mcu.all_pins() == SAFE
    hold_switches(mcu, 3)
    assert mcu.order(TRAPPING).faults == {f"{chamber}_overheated"}
    assert_latched(mcu, f"{chamber}_overheated")


@either_chamber
def test_a_chamber_that_warms_while_off_opens_the_series_relay(mcu, chamber):
    mcu.order(TRAPPING)
    for afterglow_c in (87, 92, 98.9):
        mcu.sensors[f"{chamber}_c"] = afterglow_c
        assert "heat_relay" in mcu.all_pins()
    mcu.sensors[f"{chamber}_c"] = 99
    assert mcu.all_pins() == SAFE
    assert_latched(mcu, f"{chamber}_stuck")


def test_the_sun_and_a_warm_neighbour_are_no_stuck_relay(mcu):
    mcu.order({"kill_heater"})
    mcu.sensors["dry_c"] = 59
    assert not mcu.order(SAFE).faults
    mcu.sensors["dry_c"] = 75
    assert not mcu.order(SAFE).faults


@either_chamber
def test_a_heater_that_does_not_warm_is_cut_off_though_showers_interrupt_it(mcu, chamber):
    heater = {f"{chamber}_heater"}
    assert not mcu.keep_ordering(heater, 4 * MINUTE).faults
    mcu.order(SAFE, set_point_c=0)
    mcu.wait(4 * MINUTE)
    assert mcu.keep_ordering(heater, 1.6 * MINUTE).faults == {f"{chamber}_cold"}
    assert_latched(mcu, f"{chamber}_cold")


@pytest.mark.parametrize(
    ("set_point_c", "reading_c", "minutes"),
    [(85, 30, 5), (50, 40, 5), (85, 55, 90), (85, 66, None)],
)
def test_a_thermistor_that_falls_out_is_noticed_sooner_than_a_weak_heater(
    mcu, set_point_c, reading_c, minutes
):
    mcu.sensors["kill_c"] = set_point_c - 3
    mcu.order({"kill_heater"}, set_point_c)
    mcu.wait(1)
    mcu.sensors["kill_c"], faults = reading_c, []
    for _ in range(120):
        faults.append(mcu.order({"kill_heater"}, set_point_c).faults)
        mcu.physics_ms += 60_000
    assert faults == [set()] * (minutes or 120) + [{"kill_cold"}] * (120 - (minutes or 120))


@either_chamber
@pytest.mark.parametrize("celsius", [None, -60, 300])
def test_an_absent_open_or_shorted_thermometer_allows_no_heat(mcu, chamber, celsius):
    mcu.sensors[f"{chamber}_c"] = celsius
    if celsius is None:
        del mcu.sensors[f"{chamber}_c"]
    assert mcu.order(TRAPPING).faults == {f"{chamber}_probe"}
    assert mcu.all_pins() == SAFE
    mcu.sensors[f"{chamber}_c"] = 20
    assert mcu.pins() == TRAPPING


def test_a_low_battery_stops_the_trap_until_it_has_charged_and_a_dip_does_not(mcu):
    for volts, seconds, low in [
        (10, 6, 0),
        (12, 3, 0),
        (11.1, 12, 1),
        (12.3, 90, 1),
        (12.4, 63, 0),
    ]:
        mcu.sensors["battery_v"] = volts
        readings = mcu.keep_ordering({"lamp"}, seconds)
        assert readings.faults == ({"battery_low"} if low else set())
        assert mcu.all_pins() == (SAFE if low else {"lamp"})


def test_a_lamp_that_draws_no_current_is_told_of_until_it_does(mcu):
    assert not mcu.keep_ordering({"lamp"}, 60).warnings  # Nothing measures it.
    mcu.sensors["lamp_a"] = 0
    assert not mcu.keep_ordering(SAFE, 60).warnings
    assert mcu.keep_ordering({"lamp"}, 33).warnings == {"lamp_dead"}
    assert mcu.keep_ordering(SAFE, 60).warnings == {"lamp_dead"}
    mcu.sensors["lamp_a"] = 1.5
    assert not mcu.keep_ordering({"lamp"}, 3).warnings


@pytest.mark.parametrize(
    ("output", "longest_s", "rest_s", "fault"),
    [
        *[
            (motor, 4 * MINUTE, 2 * MINUTE, "motor_too_long")
            for motor in ("kill_flap", "dry_flap", "conveyor", "vibrator")
        ],
        ("fill_light", 30 * MINUTE, 2 * MINUTE, "motor_too_long"),
        *[(part, 20 * HOUR, HOUR, "night_too_long") for part in sorted(TRAPPING)],
    ],
)
def test_each_output_has_a_longest_on_time_and_then_rests(mcu, output, longest_s, rest_s, fault):
    mcu.sensors |= {"kill_c": 85, "dry_c": 85}
    for seconds, name in [(longest_s - 3, output), (0.1, "rain_flap")]:
        assert mcu.order({name}, patience=0).outputs == {name}
        mcu.wait(seconds)
    assert mcu.keep_ordering({output}, 6).faults == {fault}
    mcu.wait(rest_s - 9)
    assert mcu.order({output}).outputs == SAFE
    assert mcu.keep_ordering({output}, 9).outputs == {output}


def minutes_until_power_cycle(mcu, most=4000):
    for minutes in range(1, most):
        if "pi_off" in mcu.wait(MINUTE):
            assert "pi_off" in mcu.wait(9)
            assert "pi_off" not in mcu.wait(1)
            return minutes
    return None


def test_a_silent_pi_is_power_cycled_ever_more_seldom_until_it_has_run_an_hour(mcu):
    mcu.order(SAFE)
    assert [minutes_until_power_cycle(mcu) for _ in range(2)] == [15, 30]
    assert mcu.order(SAFE).warnings == {"pi_restarted"}
    waits = [minutes_until_power_cycle(mcu) for _ in range(7)]
    assert waits == [60, 120, 240, 480, 960, 1440, 1440]
    assert not mcu.keep_ordering(SAFE, HOUR + 9).warnings
    assert minutes_until_power_cycle(mcu) == 15


def test_no_power_cycle_at_a_first_boot_a_requested_stop_or_an_open_door(mcu):
    assert minutes_until_power_cycle(mcu) is None
    mcu.order(SAFE)
    mcu.switches = {"door_open": True}
    assert minutes_until_power_cycle(mcu) is None
    mcu.switches = {}
    mcu.order(SAFE, patience=0)
    mcu.firmware.reset()
    assert minutes_until_power_cycle(mcu) is None


def test_a_pi_gets_the_time_it_asks_for_and_three_hours_after_a_power_cut(mcu):
    mcu.order(SAFE, patience=8)
    assert minutes_until_power_cycle(mcu) == 120
    mcu.firmware.reset("power")
    mcu.wait(0)
    assert minutes_until_power_cycle(mcu) == 180


def test_a_watchdog_reset_is_told_of_for_an_hour(mcu):
    reset(mcu, "watchdog")
    readings = mcu.order(SAFE, patience=0)
    assert (readings.vitals.reset, readings.warnings) == ("watchdog", {"watchdog"})
    mcu.wait(HOUR)
    readings = mcu.order(SAFE)
    assert (readings.vitals.uptime_s, readings.warnings) == (HOUR, set())


@one_mcu_for_all_examples
@given(st.sets(st.sampled_from(Actuator)), st.binary(max_size=600), st.integers(0, 2**31 - 1))
def test_an_order_after_any_noise_is_followed_and_reported(mcu, names, noise, lux_counts):
    mcu.sensors["lux"] = lux_counts / 10
    mcu.send(noise)
    readings = mcu.order(names)
    assert readings.outputs == mcu.pins() == names
    assert readings.sensors.lux == lux_counts / 10


def test_no_single_flipped_bit_or_lost_byte_switches_anything(mcu):
    frame = framing.encode(7, wire.Order(mask(TRAPPING, wire.OUTPUT_BITS), 85, 1))
    for at in range(1, len(frame) - 1):
        for damage in [b"", *(bytes([frame[at] ^ 1 << bit]) for bit in range(8))]:
            damaged = frame[:at] + damage + frame[at + 1 :]
            assert framing.decode(damaged) is None
            assert mcu.send(damaged) == []
            assert mcu.pins() == SAFE
    mcu.send(frame)
    assert mcu.pins() == TRAPPING
