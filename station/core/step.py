"""The one function that decides."""

from dataclasses import replace

from . import cycle, operator, shots
from .holds import hold
from .machine import Readings
from .outputs import camera_is_busy, is_luring, mcu_has_order
from .rain import watch_rain
from .schedule import is_night_by_clock, watch_sky
from .settings import TrapSettings
from .state import Cycle, Effect, Event, Now, Phase, Preview, ShotEnded, State, Tick

FRESH_S = 3
PREVIEW_LIGHT_S = 8


def initial(settings: TrapSettings, unfinished: Phase | None = None) -> State:
    """A station always starts in auto. It finishes the batch that a power cut left behind."""
    return State(settings, cycle=Cycle(resume=unfinished, caught=unfinished is not None))


def step(state: State, event: Event, now: Now) -> tuple[State, list[Effect]]:
    """`outputs` of the new state is the order for the MCU."""
    answers: list[Effect] = []
    match event:
        case Tick():
            pass
        case Preview():
            state = replace(state, previewed_real_s=now.real_s)
        case Readings():
            state = replace(state, readings=event, read_real_s=now.real_s)
        case TrapSettings():
            state = replace(state, settings=event)
        case ShotEnded():
            state = shots.end(state, event, now)
        case _:
            state, answers = operator.obey(_observe(state, now), event, now)

    just_read = isinstance(event, Readings)
    state = _observe(state, now)
    state, followed = operator.follow_up(state, now, just_read=just_read)
    state = replace(state, cycle=_turn(state, now, just_read=just_read))
    state, photos = shots.serve(state, now)
    return state, answers + followed + photos


def _observe(state: State, now: Now) -> State:
    if now.real_s - state.read_real_s > FRESH_S:
        state = replace(state, readings=None)
    if state.previewed_real_s and now.real_s - state.previewed_real_s > PREVIEW_LIGHT_S:
        state = replace(state, previewed_real_s=None)
    settings, sensors = state.settings, state.sensors
    # With the MCU silent nothing can run, and its silence is neither dusk nor dawn.
    sky = watch_sky(state.sky, sensors.lux, settings, now) if state.readings else state.sky
    night = is_night_by_clock(settings, now.local) if settings.trigger == "clock" else sky.dark
    if night and not state.night:
        state = replace(state, cycle=replace(state.cycle, preheat_failed=False))
    state = replace(
        state, sky=sky, night=night, rain=watch_rain(state.rain, sensors, settings, now)
    )
    return replace(state, manual=operator.review_manual(state, now))


def _turn(state: State, now: Now, *, just_read: bool) -> Cycle:
    if hold(state) or (state.manual and not state.manual.trapping):
        current = state.cycle
        if cycle.STAGES[current.phase].seconds:  # It may have just had its time.
            current = cycle.advance(current, False, state.sensors, state.settings, now.trap_s)
        return cycle.stop(current, now.trap_s, unheard_s=0 if state.readings else FRESH_S)
    current = state.cycle
    if just_read and not current.confirmed and mcu_has_order(state):
        current = replace(current, confirmed=True, since_s=now.trap_s)
    if camera_is_busy(state):
        return current
    return cycle.advance(current, is_luring(state), state.sensors, state.settings, now.trap_s)
