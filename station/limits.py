"""How often, and how much at a time, each sender may ask. In real time, in a simulator too."""

import math
import threading
import time
from collections import Counter, OrderedDict
from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from typing import Generic, TypeVar

from station.errors import StationError

MOST_SENDERS = 10_000

Value = TypeVar("Value")


class TooMany(StationError):
    """Nothing is wrong with what was asked, except that it has to come again later."""

    def __init__(self, what: str, wait_s: int) -> None:
        super().__init__(f"Too many {what}. Wait {wait_s} s.")
        self.wait_s = wait_s


class Recent(Generic[Value]):
    """A value for each of the latest senders. It keeps only their hashes, so any name is small."""

    def __init__(self) -> None:
        self._values: OrderedDict[int, Value] = OrderedDict()

    def get(self, sender: Hashable, otherwise: Value) -> Value:
        return self._values.get(hash(sender), otherwise)

    def put(self, sender: Hashable, value: Value) -> None:
        self._values[key := hash(sender)] = value
        self._values.move_to_end(key)
        if len(self._values) > MOST_SENDERS:
            self._values.popitem(last=False)


class Limiter:
    """So many at once from each sender, and then one in each `interval_s`."""

    def __init__(self, at_once: int, interval_s: float, what: str = "requests") -> None:
        self._allowance_s, self._interval_s, self._what = (
            (at_once - 1) * interval_s,
            interval_s,
            what,
        )
        self._forgiven_at_s, self._lock = Recent[float](), threading.RLock()

    def wait_s(self, sender: Hashable) -> int:
        """Zero for a sender that may go on."""
        free_at_s = self._forgiven_at_s.get(sender, 0) - self._allowance_s
        return math.ceil(max(0, free_at_s - time.monotonic()))

    def check(self, sender: Hashable) -> None:
        if wait_s := self.wait_s(sender):
            raise TooMany(self._what, wait_s)

    def count(self, sender: Hashable, times: int = 1) -> None:
        """It may pass the limit, which makes the wait longer. A negative count takes some back."""
        with self._lock:
            since_s = max(self._forgiven_at_s.get(sender, 0), time.monotonic())
            self._forgiven_at_s.put(sender, since_s + times * self._interval_s)

    def admit(self, sender: Hashable, times: int = 1) -> None:
        """What is refused does not count, so waiting as long as it says is always enough."""
        with self._lock:
            self.check(sender)
            self.count(sender, times)


class Share:
    """So much under way at a time for each sender. For one thread."""

    def __init__(self, most: int) -> None:
        self._most, self._held = most, Counter[Hashable]()

    @contextmanager
    def holding(self, sender: Hashable, amount: int = 1) -> Iterator[None]:
        if self._held[sender] + amount > self._most:
            raise TooMany("requests", 1)
        self._held[sender] += amount
        try:
            yield
        finally:
            self._held[sender] -= amount
            if not self._held[sender]:
                self._held.pop(sender, None)
