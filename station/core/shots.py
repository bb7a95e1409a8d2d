"""The queue for the camera: fill light on, then the photo, one at a time."""

from dataclasses import replace

from .cycle import BELT_IN_MOTION, enter
from .machine import Actuator
from .outputs import camera_is_busy, mcu_has_order
from .state import Effect, Now, Phase, Shot, ShotEnded, State, TakePhoto

MOST_SHOTS = 8
# With no word from the MCU the photo is taken anyway, and not counted if it is dark.
LIGHT_WAIT_S = 3
# Longer than the camera's own time-out, so this only matters if its answer is lost.
LONGEST_SHOT_S = 90


def ask(state: State, command_id: str | None) -> State:
    shot = Shot(state.shots_asked + 1, command_id)
    # The cycle goes first, so that no stream of commands can stall it.
    shots = (*state.shots, shot) if command_id else (shot, *state.shots)
    return replace(state, shots=shots, shots_asked=shot.number)


def is_void(state: State) -> bool:
    """Whether what stopped the cycle in the middle of its photo has put the fill light out."""
    is_lit = state.readings and Actuator.FILL_LIGHT in state.readings.outputs
    is_the_cycles = any(shot.command_id is None for shot in state.shots[:1])
    return is_the_cycles and state.cycle.resume is Phase.PHOTO and not is_lit


def end(state: State, ended: ShotEnded, now: Now) -> State:
    if not state.shots or state.shots[0].number != ended.number:
        return state
    cycle = state.cycle
    if state.shots[0].command_id is None and ended.is_kept:
        if cycle.phase is Phase.PHOTO:
            cycle = enter(cycle, Phase.CLEAR, now.trap_s)
        elif cycle.resume is Phase.PHOTO:  # A second photo would pass for a belt that is stuck.
            cycle = replace(cycle, resume=Phase.CLEAR)
    return replace(state, shots=state.shots[1:], cycle=cycle)


def serve(state: State, now: Now) -> tuple[State, list[Effect]]:
    if state.cycle.phase is Phase.PHOTO and not camera_is_busy(state):
        state = ask(state, None)
    if not state.shots:
        return state, []

    shot, rest = state.shots[0], state.shots[1:]
    if shot.lit_real_s is None:
        if state.cycle.phase in BELT_IN_MOTION:
            return state, []
        return replace(state, shots=(replace(shot, lit_real_s=now.real_s), *rest)), []
    waited_s = now.real_s - shot.lit_real_s
    if shot.exposing:
        is_lost = waited_s >= LONGEST_SHOT_S
        return (end(state, ShotEnded(shot.number), now) if is_lost else state), []
    if shot.command_id is None and state.cycle.phase is not Phase.PHOTO:
        return replace(state, shots=rest), []  # Interrupted: the cycle asks again when it resumes.
    if mcu_has_order(state) or waited_s >= LIGHT_WAIT_S:
        exposing = (replace(shot, exposing=True), *rest)
        mid_batch = state.cycle.resume in BELT_IN_MOTION
        return replace(state, shots=exposing), [TakePhoto(shot.number, shot.command_id, mid_batch)]
    return state, []
