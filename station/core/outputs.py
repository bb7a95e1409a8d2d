"""What the MCU is told: service switch and safety fault, then rain, then manual, then the cycle."""

from .cycle import cycle_outputs
from .holds import lockout
from .machine import NEVER_IN_RAIN, SAFE_STATE, Actuator
from .state import State


def is_luring(state: State) -> bool:
    return state.manual.trapping if state.manual else state.night


def camera_is_busy(state: State) -> bool:
    return bool(state.shots) and state.shots[0].lit_real_s is not None


def outputs(state: State) -> frozenset[Actuator]:
    if lockout(state):
        return SAFE_STATE
    on = cycle_outputs(state.cycle, is_luring(state))
    if state.manual:
        on = (on | state.manual.forced_on) - state.manual.forced_off
    if camera_is_busy(state) or state.previewed_real_s:
        on |= {Actuator.FILL_LIGHT}
    return (on - NEVER_IN_RAIN) | SAFE_STATE if state.rain.hold else on


def mcu_has_order(state: State) -> bool:
    return state.readings is not None and state.readings.ordered == outputs(state)
