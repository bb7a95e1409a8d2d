"""The C core by itself, under ASan and UBSan, whatever a Pi may send."""

import pytest
from bench import Wire
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from station.core.holds import MCU_FAULTS
from station.core.machine import Actuator
from station.mcu import framing, wire
from station.mcu.link import mask, names_in
from station_firmware.generate import generated

SAFE = {"rain_flap"}
TRAPPING = {"lamp", "kill_heater", "dry_heater"}
one_mcu_for_all_examples = settings(suppress_health_check=[HealthCheck.function_scoped_fixture])


@pytest.fixture
def mcu(firmware):
    mcu = Wire(firmware)
    mcu.greet()
    return mcu


def test_the_generated_code_is_up_to_date():
    assert {path: path.read_text() for path in generated()} == generated()


def test_the_core_knows_every_output_and_fault_of_the_protocol():
    assert set(wire.OUTPUT_BITS) == set(Actuator)
    assert set(wire.FAULT_BITS) == set(MCU_FAULTS)


def test_a_pi_with_another_protocol_switches_nothing(firmware):
    mcu = Wire(firmware)
    assert mcu.greet(protocol_hash=1) == wire.Identity(wire.PROTOCOL_HASH)
    assert isinstance(mcu.order(TRAPPING), wire.Identity)
    assert mcu.pins() == SAFE


@pytest.mark.parametrize("start_ms", [0, 2**32 - 1000])
def test_a_silent_pi_loses_its_lease_for_good(mcu, start_ms):
    mcu.now_ms = start_ms
    mcu.order(TRAPPING)
    mcu.now_ms += wire.LEASE_MS - 1
    assert mcu.pins() == TRAPPING
    mcu.now_ms += 1
    assert mcu.pins() == SAFE
    mcu.now_ms = start_ms + 2**32
    assert mcu.pins() == SAFE


def test_rain_or_a_silent_plate_cuts_lamp_and_heat_without_the_pi(mcu):
    mcu.order(TRAPPING | {"conveyor"})
    mcu.sensors["rain"] = 1
    assert mcu.pins() == SAFE | {"conveyor"}
    del mcu.sensors["rain"]
    assert mcu.pins() == SAFE | {"conveyor"}


def test_the_service_switch_forces_the_safe_state(mcu):
    mcu.service_switch = True
    assert mcu.order(set(Actuator)).service_switch
    assert mcu.pins() == SAFE


@pytest.mark.parametrize(("asked", "kept"), [(85, 85), (255, 90)])
def test_the_thermostat_holds_its_band_and_no_order_raises_it_past_90(mcu, asked, kept):
    mcu.order({"kill_heater"}, asked)
    for offset, heating in [(1, True), (2, False), (-1, False), (-2.5, True)]:
        mcu.sensors["kill_c"] = kept + offset
        assert ("kill_heater" in mcu.pins()) == heating


@pytest.mark.parametrize("chamber", ["kill", "dry"])
def test_overheating_stays_latched_until_the_machine_is_opened(mcu, chamber):
    mcu.sensors[f"{chamber}_c"] = 105
    mcu.pins()
    mcu.sensors[f"{chamber}_c"] = 20
    assert names_in(mcu.order(TRAPPING).faults, wire.FAULT_BITS) == {f"{chamber}_overheated"}
    assert mcu.pins() == SAFE
    mcu.service_switch = True
    mcu.pins()
    mcu.service_switch = False
    assert mcu.pins() == TRAPPING


@pytest.mark.parametrize("celsius", [None, -60, 300])
def test_an_absent_open_or_shorted_thermometer_allows_no_heat(mcu, celsius):
    mcu.sensors["dry_c"] = celsius
    if celsius is None:
        del mcu.sensors["dry_c"]
    assert names_in(mcu.order(TRAPPING).faults, wire.FAULT_BITS) == {"dry_probe"}
    assert mcu.pins() == SAFE


@one_mcu_for_all_examples
@given(st.sets(st.sampled_from(Actuator)), st.binary(max_size=600), st.integers(0, 2**31 - 1))
def test_an_order_after_any_noise_is_followed_and_reported(mcu, names, noise, lux_counts):
    mcu.sensors["lux"] = lux_counts / 10
    mcu.send(noise)
    report = mcu.order(names)
    assert report.outputs == mask(names, wire.OUTPUT_BITS)
    assert report.values[0] == lux_counts
    assert mcu.pins() == names


def test_no_single_flipped_bit_or_lost_byte_switches_anything(mcu):
    frame = framing.encode(7, wire.Order(mask(TRAPPING, wire.OUTPUT_BITS), 85))
    for at in range(1, len(frame) - 1):
        for damage in [b"", *(bytes([frame[at] ^ 1 << bit]) for bit in range(8))]:
            damaged = frame[:at] + damage + frame[at + 1 :]
            assert framing.decode(damaged) is None
            assert mcu.send(damaged) is None
            assert mcu.pins() == SAFE
    mcu.send(frame)
    assert mcu.pins() == TRAPPING
