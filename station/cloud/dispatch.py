"""Hands each queued command to its station: down an open reply, and through the broker."""

import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from . import commands
from .database import Database

# For the commands that another worker has queued. This one's own go at once.
LOOK_S = 0.25
# The broker keeps no command for a station that is away, so it is published until it is answered.
PUBLISH_AGAIN_S = 15
MOST_LISTENERS = 4

Listener = Callable[[int, str], None]


class Dispatcher:
    def __init__(self, database: Database, publish: Callable[[str, str], None] | None) -> None:
        self._database, self._publish = database, publish
        self.bell, self._lock = threading.Event(), threading.Lock()
        # By the token's hash, so that a connection made with an old token hears nothing more.
        self._listeners: dict[str, list[Listener]] = defaultdict(list)

    @contextmanager
    def listening(self, token_hash: str, listener: Listener) -> Iterator[Callable[[], bool]]:
        """It hears the number and text of each waiting command, again and again.

        Yields whether it still does: the oldest of too many is most likely a dead connection.
        """
        with self._lock:
            (own := self._listeners[token_hash]).append(listener)
        self.bell.set()
        try:
            yield lambda: listener in own[-MOST_LISTENERS:]
        finally:
            with self._lock:
                own.remove(listener)

    def round(self) -> None:
        self.bell.wait(LOOK_S)
        self.bell.clear()
        waiting = commands.waiting(self._database)
        with self._lock:
            for row in waiting:
                for listener in self._listeners.get(row.token_hash, []):
                    listener(row.number, row.payload)
        if self._publish:
            due = [row for row in waiting if time.time() - row.published_s > PUBLISH_AGAIN_S]
            claimed = {row.station for row in due if commands.claim(self._database, row)}
            # All of a station's, so that a later one never overtakes one that was missed.
            for row in (row for row in waiting if row.station in claimed):
                self._publish(row.station, row.payload)
