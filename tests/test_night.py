"""Stories of a night, on the real core and the real firmware."""

from datetime import time, timedelta
from itertools import pairwise

import pytest
from bench import EVENING, Night

from station.core.commands import Capture, Mode, SetActuator, SetMode, Trap
from station.core.cycle import STAGES
from station.core.holds import hold, safety_faults
from station.core.machine import Actuator
from station.core.settings import TrapSettings
from station.core.shots import is_void
from station.core.state import Phase, ShotEnded

HEATERS = {"kill_heater", "dry_heater"}
QUICK = {"kill_minutes": 1, "dry_minutes": 0.1, "confirm_minutes": 0, "temperature_c": 50}


class RealTimeNight(Night):
    STEP_S = SPEED = 1


@pytest.fixture
def night(firmware):
    return Night(firmware)


@pytest.fixture
def manual(night):
    night.command(SetMode(mode=Mode.MANUAL))
    return night


def switch(name, on=True):
    return SetActuator(name=Actuator(name), on=on)


def test_a_night_runs_from_dusk_to_an_empty_machine(night):
    night.run_until(Phase.LURE)
    assert time(20, 5) < night.now.local.time() < time(20, 15)
    assert night.outputs_on() == HEATERS | {"lamp"}
    assert night.world.kill_c >= 80

    night.run_until(Phase.IDLE)
    assert night.phases[: len(Phase)] == list(Phase)
    assert time(5, 25) < night.now.local.time() < time(6, 15)
    assert night.outputs_on() == {"rain_flap"}
    assert (int(night.world.in_kill_chamber), night.world.in_dryer, night.world.belt) == (0, 0, ())

    times, insects, outputs = zip(*night.photos, strict=True)
    assert {later - earlier for earlier, later in pairwise(times[:-1])} == {timedelta(minutes=30)}
    assert len(times) >= 18
    assert min(insects[:-1]) > 0
    assert all("fill_light" in on and "conveyor" not in on for on in outputs)


def test_headlights_do_not_end_the_night_and_a_shadow_does_not_start_one(firmware):
    night = Night(firmware, start=EVENING.replace(hour=12))
    for lux, minutes in [(0, 2), (5000, 5)]:
        night.weather(lux=lux)
        night.run(minutes)
    assert night.phases == [Phase.IDLE]

    night.weather(lux=0)
    night.run_until(Phase.LURE)
    night.weather(lux=5000)
    night.run(minutes=2)
    assert "lamp" in night.outputs_on()


def test_by_the_clock_the_night_crosses_midnight_whatever_the_light(firmware):
    night = Night(firmware, EVENING.replace(hour=23), trigger="clock", start_time="23:30", hours=1)
    night.weather(lux=50_000)
    night.run_until(Phase.PREHEAT)
    assert f"{night.now.local:%H:%M}" == "23:30"
    night.run(minutes=59)
    assert "lamp" in night.outputs_on()
    night.run(minutes=2)
    assert "lamp" not in night.outputs_on()


def test_a_dead_light_sensor_falls_back_to_the_clock(firmware):
    night = Night(firmware, start_time="21:15")
    night.dead_sensors = {"lux"}
    night.run_until(Phase.PREHEAT)
    assert f"{night.now.local:%H:%M}" == "21:18"
    assert night.state.sensors.lux is None


@pytest.mark.parametrize("phase", list(Phase)[1:])
def test_rain_in_any_phase_makes_the_trap_safe_and_the_batch_is_finished_later(night, phase):
    night.run_until(phase)
    night.weather(rain=True)
    night.tick()
    assert night.outputs_on() == {"rain_flap"}

    night.weather(rain=False, lux=0)
    night.run(minutes=9)
    assert night.outputs_on() == {"rain_flap"}
    night.run_until(Phase.LURE)
    assert "lamp" in night.outputs_on()
    if phase not in (Phase.PREHEAT, Phase.LURE):
        assert night.photos[0][1] > 0
        assert night.world.belt == ()


@pytest.mark.parametrize(("mishap", "is_kept"), [("rain", True), ("door_open", False)])
def test_a_photo_that_is_interrupted_is_taken_again_only_if_its_light_went_out(
    night, mishap, is_kept
):
    night.run_until(Phase.SHAKE)
    night.camera_hangs = True
    night.run_until(Phase.PHOTO)
    night.weather(**{mishap: True})
    assert is_void(night.state) != is_kept
    night.handle(ShotEnded(night.state.shots[0].number, is_kept))
    night.camera_hangs = False
    night.weather(**{mishap: False})
    night.run_until(Phase.LURE)
    assert (len(night.photos), night.world.belt) == (1 if is_kept else 2, ())


def test_a_batch_that_rain_held_until_morning_is_photographed_without_the_lamp(night):
    night.run_until(Phase.KILL)
    night.weather(rain=True, lux=50_000)
    night.run(minutes=30)
    night.weather(rain=False)
    night.run_until(Phase.CLEAR)
    [(_, insects, outputs)] = night.photos
    assert insects > 0
    assert "lamp" not in outputs


def test_dew_stops_the_trap_only_while_it_lies(night):
    night.run_until(Phase.LURE)
    night.weather(dew=True)
    assert "lamp" not in night.outputs_on()
    night.weather(dew=False)
    night.run(minutes=1)
    assert "lamp" in night.outputs_on()


def test_a_silent_rain_sensor_is_not_dry_but_costs_no_delay(night):
    night.run_until(Phase.LURE)
    night.dead_sensors = {"rain"}
    night.run(minutes=0.25)
    assert night.outputs_on() == {"rain_flap"}
    assert "no reading" in hold(night.state)
    night.dead_sensors = set()
    night.run(minutes=1)
    assert "lamp" in night.outputs_on()


@pytest.mark.parametrize(("broken", "fault"), [("kill_heater", "cold"), ("kill_relay", "stuck")])
def test_a_broken_heater_stops_the_trap_until_it_is_serviced(night, broken, fault):
    night.weather(broken=broken, lux=0)
    hottest = 0
    for _ in range(40):
        night.run(minutes=0.5)
        hottest = max(hottest, night.world.kill_c)
    assert set(safety_faults(night.state)) == {f"kill_{fault}"}
    assert night.world.on == {"rain_flap"}
    assert hottest < 102

    night.weather(broken=None, service_switch=True, door_open=True)
    night.run(minutes=1)
    night.weather(service_switch=False, door_open=False)
    night.run_until(Phase.CLEAR)
    assert not safety_faults(night.state)


@pytest.mark.parametrize("mishap", ["door", "reset", "cable", "answers"])
@pytest.mark.parametrize("phase", [Phase.DROP_TO_DRYER, Phase.SHAKE, Phase.CLEAR])
def test_a_pulse_that_is_cut_short_is_finished_and_not_repeated(firmware, phase, mishap):
    night = RealTimeNight(firmware, EVENING.replace(hour=22), interval_minutes=3, **QUICK)
    night.run_until(Phase.KILL)
    seconds_on = since_mishap = 0
    [output] = STAGES[phase].on - HEATERS
    while night.state.cycle.phase is not Phase.LURE:
        seconds_on += output in night.world.on
        since_mishap += night.state.cycle.phase is phase or since_mishap > 0
        night.answers_lost = mishap == "answers" and 0 < since_mishap < 10
        if mishap == "reset" and since_mishap == 3:
            firmware.reset()
        night.cable_in = not (mishap == "cable" and 2 < since_mishap < 10)
        night.weather(door_open=mishap == "door" and since_mishap == 3)
    assert len(night.photos) == 1
    assert abs(seconds_on - STAGES[phase].seconds(None)) <= 2


def test_chambers_that_are_too_slow_are_given_up_until_the_next_night(night):
    night.handle(TrapSettings(preheat_minutes=2))
    night.run(minutes=70)
    assert set(safety_faults(night.state)) == {"preheat"}
    assert night.outputs_on() == {"rain_flap"}

    night.handle(TrapSettings())
    night.weather(lux=50_000)
    night.run(minutes=10)
    night.weather(lux=0)
    night.run_until(Phase.LURE)
    assert not safety_faults(night.state)


def test_a_belt_that_a_power_cut_left_uncleared_is_cleared_before_the_next_photo(firmware):
    night = Night(firmware, start=EVENING.replace(hour=22), unfinished=Phase.CLEAR)
    night.run_until(Phase.PHOTO)
    assert night.phases.index(Phase.CLEAR) < night.phases.index(Phase.DROP_TO_BELT)


def test_a_shorter_interval_applies_to_the_batch_under_way(firmware):
    night = Night(firmware, interval_minutes=600)
    night.run_until(Phase.LURE)
    night.handle(TrapSettings(interval_minutes=20))
    night.run(minutes=21)
    assert len(night.photos) == 1


@pytest.mark.parametrize("name", list(Actuator))
def test_in_manual_each_actuator_follows_its_command(manual, name):
    for on in (True, False, True):
        assert manual.command(switch(name, on)).status == "done"
        assert (name in manual.outputs_on()) == on


def test_in_auto_the_actuators_are_not_the_operators(night):
    for command in (switch("lamp"), Trap(on=True)):
        answer = night.command(command)
        assert answer.status == "rejected"
        assert "manual" in answer.reason


def test_rain_beats_manual_mode(manual):
    manual.command(switch("lamp"))
    manual.command(switch("kill_heater"))
    manual.weather(rain=True)
    assert manual.outputs_on() == {"rain_flap"}
    assert manual.command(switch("lamp")).reason == "It is raining, so the lamp stays off."
    assert manual.command(switch("rain_flap", on=False)).status == "rejected"
    assert manual.command(Trap(on=True)).status == "rejected"

    manual.weather(rain=False)
    manual.run(minutes=15)
    assert manual.outputs_on() == {"rain_flap"}


def test_a_manual_trap_runs_by_day_and_resumes_after_rain(manual):
    manual.weather(lux=50_000)
    assert manual.command(Trap(on=True)).status == "done"
    manual.run_until(Phase.LURE)
    manual.weather(rain=True)
    manual.weather(rain=False)
    manual.run_until(Phase.LURE)
    assert manual.state.mode is Mode.MANUAL
    assert manual.command(Trap(on=False)).status == "done"
    assert manual.outputs_on() == {"rain_flap"}


def test_a_forgotten_heater_goes_off_when_manual_mode_times_out(manual):
    manual.weather(lux=50_000)
    manual.command(switch("kill_heater"))
    manual.run(minutes=59)
    assert 80 <= manual.world.kill_c <= 90
    manual.run(minutes=2)
    assert manual.state.mode is Mode.AUTO
    assert manual.outputs_on() == {"rain_flap"}


def test_the_service_switch_beats_everything_and_no_motor_restarts_after_it(manual):
    manual.command(switch("conveyor"))
    manual.weather(service_switch=True)
    assert manual.outputs_on() == {"rain_flap"}
    assert "service switch" in manual.command(switch("vibrator")).reason
    manual.weather(service_switch=False)
    manual.tick()
    assert manual.outputs_on() == {"rain_flap"}


@pytest.mark.parametrize("command", [switch("conveyor"), switch("rain_flap", False), Trap(on=True)])
def test_a_command_that_the_mcu_never_confirms_fails_and_does_not_happen_later(manual, command):
    manual.cable_in = False
    manual.handle(command)
    manual.run(minutes=1)
    assert manual.answers[-1].status == "failed"
    manual.cable_in = True
    manual.run(minutes=0.25)
    assert manual.outputs_on() == {"rain_flap"}


def test_a_photo_asked_for_while_the_belt_runs_waits_until_it_stands(night):
    night.run_until(Phase.CLEAR)
    night.handle(Capture())
    night.run(minutes=1)
    assert [insects > 0 for _, insects, _ in night.photos] == [True, False]
    assert "conveyor" not in night.photos[1][2]


def test_of_two_commands_in_one_breath_the_later_wins(manual):
    manual.handle(switch("lamp", on=False))
    assert manual.command(switch("lamp")).status == "done"
    assert "lamp" in manual.outputs_on()


def test_a_flickering_rain_plate_does_not_keep_a_batch_from_its_photo(night):
    night.run_until(Phase.DRY)
    for _ in range(3):
        night.run(minutes=4)
        night.weather(dew=True)
        night.weather(dew=False)
    night.run(minutes=1)
    assert len(night.photos) == 1


def test_one_lost_light_reading_does_not_end_the_night(firmware):
    night = Night(firmware, start=EVENING.replace(hour=12))
    night.weather(lux=0)
    night.run_until(Phase.LURE)
    night.dead_sensors = {"lux"}
    night.run(minutes=1)
    assert night.state.cycle.phase is Phase.LURE
