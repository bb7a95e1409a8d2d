"""Connections that say nothing, or never finish, must not use up the process's files or memory."""

import asyncio
from collections import Counter
from typing import Any

from uvicorn.protocols.http.h11_impl import H11Protocol

MOST_HEAD_BYTES = 16 * 1024
PATIENCE_S = 60


class _Connection(H11Protocol):
    """On h11, as httptools keeps a request's head whatever its length."""

    most: int
    _deadline: asyncio.TimerHandle | None = None

    @property
    def _is_served(self) -> bool:
        return bool(self.cycle and not self.cycle.response_complete)

    @property
    def _address(self) -> str:
        return self.client[0] if self.client else ""

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._watch()
        if len(self.connections) > self.most:
            self._make_room()

    def data_received(self, data: bytes) -> None:
        served_before = self.cycle
        super().data_received(data)
        if self.cycle is not served_before:
            self._stop_watching()
        if not self._is_served:
            self._watch()

    def connection_lost(self, exc: Exception | None) -> None:
        self._stop_watching()
        super().connection_lost(exc)

    def _watch(self) -> None:
        """uvicorn times only the silence after a reply."""
        self._deadline = self._deadline or self.loop.call_later(PATIENCE_S, self._give_up)

    def _stop_watching(self) -> None:
        if self._deadline:
            self._deadline.cancel()
            self._deadline = None

    def _give_up(self) -> None:
        self._deadline = None
        if not self._is_served:
            self.transport.abort()

    def _make_room(self) -> None:
        """At the cost of whoever holds the most. Refusing the newcomer would lock out the owner."""
        others = [c for c in self.connections if isinstance(c, _Connection) and c is not self]
        held = Counter(other._address for other in others)
        dropped = max(others, key=lambda other: (held[other._address], not other._is_served))
        self.connections.discard(dropped)
        dropped.transport.abort()


class StationConnection(_Connection):
    most = 128


class FleetConnection(_Connection):
    most = 10_000


def serving(connection: type[_Connection]) -> dict[str, Any]:
    """The options of uvicorn that both servers have."""
    return {
        "http": connection,
        "ws": "none",
        "h11_max_incomplete_event_size": MOST_HEAD_BYTES,
        # It accepts that many before any can be dropped.
        "backlog": connection.most,
        "log_config": None,
        # It would warn of each request that is not HTTP.
        "log_level": "error",
        "access_log": False,
    }
