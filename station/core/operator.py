"""Accepts or rejects an operator's commands, and sees them through."""

from dataclasses import replace

from . import shots
from .commands import Answer, Capture, Command, Mode, SetActuator, SetMode, Trap
from .holds import hold, lockout, rain_reason
from .machine import NEVER_IN_RAIN, Actuator
from .outputs import mcu_has_order
from .state import Awaited, Effect, Manual, Now, State

FOLLOW_WITHIN_S = 5
# However fast a simulator runs, a person needs a moment between two taps.
SHORTEST_MANUAL_S = 60


def _actuator_refusal(state: State, command: SetActuator) -> str | None:
    if command.on == (command.name is Actuator.RAIN_FLAP):
        return None  # A step towards the safe state is always allowed.
    if command.name is Actuator.RAIN_FLAP:
        return lockout(state) or rain_reason(state, "the rain flap stays open")
    if command.name in NEVER_IN_RAIN:
        return lockout(state) or rain_reason(state, f"the {_spoken(command.name)} stays off")
    return lockout(state)


def _spoken(actuator: Actuator) -> str:
    return actuator.replace("_", " ")


def _refusal(state: State, command: Command) -> str | None:
    needs_manual = None if state.manual else "The station is in auto. Set the mode to manual first."
    match command:
        case Capture() if len(state.shots) >= shots.MOST_SHOTS:
            return f"{len(state.shots)} photos are already waiting for the camera."
        case Trap():
            return (hold(state) if command.on else None) or needs_manual
        case SetActuator():
            return _actuator_refusal(state, command) or needs_manual
    return None


def obey(state: State, command: Command, now: Now) -> tuple[State, list[Effect]]:
    if reason := _refusal(state, command):
        return state, [Answer(id=command.id, status="rejected", reason=reason)]
    accepted = Answer(id=command.id, status="accepted")
    manual = replace(state.manual or Manual(now), since=now)

    match command:
        case SetMode():
            state = replace(
                state,
                manual=manual if command.mode is Mode.MANUAL else None,
                cycle=replace(state.cycle, preheat_failed=False),
            )
            return state, [accepted, Answer(id=command.id, status="done")]
        case Capture():
            return shots.ask(replace(state, manual=state.manual and manual), command.id), [accepted]
        case Trap():
            manual = Manual(now, trapping=command.on)
        case SetActuator(name=name, on=True):
            manual = replace(
                manual, forced_on=manual.forced_on | {name}, forced_off=manual.forced_off - {name}
            )
        case SetActuator(name=name):
            manual = replace(
                manual, forced_on=manual.forced_on - {name}, forced_off=manual.forced_off | {name}
            )
    awaited = (*state.awaited, Awaited(command, now.real_s))
    return replace(state, manual=manual, awaited=awaited), [accepted]


def review_manual(state: State, now: Now) -> Manual | None:
    manual = state.manual
    if manual is None or (
        now.trap_s - manual.since.trap_s >= 60 * state.settings.manual_minutes
        and now.real_s - manual.since.real_s >= SHORTEST_MANUAL_S
    ):
        return None
    # What a hold has switched off does not come back by itself, perhaps with hands nearby.
    if lockout(state):
        return Manual(manual.since, manual.trapping)
    if state.rain.hold:
        return replace(manual, forced_on=manual.forced_on - NEVER_IN_RAIN)
    return manual


def _shortfall(state: State, command: Command) -> str | None:
    """Why an order that reached the MCU did not do what the command asked."""
    assert state.readings
    match command:
        case SetActuator() if (command.name in state.readings.outputs) != command.on:
            return hold(state) or f"The {_spoken(command.name)} is needed otherwise just now."
        case Trap(on=True):
            return hold(state)
    return None


def follow_up(state: State, now: Now, *, just_read: bool) -> tuple[State, list[Effect]]:
    waiting: list[Awaited] = []
    answers: list[Effect] = []
    for awaited in state.awaited:
        if just_read and mcu_has_order(state):
            reason = _shortfall(state, awaited.command)
        elif now.real_s - awaited.since_real_s >= FOLLOW_WITHIN_S:
            reason = "The MCU did not confirm it."
        else:
            waiting.append(awaited)
            continue
        command_id = awaited.command.id
        answers.append(Answer(id=command_id, status="failed" if reason else "done", reason=reason))
        command = awaited.command
        if reason and state.manual and isinstance(command, SetActuator):
            # A command that has failed must not take effect later.
            manual = replace(state.manual, forced_on=state.manual.forced_on - {command.name})
            state = replace(state, manual=manual)
    return replace(state, awaited=tuple(waiting)), answers
