"""Everything the core knows, and the events and effects that pass its border."""

from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum, auto

from .commands import Answer, Command, Mode, SetActuator, Trap
from .machine import Actuator, Readings, Sensors
from .settings import TrapSettings


@dataclass(frozen=True)
class Now:
    """Two monotonic clocks, which differ only in a simulator that runs fast, and the wall."""

    trap_s: float
    real_s: float
    local: datetime


class Phase(StrEnum):
    IDLE = auto()
    PREHEAT = auto()
    LURE = auto()
    KILL = auto()
    DROP_TO_DRYER = auto()
    DRY = auto()
    DROP_TO_BELT = auto()
    SHAKE = auto()
    PHOTO = auto()
    CLEAR = auto()


class Rain(StrEnum):
    """Why the trap sleeps."""

    UNKNOWN = auto()
    WET = auto()
    DRYING = auto()


@dataclass(frozen=True)
class RainWatch:
    hold: Rain | None = Rain.UNKNOWN
    last_dry_mm: float | None = None
    last_rain_s: float | None = None


@dataclass(frozen=True)
class Sky:
    dark: bool = False
    changing_since_s: float | None = None


@dataclass(frozen=True)
class Cycle:
    phase: Phase = Phase.IDLE
    since_s: float = 0
    # A flap's seconds count from when the MCU has had the order.
    confirmed: bool = False
    # Time in this phase before it was interrupted, so that showers cannot keep it from ending.
    earlier_s: float = 0
    # Where a batch that was interrupted goes on.
    resume: Phase | None = None
    # The lamp has shone since the kill chamber was last emptied.
    caught: bool = False
    lure_until_s: float | None = None
    preheat_failed: bool = False


@dataclass(frozen=True)
class Manual:
    since: Now
    trapping: bool = False
    forced_on: frozenset[Actuator] = frozenset()
    forced_off: frozenset[Actuator] = frozenset()


@dataclass(frozen=True)
class Shot:
    """A photo that is wanted: by a command, or else by the cycle."""

    number: int
    command_id: str | None
    lit_real_s: float | None = None
    exposing: bool = False


@dataclass(frozen=True)
class Awaited:
    """An accepted command that is done when the MCU has followed it."""

    command: Trap | SetActuator
    since_real_s: float


@dataclass(frozen=True)
class State:
    settings: TrapSettings
    readings: Readings | None = None
    read_real_s: float = 0
    rain: RainWatch = RainWatch()
    sky: Sky = Sky()
    night: bool = False
    manual: Manual | None = None
    cycle: Cycle = Cycle()
    shots: tuple[Shot, ...] = ()
    shots_asked: int = 0
    awaited: tuple[Awaited, ...] = ()
    # When someone last looked through the camera, while that keeps the fill light on.
    previewed_real_s: float | None = None

    @property
    def mode(self) -> Mode:
        return Mode.MANUAL if self.manual else Mode.AUTO

    @property
    def sensors(self) -> Sensors:
        return self.readings.sensors if self.readings else Sensors()


@dataclass(frozen=True)
class Tick:
    """Time has passed, and nothing else."""


@dataclass(frozen=True)
class Preview:
    """Someone is looking through the camera."""


@dataclass(frozen=True)
class ShotEnded:
    """The camera is free again, with or without a photo. One that is not kept is taken again."""

    number: int
    is_kept: bool = True


@dataclass(frozen=True)
class TakePhoto:
    """Whoever takes it also gives the command its last answer."""

    number: int
    command_id: str | None
    # The belt was stopped on its way. The cycle has counted these insects, or is about to.
    mid_batch: bool


Event = Tick | Preview | Readings | ShotEnded | TrapSettings | Command
Effect = TakePhoto | Answer
