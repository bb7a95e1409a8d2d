"""The one path that every command takes, whichever interface it came by."""

import logging
from datetime import UTC, datetime
from functools import partial

from pydantic import ValidationError

from station.clock import Clock
from station.core.commands import (
    COMMAND,
    MAX_COMMAND_BYTES,
    Answer,
    Command,
    Envelope,
    Errand,
    Receipt,
    as_logged,
)
from station.core.operator import only_switches_off
from station.core.outputs import outputs
from station.core.state import Effect
from station.errors import explain
from station.limits import Limiter, TooMany
from station.store import Store, StoreError

from .controller import Controller
from .errands import Errands
from .journal import Journal

log = logging.getLogger("station")

# As how many commands these count, for the card or the data that they cost.
WEIGHTS = dict.fromkeys(("capture", "self_test", "diagnostics"), 5)
WEIGHTS |= dict.fromkeys(("send_photo", "install_model", "update"), 60)


def _id_in(payload: bytes) -> str | None:
    try:
        envelope = Envelope.model_validate_json(payload)
    except ValidationError:
        return None
    return envelope.id if "id" in envelope.model_fields_set else None


def _rejected(command_id: str | None, reason: str) -> Answer:
    return Answer(id=command_id, status="rejected", reason=reason)


def _expiry(command: Command | Errand) -> str | None:
    # Real time, in a simulator too: it is the sender's deadline.
    if command.expires and command.expires <= datetime.now(UTC):
        return f"It expired at {command.expires.isoformat()}."
    return None


class CommandDesk:
    def __init__(
        self, controller: Controller, errands: Errands, store: Store, journal: Journal, clock: Clock
    ) -> None:
        self._controller, self._errands, self._store = controller, errands, store
        self._journal, self._clock = journal, clock
        self._bursts, self._days = Limiter(300, 0.2, "commands"), Limiter(2000, 60, "commands")
        self._unrecorded = Limiter(300, 60)

    def fail_unfinished(self) -> None:
        """At a start, once the outbox knows where answers go."""
        for command_id in self._store.commands.open():
            reason = "The station restarted before it had finished."
            self._journal.end_command(Answer(id=command_id, status="failed", reason=reason))

    def submit(self, payload: bytes, source: str) -> Receipt:
        receipt = self._receive(payload, source)
        if receipt.kind == "recorded":
            return receipt
        try:
            self._unrecorded.admit(source)
        except TooMany as error:
            return receipt._replace(wait_s=receipt.wait_s or error.wait_s, is_answered=False)
        if receipt.kind != "repeated":
            log.warning("A command from %s is rejected: %r", source, receipt.answer.reason)
        return receipt

    def _receive(self, payload: bytes, source: str) -> Receipt:
        if len(payload) > MAX_COMMAND_BYTES:
            reason = f"A command may have {MAX_COMMAND_BYTES} bytes at most."
            return Receipt("too_large", _rejected(None, reason))
        try:
            command = COMMAND.validate_json(payload)
        except ValidationError as error:
            # It is not recorded, so that it can be put right and sent under the same id.
            return Receipt("malformed", _rejected(_id_in(payload), explain(error)))
        try:
            with self._controller.lock:
                if earlier := self._store.commands.answer(command.id):
                    return Receipt("repeated", earlier.model_copy(update={"repeated": True}))
                self._admit(command, source)
                return Receipt("recorded", self._decide(command, source))
        except TooMany as error:
            return Receipt("too_many", _rejected(command.id, str(error)), error.wait_s)
        except StoreError as error:
            return Receipt("unrecordable", _rejected(command.id, str(error)))

    def _admit(self, command: Command | Errand, source: str) -> None:
        """A step towards the safe state counts apart, and always passes if it is one just now."""
        is_safer = False
        if isinstance(command, Command) and (is_safer := only_switches_off(command)):
            before, (after, _) = self._controller.state, self._controller.consider(command)
            if (outputs(after), after.mode) != (outputs(before), before.mode) and not _expiry(
                command
            ):
                return
        self._days.check(sender := (source, is_safer))
        self._bursts.admit(sender)
        self._days.count(sender, WEIGHTS.get(command.action, 1))

    def _decide(self, command: Command | Errand, source: str) -> Answer:
        state, effects = self._controller.state, list[Effect]()
        if reason := _expiry(command):
            answer = _rejected(command.id, reason)
        elif isinstance(command, Command):
            state, (first, *effects) = self._controller.consider(command)
            assert isinstance(first, Answer)
            answer = first
        elif self._errands.has_room_for(command):
            answer = Answer(id=command.id, status="accepted")
        else:
            answer = _rejected(command.id, "Too many commands are still waiting.")

        text, time = as_logged(command), self._clock.now().local.isoformat()
        record = partial(self._store.commands.add, answer, time, source, text)
        if isinstance(command, Command) and only_switches_off(command):
            self._journal.write_when_possible(record)  # A full disk must not keep a heater on.
        else:
            record()  # On disk before it takes effect, so that a restart cannot let it run twice.
        log.info("%s from %s: %s", text, source, answer.reason or answer.status)
        self._controller.commit(state, effects)
        if not isinstance(command, Command) and answer.status == "accepted":
            self._errands.add(command, source)
        return answer
