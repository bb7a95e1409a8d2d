"""The one path that every command takes, whichever interface it came by."""

import logging
from datetime import UTC, datetime

from pydantic import ValidationError

from station.clock import Clock
from station.core.commands import COMMAND, MAX_COMMAND_BYTES, Answer, Command, Envelope
from station.core.state import Effect
from station.errors import explain
from station.store import Store, StoreError

from .controller import Controller

log = logging.getLogger("station")


def _id_in(payload: bytes) -> str | None:
    try:
        envelope = Envelope.model_validate_json(payload)
    except ValidationError:
        return None
    return envelope.id if "id" in envelope.model_fields_set else None


class CommandDesk:
    def __init__(self, controller: Controller, store: Store, clock: Clock) -> None:
        self._controller, self._store, self._clock = controller, store, clock
        for command_id in store.open_commands():
            reason = "The station restarted before it had finished."
            store.end_command(Answer(id=command_id, status="failed", reason=reason))

    def submit(self, payload: bytes, source: str) -> tuple[Answer, bool]:
        """The first answer, and whether it is now on record, and so on its way to the uplink.

        A malformed command is not recorded, so that it can be put right and sent under its id.
        """
        if len(payload) > MAX_COMMAND_BYTES:
            reason = f"A command may have {MAX_COMMAND_BYTES} bytes at most."
            return self._turn_away(None, reason, source), False
        try:
            command = COMMAND.validate_json(payload)
        except ValidationError as error:
            return self._turn_away(_id_in(payload), explain(error), source), False
        try:
            with self._controller.lock:
                if earlier := self._store.answer(command.id):
                    return earlier.model_copy(update={"repeated": True}), False
                return self._decide(command, source), True
        except StoreError as error:
            return self._turn_away(command.id, str(error), source), False

    def _decide(self, command: Command, source: str) -> Answer:
        # Real time, in a simulator too: it is the sender's deadline.
        if command.expires and command.expires <= datetime.now(UTC):
            reason = f"It expired at {command.expires.isoformat()}."
            state, effects = self._controller.state, list[Effect]()
            answer = Answer(id=command.id, status="rejected", reason=reason)
        else:
            state, (first, *effects) = self._controller.consider(command)
            assert isinstance(first, Answer)
            answer = first
        # On disk before it takes effect, so that a restart cannot let it run twice.
        text = command.model_dump_json(exclude_none=True)
        self._store.add_command(answer, self._clock.now().local.isoformat(), source, text)
        log.info("%s from %s: %s", text, source, answer.reason or answer.status)
        self._controller.commit(state, effects)
        return answer

    @staticmethod
    def _turn_away(command_id: str | None, reason: str, source: str) -> Answer:
        log.warning("A command from %s is rejected: %r", source, reason)
        return Answer(id=command_id, status="rejected", reason=reason)
