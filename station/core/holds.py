"""What stops the trap, in order of priority, and how to say so."""

from .mcu_faults import MCU_FAULTS
from .state import Rain, State

PREHEAT_FAILED = (
    "The chambers did not get hot in time, so the heaters are off. Check them and their "
    "thermometers. The trap tries again next night, or when a mode is chosen."
)
RAIN = {
    Rain.UNKNOWN: "There is no reading from the rain sensor",
    Rain.WET: "It is raining",
    Rain.DRYING: "It has only just stopped raining",
}


def safety_faults(state: State) -> dict[str, str]:
    faults = {
        name: MCU_FAULTS[name] for name in sorted(state.readings.faults if state.readings else ())
    }
    return faults | ({"preheat": PREHEAT_FAILED} if state.cycle.preheat_failed else {})


def lockout(state: State) -> str | None:
    """Why nothing at all may be switched on."""
    if state.readings and state.readings.service_switch:
        return "The door is open or the service switch is on, so everything stays off."
    return next(iter(safety_faults(state).values()), None)


def rain_reason(state: State, consequence: str) -> str | None:
    return f"{RAIN[state.rain.hold]}, so {consequence}." if state.rain.hold else None


def hold(state: State) -> str | None:
    """Why the cycle may not run."""
    return lockout(state) or rain_reason(state, "the trap sleeps")
