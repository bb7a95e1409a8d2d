"""What MQTT and HTTP have in common: one connection, and the ways in which it fails."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

from station.core.commands import Mode, Receipt
from station.errors import StationError
from station.records import Status
from station.store.outbox import Letter

LOOK_S = 0.25
# These change all the time. Alone, they are not worth a new status.
DRIFTING = {"time", "uptime_s", "sensors", "mcu", "next", "health"}
# These change with each step of the cycle.
CYCLING = {"phase", "actuators"}


class Lost(StationError):
    """The connection is over, or never came about."""


class Rejected(Lost):
    """A wrong secret or certificate. Trying again soon would only cost data."""


class Later(Lost):
    """The other side is busy, which is no message's fault."""


@dataclass(frozen=True)
class Desk:
    """What a line may ask of the station."""

    station_id: str
    status: Callable[[], Status]
    submit: Callable[[bytes, str], Receipt]
    count_bytes: Callable[[int], None]
    introduce: Callable[[str], None]
    # For a line that has ended, or has something of its own to send.
    wake: Callable[[], None]


class Line(Protocol):
    most_letters: int
    # How long telemetry may wait for company, which saves data.
    routine_wait_s: float
    # Why the last status was refused. Counts and commands go on without it.
    status_refusal: str | None

    def open(self, *, listen: bool) -> str | None:
        """Returns why no commands will come, if the other side says so."""

    def send(self, letters: list[Letter]) -> dict[int, str]:
        """With the status, if that is news. Returns why any were refused; the rest are safe."""

    def close(self) -> None: ...


def runs_by_itself(status: Status) -> bool:
    return status.mode is Mode.AUTO and not status.hold
