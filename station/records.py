"""What the station tells the world: the same JSON in the store, the API and MQTT."""

from datetime import date
from typing import Annotated, Literal, Self

from pydantic import AwareDatetime, BaseModel, ConfigDict, Field, model_validator

from station.core.commands import Mode
from station.core.machine import Actuator, Sensors, Vitals
from station.core.state import Phase
from station.insight.hours import Hour
from station.vision.detection import Detection

# It becomes part of a file's name and of an address.
ID = r"^[A-Za-z0-9][A-Za-z0-9_-]{0,63}$"
Label = Annotated[str, Field(pattern=r"^[^\x00-\x1f\x7f-\x9f]{1,64}$")]
Counts = dict[Label, Annotated[int, Field(ge=0, le=10**6)]]
Seconds = Annotated[float, Field(ge=0, le=1e10)]
Visit = Literal["cleaned", "lamp_changed", "moved", "other"]


class _Finite(BaseModel):
    """JSON has no other numbers. One would be stored as null, and could not be read again."""

    model_config = ConfigDict(allow_inf_nan=False)


class Record(_Finite):
    format: Literal[1] = 1
    station: Label
    simulated: bool
    time: AwareDatetime
    # A Pi has no clock battery. These two allow `time` to be put right afterwards.
    boot_id: str
    uptime_s: Seconds


class Review(_Finite):
    """What a person made of a photo."""

    first: list[Detection]
    """The model's answer."""
    verdicts: dict[int, Detection | None]
    """By place in `first`. None is a deleted box, and a place past its end is a drawn one."""
    by: str
    time: AwareDatetime
    times: dict[int, AwareDatetime] = {}
    """Of each verdict, so that reviews on the station and in the cloud can be joined."""

    @property
    def is_whole(self) -> bool:
        return all(n in self.verdicts for n in range(len(self.first)))


class CaptureRecord(Record):
    """Without a usable photo, `problem` says why and the counts are null, never zero."""

    id: str = Field(pattern=ID)
    command: str | None
    has_photo: bool
    mid_batch: bool
    problem: str | None = None
    model: str | None = None
    model_sha256: str | None = None
    width: int | None = None
    height: int | None = None
    detections: list[Detection] | None = None
    counts: Counts | None = None
    new_counts: Counts | None = None
    # Places in the model's answer: insects that were there before, and the belt's own marks.
    not_new: list[int] = []
    # How long the lamp lured this batch. A photo between batches has 0.
    lamp_s: Seconds = 0
    # Why the counts are a lower bound. Such a batch adds nothing to the night's counted hours.
    warning: str | None = None
    review: Review | None = None

    @property
    def is_reviewed(self) -> bool:
        return bool(self.review and self.review.is_whole)


class ScoutingRecord(Record):
    """A photo that someone took in the crop. It is no part of the trap's counts."""

    id: str = Field(pattern=ID)
    note: str
    model: str
    model_sha256: str
    width: int
    height: int
    detections: list[Detection]
    counts: Counts


class Check(BaseModel):
    """One line of a self-test. An `absent` part is optional, and not fitted or not set up."""

    name: str
    result: Literal["ok", "absent", "failed"]
    message: str


class Telemetry(Record):
    mode: Mode
    rain_sleep: bool
    phase: Phase
    actuators: dict[Actuator, bool]
    sensors: Sensors


class Health(_Finite):
    """What someone far away needs to know of the computer. It may be a minute old."""

    version: str
    model: str
    place: str
    latitude: float | None
    longitude: float | None
    disk_free_mb: int = Field(ge=0, le=10**12)
    waiting: int
    data_used_mb: float
    data_budget_mb: float
    signal_pct: int | None
    operator: str | None


class Offline(BaseModel):
    """The last will, which takes the place of the status."""

    format: Literal[1] = 1
    station: str
    simulated: bool
    online: Literal[False]


class Status(Telemetry):
    online: Literal[True] = True
    hold: str | None
    next: str | None
    # In manual mode: the trap is switched on, though a hold may be keeping it still.
    trapping: bool
    faults: dict[str, str]
    sensor_qualities: dict[str, str]
    mcu: Vitals | None
    health: Health | None = None


class EventRecord(Record):
    kind: Literal[
        "mode",
        "phase",
        "rain_sleep",
        "fault",
        "fault_cleared",
        "mcu_reset",
        "settings",
        "clock",
        "photos_dropped",
        "visit",
        "season",
    ]
    value: str | bool
    message: str | None = None
    # A visit's, which may be entered afterwards.
    day: date | None = None


class HourRecord(Record):
    """Its `time` is the hour's start. The same hour may come again, with more in it."""

    hour: Hour

    @model_validator(mode="after")
    def _possible(self) -> Self:
        figures = (value for value in vars(self.hour).values() if isinstance(value, float))
        if self.hour.start != self.time or not all(abs(figure) < 1e6 for figure in figures):
            raise ValueError("hour should start at time, and hold readings that can be")
        return self
