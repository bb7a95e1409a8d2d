"""Empties the outbox over one kind of line, and connects again whenever that is lost."""

import logging
import threading
import time
from collections import Counter
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import dataclass, field

from station.clock import Clock
from station.store import StoreError
from station.store.outbox import Destination, Letter, Outbox, Turn

from .bell import Bell
from .budget import Budget
from .line import Later, Line, Lost, Rejected
from .messages import HEARTBEAT_S, MOST_MESSAGE_BYTES
from .retries import AFTER_LOSS, AFTER_REFUSAL, Retries

log = logging.getLogger("station")

LONGEST_BACK_OFF_S = 60
# Each try costs a TLS handshake, and one a minute would be 260 MB a month.
THRIFTY_BACK_OFF_S = 900
# A message that was alone on its way at so many lost connections is taken to be their cause.
MOST_LOSSES = 3


@dataclass
class Courier:
    name: str
    destination: Destination
    dial: Callable[[threading.Event], Line]
    outbox: Outbox
    budget: Budget
    clock: Clock
    fault: Callable[[str, str | None], None]
    # While this is set, another courier serves the same destination.
    relieved: threading.Event = field(default_factory=threading.Event)
    connected: threading.Event = field(default_factory=threading.Event)
    bell: Bell = field(default_factory=Bell)

    def __post_init__(self) -> None:
        self._losses = Counter[int]()
        self._unconfirmed: list[int] = []
        self._complained = self._has_postponed = False
        self._back_off_s, self._routine_due_s, self._batch = 1, 0.0, 1
        self._retries = Retries(self.outbox, self.destination)

    def run(self, stopping: threading.Event) -> None:
        while not stopping.is_set():
            if self.relieved.is_set():
                self.fault(self.name, None)
                self.bell.doze()
                continue
            started_s, longest_s = time.monotonic(), LONGEST_BACK_OFF_S
            try:
                self._serve(stopping)
            except Lost as loss:
                # On 4G a lost connection is nothing to tell of, unless the next one fails.
                if not self.connected.is_set() and not stopping.is_set():
                    self.fault(self.name, f"{loss} Messages wait on disk.")
                if isinstance(loss, Rejected) or self.budget.is_spent():
                    longest_s = THRIFTY_BACK_OFF_S
            except Exception:  # Trapping goes on without an uplink.
                log.exception("The uplink has failed.")
            if self.connected.is_set() and time.monotonic() - started_s > HEARTBEAT_S:
                self._back_off_s = 1
            self.connected.clear()
            stopping.wait(min(self._back_off_s, longest_s))
            self._back_off_s = min(2 * self._back_off_s, longest_s)

    def _serve(self, stopping: threading.Event) -> None:
        with closing(self.dial(stopping)) as line:
            self.fault(self.name, line.open(listen=True))
            self.connected.set()
            self._routine_due_s = 0
            while not stopping.is_set() and not self.relieved.is_set():
                letters = []
                with suppress(StoreError):  # Whoever writes to the store reports that.
                    self._confirm()
                    letters = self._due(line)
                self._deliver(line, letters)
                if not letters:
                    self.bell.doze()

    def _confirm(self) -> None:
        """On a full disk they cannot be deleted, and must not be sent again for that."""
        if self._unconfirmed:
            self.outbox.confirm(self._unconfirmed)
            self._unconfirmed = []
            self._has_postponed = self._has_postponed and bool(
                self.outbox.postponed(self.destination)
            )

    def _due(self, line: Line) -> list[Letter]:
        turn, now_s = self.outbox.first_turn(self.destination), self.clock.now().trap_s
        if (
            turn is None
            or turn >= Turn.REFUSED
            or (turn == Turn.ROUTINE and now_s < self._routine_due_s)
        ):
            return [letter] if (letter := self._retries.due()) else []
        letters, size = list[Letter](), 0
        waiting = self.outbox.letters(self.destination, self._batch + 1)
        for letter in waiting[: self._batch]:
            size += len(letter.payload)
            if letters and (size > MOST_MESSAGE_BYTES / 4 or letter.turn >= Turn.REFUSED):
                break
            letters.append(letter)
        is_all = len(letters) == len(waiting) or waiting[len(letters)].turn >= Turn.REFUSED
        self._routine_due_s = now_s + line.routine_wait_s if is_all else 0
        return letters

    def _deliver(self, line: Line, letters: list[Letter]) -> None:
        try:
            refusals = line.send(letters)
        except Later:
            raise
        except Lost as loss:
            # Smaller batches get through a bad link, and single out a message that is to blame.
            self._batch = max(1, len(letters) // 4) if letters else self._batch
            if len(letters) == 1:
                self._losses[(letter := letters[0]).number] += 1
                if self._losses[letter.number] >= MOST_LOSSES:
                    reason = f"A message on {letter.topic} does not get through. {loss}"
                    self._postpone(letter, reason, AFTER_LOSS)
            raise
        if letters:
            self._batch = min(2 * self._batch, line.most_letters)
            self._back_off_s = self._back_off_s if self.budget.is_spent() else 1
        for letter in letters:
            self._losses.pop(letter.number, None)
            if letter.number in refusals:
                self._postpone(letter, refusals[letter.number], AFTER_REFUSAL)
            else:
                self._unconfirmed.append(letter.number)
                self._retries.got_through(letter)
        is_stuck = line.status_refusal or self._has_postponed
        # One complaint at a time. It is an event too, and if those are refused it must not breed.
        if line.status_refusal and not self._complained:
            self.fault("outbox", line.status_refusal)
        elif self._complained and not is_stuck:
            self.fault("outbox", None)
        self._complained = bool(is_stuck) and (self._complained or bool(line.status_refusal))

    def _postpone(self, letter: Letter, reason: str, factor: int) -> None:
        if not self._complained:
            self.fault("outbox", reason)
        self._complained = self._has_postponed = True
        try:
            self._retries.put_off(letter, factor)
        except StoreError as error:
            raise Lost(str(error)) from None
