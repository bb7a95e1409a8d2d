"""Writes that must not be lost. While the disk fails they wait in memory, in order."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable

# Half a year of captures, hours and faults.
MOST_WAITING = 10_000

Write = Callable[[], None]


class Backlog:
    def __init__(self) -> None:
        self._waiting: OrderedDict[Hashable, Write] = OrderedDict()
        self._lock = threading.Lock()

    def __len__(self) -> int:
        return len(self._waiting)

    def add(self, write: Write, replacing: str | None) -> None:
        """Of the writes with one name only the last is kept, so routine cannot crowd out news."""
        key = replacing or object()
        with self._lock:
            self._waiting[key] = write
            self._waiting.move_to_end(key)
            if len(self._waiting) > MOST_WAITING:
                self._waiting.popitem(last=False)

    def catch_up(self) -> None:
        """Raises what the first write that fails raises."""
        with self._lock:
            while self._waiting:
                next(iter(self._waiting.values()))()
                self._waiting.popitem(last=False)
