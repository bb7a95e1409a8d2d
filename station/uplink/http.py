"""The line by HTTP: batches go up, and commands come down a reply that never ends."""

import gzip
import threading
from collections import deque
from collections.abc import Callable
from contextlib import closing, suppress

import requests
from pydantic import ValidationError

from station.core.commands import MAX_COMMAND_BYTES
from station.records import Status
from station.store.outbox import Letter

from .budget import EXCHANGE_BYTES
from .cloud import FAILURES, PATIENCE_S, Cloud
from .line import CYCLING, DRIFTING, Desk, Lost, Rejected, runs_by_itself
from .messages import HEARTBEAT_S, UNNUMBERED, Acknowledgement, Batch, Message

MOST_UNRECORDED = 20


def _facts(status: Status) -> dict[str, object]:
    """A request costs a handshake, which the turning of the cycle is not worth."""
    cycling = CYCLING if runs_by_itself(status) else set()
    return status.model_dump(exclude=DRIFTING | cycling)


class HttpLine:
    most_letters, routine_wait_s = 128, 1800.0

    def __init__(self, dial: Callable[[], Cloud], desk: Desk) -> None:
        self._up, self._down, self._desk = dial(), dial(), desk
        self._stream: requests.Response | None = None
        self._ended: Lost | None = None
        self._told: dict[str, object] = {}
        self.status_refusal: str | None = None
        # Answers that are not in the outbox: to commands that were malformed or repeated.
        self._unrecorded: deque[str] = deque(maxlen=MOST_UNRECORDED)

    def open(self, *, listen: bool) -> str | None:
        self.send([])
        if listen:
            self._stream = stream = self._down.get("commands", HEARTBEAT_S + PATIENCE_S)
            if not stream.ok:
                raise Lost(self._down.refusal(stream))
            threading.Thread(target=self._listen, args=[stream], daemon=True).start()
        return None

    def close(self) -> None:
        self._up.close()
        if self._stream is not None:
            with suppress(*FAILURES, RuntimeError, ValueError):  # It has ended by itself.
                self._stream.raw.shutdown()

    def _listen(self, stream: requests.Response) -> None:
        """Server-sent events: each command is one line, after `data: `."""
        ended = Lost(f"{self._down.name} has dropped the connection.")
        line = b""
        try:
            with closing(self._down), stream:
                for block in stream.iter_content(None):
                    self._down.count(len(block) + EXCHANGE_BYTES // 2)
                    *lines, line = (line[: 2 * MAX_COMMAND_BYTES] + block).split(b"\n")
                    for command in (x[6:] for x in lines if x.startswith(b"data: ")):
                        receipt = self._desk.submit(command, "cloud")
                        if receipt.kind != "recorded" and receipt.is_answered:
                            self._unrecorded.append(receipt.answer.as_json())
                            self._desk.wake()
        except FAILURES as error:
            ended = self._down.lost(error)
        finally:
            self._ended = ended
            self._desk.wake()

    def send(self, letters: list[Letter]) -> dict[int, str]:
        if self._ended:
            raise self._ended
        status = self._desk.status()
        if not letters and not self._unrecorded and _facts(status) == self._told:
            return {}
        loose = [("status", status.model_dump_json())]
        loose += [("cmd/result", self._unrecorded.popleft()) for _ in range(len(self._unrecorded))]
        messages = [Message(number=UNNUMBERED, topic=topic, payload=text) for topic, text in loose]
        messages += [Message(number=x.number, topic=x.topic, payload=x.payload) for x in letters]
        body = gzip.compress(Batch(messages=messages).model_dump_json().encode(), 6)
        reply, content = self._up.send(
            "POST", "messages", body, Content_Encoding="gzip", Content_Type="application/json"
        )
        self._told = _facts(status)
        if not reply.ok:
            if len(letters) == 1:
                return {letters[0].number: self._up.refusal(reply)}
            # Smaller batches will show which of them it is.
            raise (Lost if letters else Rejected)(self._up.refusal(reply))
        try:
            heard = Acknowledgement.model_validate_json(content)
        except ValidationError:  # Such as a carrier's page that asks for more credit.
            raise Lost(self._up.not_ours) from None
        unheard = {x.number: "It was passed over." for x in letters if x.number not in heard.stored}
        refusals = {
            number: f"{self._up.name} refuses a message: {why}"
            for number, why in (unheard | heard.refused).items()
        }
        self.status_refusal = refusals.pop(UNNUMBERED, None)
        self._desk.introduce(heard.enrolment)
        return refusals
