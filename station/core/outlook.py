"""What comes next, in words."""

import math

from .cycle import STAGES
from .holds import lockout
from .state import Now, Phase, Rain, State


def _minutes(seconds: float) -> int:
    return max(1, math.ceil(seconds / 60))


def _until_photo_s(state: State, now: Now) -> float:
    cycle, phase = state.cycle, state.cycle.phase
    seconds = cycle.since_s - now.trap_s - cycle.earlier_s
    if phase in (Phase.LURE, Phase.CLEAR):
        seconds, phase = (cycle.lure_until_s or now.trap_s) - now.trap_s, Phase.KILL
    while length := STAGES[phase].seconds:
        seconds, phase = seconds + length(state.settings), STAGES[phase].then
    return seconds


def outlook(state: State, now: Now) -> str | None:
    settings, rain = state.settings, state.rain
    if lockout(state) or rain.hold is Rain.UNKNOWN:
        return None
    if rain.hold is Rain.DRYING and rain.last_rain_s is not None:
        left_s = rain.last_rain_s + 60 * settings.rain_delay_minutes - now.trap_s
        return f"It wakes in {_minutes(left_s)} min."
    if rain.hold:
        return "It wakes when it is dry."
    if state.cycle.phase is Phase.PREHEAT:
        return f"It goes on when both chambers are near {settings.temperature_c} °C."
    if state.cycle.phase is not Phase.IDLE:
        return f"Next photo in {_minutes(_until_photo_s(state, now))} min."
    if state.manual:
        left_s = state.manual.since.trap_s + 60 * settings.manual_minutes - now.trap_s
        return f"Back to auto in {_minutes(left_s)} min."
    if settings.trigger == "clock" or state.sensors.lux is None:
        return f"It starts at {settings.start_time:%H:%M}."
    return "It starts at dusk."
