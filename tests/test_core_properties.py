"""Random orders of events, with an MCU that protects nothing: the core alone must be safe."""

from collections import Counter
from datetime import timedelta

from bench import EVENING
from hypothesis import given, settings
from hypothesis import strategies as st

from station.core.commands import Answer, Capture, Mode, SetActuator, SetMode, Trap
from station.core.machine import Actuator, Readings, Sensors
from station.core.outputs import outputs
from station.core.settings import TrapSettings
from station.core.state import Now, Phase, ShotEnded, TakePhoto, Tick
from station.core.step import FRESH_S, initial, step

SETTINGS = {"interval_minutes": 3, "kill_minutes": 1, "dry_minutes": 1, "preheat_minutes": 2}
# The slowest phase is preheating or the cycle's photo, and a hung photo may stand before either.
LONGEST_PHASE_S = 120 + 2 * 90 + 90
DANGEROUS = {"lamp", "kill_heater", "dry_heater"}

commands = st.one_of(
    st.builds(SetMode, mode=st.sampled_from(Mode)),
    st.builds(Capture),
    st.builds(Trap, on=st.booleans()),
    st.builds(SetActuator, name=st.sampled_from(Actuator), on=st.booleans()),
)
changes = st.sampled_from(
    [
        *[("rain", wet) for wet in (True, False, False, None)],
        *[("lux", lux) for lux in (0, 0, 100, 50_000, None)],
        *[("hot", hot) for hot in (True, True, False)],
        *[(part, works) for part in ("mcu", "camera", "door", "probe") for works in (True, False)],
        *[("jump_hours", hours) for hours in (-500_000, 0, 13)],
    ]
)
happenings = st.lists(st.one_of(commands, changes, st.integers(1, 60)), min_size=5, max_size=40)


class Run:
    def __init__(self, unfinished):
        chosen = TrapSettings(**SETTINGS, confirm_minutes=0.2, rain_delay_minutes=0.5)
        self.state = initial(chosen, unfinished)
        self.world = dict.fromkeys(("hot", "mcu", "camera", "door", "probe"), True)
        self.world |= {"rain": False, "lux": 0, "jump_hours": 0}
        self.seconds = self.phase_since = 0
        self.dry_at, self.exposing = None, None
        self.accepted, self.ended, self.phases = set(), Counter(), set()

    def handle(self, event):
        wall = EVENING + timedelta(seconds=self.seconds, hours=self.world["jump_hours"])
        before = self.state.cycle.phase
        self.state, effects = step(self.state, event, Now(self.seconds, self.seconds, wall))
        for effect in effects:
            match effect:
                case TakePhoto():
                    self.exposing = effect.number
                    self.ended[effect.command_id] += 1
                case Answer(status="accepted"):
                    self.accepted.add(effect.id)
                case Answer(status="done" | "failed"):
                    self.ended[effect.id] += 1
        if self.state.cycle.phase is not before:
            self.phase_since = self.seconds
        self.phases.add(self.state.cycle.phase)
        self.check()

    def check(self):
        on = outputs(self.state)
        if self.dry_at is None or self.seconds - self.dry_at > FRESH_S:
            assert not on & DANGEROUS
            assert "rain_flap" in on
        readings = self.state.readings
        if readings and (readings.service_switch or readings.faults):
            assert on == {"rain_flap"}
        if self.state.cycle.phase is not Phase.IDLE:
            assert self.seconds - self.phase_since <= LONGEST_PHASE_S

    def wait(self, steps):
        world = self.world
        for _ in range(steps):
            self.seconds += 2
            if world["mcu"]:
                self.dry_at = self.seconds if world["rain"] is False else None
                heat = 85 if world["hot"] else 30
                sensors = Sensors(lux=world["lux"], rain=world["rain"], kill_c=heat, dry_c=heat)
                faults = frozenset() if world["probe"] else frozenset({"kill_probe"})
                order = outputs(self.state)
                self.handle(Readings(order, order, faults, not world["door"], sensors))
            else:
                self.handle(Tick())
            if self.exposing and world["camera"]:
                number, self.exposing = self.exposing, None
                self.handle(ShotEnded(number))

    def play(self, happenings):
        for happening in happenings:
            match happening:
                case int():
                    self.wait(happening)
                case (name, value):
                    self.world[name] = value
                    self.wait(1)
                case _:
                    self.handle(happening)


@settings(max_examples=1000)
@given(st.sampled_from([None, *list(Phase)[2:]]), st.booleans(), happenings)
def test_nothing_burns_in_rain_every_phase_ends_and_every_command_is_answered(
    start, hot, happenings
):
    run = Run(start)
    run.world["hot"] = hot
    run.wait(10)
    run.play(happenings)
    run.wait(LONGEST_PHASE_S // 2 + 5)
    run.world["camera"] = True
    run.wait(60)
    assert {command: run.ended[command] for command in run.accepted} == dict.fromkeys(
        run.accepted, 1
    )


@given(happenings)
def test_whatever_has_happened_a_fair_night_in_auto_traps_again(happenings):
    run = Run(None)
    run.play(happenings)
    run.world = Run(None).world
    run.wait(1)
    run.handle(SetMode(mode=Mode.AUTO))
    run.phases.clear()
    run.wait(300)
    assert run.phases >= set(list(Phase)[2:])


def test_an_endless_stream_of_photo_commands_cannot_stall_the_cycle():
    run = Run(None)
    for _ in range(400):
        run.handle(Capture())
        run.wait(1)
    assert run.phases == set(Phase)
