"""Accepts or rejects an operator's commands, and sees them through."""

from dataclasses import replace

from . import shots
from .commands import Answer, Capture, Command, Mode, SetActuator, SetMode, Trap
from .holds import hold, lockout, rain_reason
from .machine import NEVER_IN_RAIN, SAFE_STATE, Actuator
from .outputs import mcu_has_order
from .state import Awaited, Effect, Manual, Now, State

FOLLOW_WITHIN_S = 5
# However fast a simulator runs, a person needs a moment between two taps.
SHORTEST_MANUAL_S = 60


def only_switches_off(command: Command) -> bool:
    """Whether it is a step towards the safe state."""
    match command:
        case SetActuator():
            return command.on == (command.name in SAFE_STATE)
        case Trap():
            return not command.on
    return isinstance(command, SetMode) and command.mode is Mode.MANUAL


def _actuator_refusal(state: State, command: SetActuator) -> str | None:
    if only_switches_off(command):
        return None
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
    undone = [a for a in state.awaited if _undoes(command, a.command)]
    awaited = (*(a for a in state.awaited if a not in undone), Awaited(command, now.real_s))
    reason = "A later command took its place."
    failed = [Answer(id=a.command.id, status="failed", reason=reason) for a in undone]
    return replace(state, manual=manual, awaited=awaited), [accepted, *failed]


def _undoes(later: Trap | SetActuator, earlier: Trap | SetActuator) -> bool:
    if isinstance(later, Trap):
        return isinstance(earlier, Trap) and earlier.on != later.on
    return (
        isinstance(earlier, SetActuator) and earlier.name == later.name and earlier.on != later.on
    )


def _withdrawn(manual: Manual, command: Trap | SetActuator) -> Manual:
    """A command that has failed must not switch anything on later."""
    if only_switches_off(command):
        return manual
    if isinstance(command, Trap):
        return replace(manual, trapping=False)
    name = {command.name}
    return replace(manual, forced_on=manual.forced_on - name, forced_off=manual.forced_off - name)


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
        command = awaited.command
        answers.append(Answer(id=command.id, status="failed" if reason else "done", reason=reason))
        if reason and state.manual:
            state = replace(state, manual=_withdrawn(state.manual, command))
    return replace(state, awaited=tuple(waiting)), answers
