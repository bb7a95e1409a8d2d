"""The one path that every command takes, whichever interface it came by."""

import logging
from datetime import UTC, datetime
from functools import partial

from pydantic import ValidationError

from station.clock import Clock
from station.core.commands import COMMAND, MAX_COMMAND_BYTES, Answer, Command, Envelope, Receipt
from station.core.operator import only_switches_off
from station.core.state import Effect
from station.errors import explain
from station.store import Store, StoreError

from .controller import Controller
from .journal import Journal

log = logging.getLogger("station")


def _id_in(payload: bytes) -> str | None:
    try:
        envelope = Envelope.model_validate_json(payload)
    except ValidationError:
        return None
    return envelope.id if "id" in envelope.model_fields_set else None


def _rejected(command_id: str | None, reason: str) -> Answer:
    return Answer(id=command_id, status="rejected", reason=reason)


class CommandDesk:
    def __init__(
        self, controller: Controller, store: Store, journal: Journal, clock: Clock
    ) -> None:
        self._controller, self._store = controller, store
        self._journal, self._clock = journal, clock
        for command_id in store.open_commands():
            reason = "The station restarted before it had finished."
            journal.end_command(Answer(id=command_id, status="failed", reason=reason))

    def submit(self, payload: bytes, source: str) -> Receipt:
        receipt = self._receive(payload, source)
        if receipt.kind in ("too_large", "malformed", "unrecordable"):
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
                if earlier := self._store.answer(command.id):
                    return Receipt("repeated", earlier.model_copy(update={"repeated": True}))
                return Receipt("recorded", self._decide(command, source))
        except StoreError as error:
            return Receipt("unrecordable", _rejected(command.id, str(error)))

    def _decide(self, command: Command, source: str) -> Answer:
        # Real time, in a simulator too: it is the sender's deadline.
        if command.expires and command.expires <= datetime.now(UTC):
            state, effects = self._controller.state, list[Effect]()
            answer = _rejected(command.id, f"It expired at {command.expires.isoformat()}.")
        else:
            state, (first, *effects) = self._controller.consider(command)
            assert isinstance(first, Answer)
            answer = first

        text, time = command.model_dump_json(exclude_none=True), self._clock.now().local.isoformat()
        record = partial(self._store.add_command, answer, time, source, text)
        if only_switches_off(command):
            self._journal.write_when_possible(record)  # A full disk must not keep a heater on.
        else:
            record()  # On disk before it takes effect, so that a restart cannot let it run twice.
        log.info("%s from %s: %s", text, source, answer.reason or answer.status)
        self._controller.commit(state, effects)
        return answer
