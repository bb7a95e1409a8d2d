"""The trap cycle. One table holds every phase, what it switches on and how long it lasts."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from .machine import HEATERS, SAFE_STATE, Actuator, Sensors
from .settings import CLEAR_S, FLAP_S, SHAKE_S, TrapSettings
from .state import Cycle, Phase

HOT_WITHIN_C = 5


@dataclass(frozen=True)
class Stage:
    then: Phase
    on: frozenset[Actuator]
    # None where something other than time ends it.
    seconds: Callable[[TrapSettings], float] | None = None


STAGES = {
    Phase.IDLE: Stage(Phase.PREHEAT, SAFE_STATE),
    Phase.PREHEAT: Stage(Phase.LURE, HEATERS),
    Phase.LURE: Stage(Phase.KILL, HEATERS),
    Phase.KILL: Stage(Phase.DROP_TO_DRYER, HEATERS, lambda s: 60 * s.kill_minutes),
    Phase.DROP_TO_DRYER: Stage(Phase.DRY, HEATERS | {Actuator.KILL_FLAP}, lambda _: FLAP_S),
    Phase.DRY: Stage(Phase.DROP_TO_BELT, HEATERS, lambda s: 60 * s.dry_minutes),
    Phase.DROP_TO_BELT: Stage(Phase.SHAKE, frozenset({Actuator.DRY_FLAP}), lambda _: FLAP_S),
    Phase.SHAKE: Stage(Phase.PHOTO, frozenset({Actuator.VIBRATOR}), lambda _: SHAKE_S),
    Phase.PHOTO: Stage(Phase.CLEAR, frozenset()),
    Phase.CLEAR: Stage(Phase.LURE, frozenset({Actuator.CONVEYOR}), lambda _: CLEAR_S),
}
BELT_IN_MOTION = {Phase.DROP_TO_BELT, Phase.SHAKE, Phase.CLEAR}


def _lamp_shines(cycle: Cycle, luring: bool) -> bool:
    # It stays on while a batch dries, so the night has no gaps in its catch.
    return luring and cycle.phase not in (Phase.IDLE, Phase.PREHEAT)


def cycle_outputs(cycle: Cycle, luring: bool) -> frozenset[Actuator]:
    on = STAGES[cycle.phase].on
    if _lamp_shines(cycle, luring):
        return on | HEATERS | {Actuator.LAMP}
    return on | HEATERS if cycle.caught and cycle.phase is not Phase.IDLE else on


def unfinished(cycle: Cycle) -> Phase | None:
    """Where the insects now in the machine would go on after a stop."""
    return cycle.resume if cycle.phase in (Phase.IDLE, Phase.PREHEAT) else cycle.phase


def stop(cycle: Cycle, now_s: float, unheard_s: float = 0) -> Cycle:
    """A phase that is cut short later gets the rest of its time, and never all of it again.

    For the last `unheard_s` the MCU may have followed its orders without confirming them.
    """
    if STAGES[cycle.phase].seconds:
        spent_s = now_s - cycle.since_s
        spent_s = spent_s if cycle.confirmed else min(spent_s, unheard_s)
        cycle = replace(cycle, earlier_s=cycle.earlier_s + spent_s)
    return replace(cycle, phase=Phase.IDLE, resume=unfinished(cycle))


def enter(cycle: Cycle, phase: Phase, now_s: float) -> Cycle:
    return replace(cycle, phase=phase, since_s=now_s, confirmed=False)


def _is_hot(sensors: Sensors, settings: TrapSettings) -> bool:
    enough_c = settings.temperature_c - HOT_WITHIN_C
    return all(c is not None and c >= enough_c for c in (sensors.kill_c, sensors.dry_c))


def advance(
    cycle: Cycle, luring: bool, sensors: Sensors, settings: TrapSettings, now_s: float
) -> Cycle:
    """At most one phase further. Without `luring`, it only finishes what is in the machine."""
    stage, elapsed_s = STAGES[cycle.phase], now_s - cycle.since_s
    if _lamp_shines(cycle, luring):
        cycle = replace(cycle, caught=True)

    match cycle.phase:
        case Phase.IDLE | Phase.PREHEAT if not luring and not cycle.resume:
            return Cycle()
        case Phase.IDLE:
            return enter(cycle, stage.then, now_s)
        case Phase.PREHEAT if _is_hot(sensors, settings):
            return enter(replace(cycle, resume=None), cycle.resume or stage.then, now_s)
        case Phase.PREHEAT if cycle.confirmed and elapsed_s >= 60 * settings.preheat_minutes:
            return replace(stop(cycle, now_s), preheat_failed=True)
        case Phase.LURE:
            return _lure(cycle, luring, settings, now_s)

    spent_s = cycle.earlier_s + elapsed_s
    if not (cycle.confirmed and stage.seconds and spent_s >= stage.seconds(settings)):
        return cycle
    cycle = replace(cycle, earlier_s=0)
    if cycle.phase is Phase.DROP_TO_DRYER:
        cycle = replace(cycle, caught=False)
    if cycle.phase is Phase.CLEAR and not luring and not cycle.caught:
        return Cycle()
    return enter(cycle, stage.then, now_s)


def _lure(cycle: Cycle, luring: bool, settings: TrapSettings, now_s: float) -> Cycle:
    interval_s = 60 * settings.interval_minutes
    # The second limit also applies a shortened interval to the batch under way.
    latest_s = cycle.since_s + interval_s - settings.processing_s
    until_s = latest_s if cycle.lure_until_s is None else min(cycle.lure_until_s, latest_s)
    if luring and now_s < until_s:
        return replace(cycle, lure_until_s=until_s)
    # Counting from this deadline, not from now, keeps the photos from drifting.
    next_s = (until_s if now_s - until_s < settings.processing_s else now_s) + interval_s
    return enter(replace(cycle, lure_until_s=next_s), Phase.KILL, now_s)
