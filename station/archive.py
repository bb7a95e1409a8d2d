"""One station's records, whether it keeps them itself or the fleet server does.

The season, the review, the exports and the alerts are written once, against this.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from itertools import groupby
from typing import Annotated, Literal, Protocol

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from station.errors import StationError
from station.insight.advice import Advice
from station.insight.degree_days import Total
from station.insight.hours import Hour
from station.insight.nights import Catch, Night, night_of, nights, without_weather
from station.insight.season import Season, season
from station.insight.species import SPECIES_FILE, Species, load_species
from station.insight.trends import Period, Trend, by_year, trends
from station.records import CaptureRecord, EventRecord, Label, ScoutingRecord
from station.review import TypedLabel

MOST_VISITS, MOST_CHANGES = 200, 2000
LONGEST_MEMORY = timedelta(days=10 * 366)
# South of the equator a season spans the new year.
SHORTEST_SEASON = timedelta(days=200)
Day = Annotated[date, Field(ge=date(1970, 1, 1), le=date(2200, 1, 1))]
Logged = Literal["captures", "scouting", "telemetry", "events"]


@dataclass(frozen=True)
class About:
    station: str
    simulated: bool
    now: datetime
    """By the station's own clock."""
    latitude: float | None
    longitude: float | None


class Archive(Protocol):
    def about(self) -> About: ...
    def species(self) -> dict[str, Species]: ...
    def catches(self, first: date, last: date) -> dict[date, Catch]: ...
    def lamp_s(self, first: date, last: date) -> dict[date, float]: ...
    def hours(self, first: date, last: date) -> list[Hour]: ...
    def capture(self, capture_id: str) -> CaptureRecord | None: ...
    def captures(self, limit: int, before: str | None = None) -> list[CaptureRecord]: ...
    def captures_of(self, night: date) -> list[CaptureRecord]: ...
    def scouting(self, scouting_id: str) -> ScoutingRecord | None: ...
    def latest_scouting(self, limit: int) -> list[ScoutingRecord]: ...
    def photo(self, record: CaptureRecord | ScoutingRecord) -> bytes | None: ...
    def events(self, kind: str, limit: int) -> list[EventRecord]: ...
    def history(self, table: Logged) -> Iterator[str]: ...
    def note(self, kind: str, value: str, message: str, day: date | None = None) -> None: ...

    def amend_capture(
        self, capture_id: str, change: Callable[[CaptureRecord], CaptureRecord]
    ) -> CaptureRecord: ...


class Setup(BaseModel):
    """What users have said of this station's season."""

    species: dict[str, str] = {}
    """The local species of each class."""
    totals: dict[str, Total] = {}
    thresholds: dict[str, float] = {}


class _Total(BaseModel):
    day: Day
    degree_days: float = Field(ge=0, le=20_000)


class SetupChange(BaseModel):
    """Each is kept as an event, wherever it was made. A null takes an entry out."""

    model_config = ConfigDict(extra="forbid")

    species: dict[Label, Label | None] = {}
    totals: dict[Label, _Total | None] = {}
    thresholds: dict[TypedLabel, Annotated[float, Field(ge=1, le=10**6)] | None] = {}


def setup_of(archive: Archive) -> Setup:
    parts: dict[str, dict[str, object]] = {name: {} for name in Setup.model_fields}
    for event in reversed(archive.events("season", MOST_CHANGES)):
        with suppress(ValidationError):  # A later version's.
            for name, changes in (
                SetupChange.model_validate_json(event.message or "").model_dump().items()
            ):
                parts[name] |= changes
    return Setup.model_validate(
        {n: {k: v for k, v in part.items() if v} for n, part in parts.items()}
    )


def species_of(archive: Archive) -> tuple[dict[str, Species], str | None]:
    """After a mistake in the user's file: the shipped ones, and the mistake."""
    try:
        return archive.species(), None
    except StationError as error:
        return load_species(), f"{error} The shipped species apply."


def visits_of(archive: Archive) -> list[EventRecord]:
    """The latest first."""
    visits = archive.events("visit", MOST_VISITS)
    dated = (visit.model_copy(update={"day": visit.day or visit.time.date()}) for visit in visits)
    return sorted(dated, key=lambda visit: visit.day or date.min, reverse=True)


def bare_nights(archive: Archive, first: date, last: date, tonight: date) -> list[Night]:
    """Quickly, without their weather."""
    catches, lamp_s = archive.catches(first, last), archive.lamp_s(first, last)
    return without_weather(catches, lamp_s, first, last, tonight)


def nights_of(archive: Archive, first: date | None = None, last: date | None = None) -> list[Night]:
    """From the first with a record to tonight, unless fewer are asked for."""
    tonight = night_of(archive.about().now)
    last = min(last or tonight, tonight)
    since = max(first or date.min, tonight - LONGEST_MEMORY)
    catches = archive.catches(since, last)
    first = since if first else min([tonight, *archive.lamp_s(since, last), *catches])
    return nights(catches, archive.hours(first, last), first, last, tonight)


def season_of(archive: Archive, now: datetime) -> Season:
    """As it stood at that time."""
    tonight, setup = night_of(now), setup_of(archive)
    first = min(date(now.year - 1, 12, 31), tonight - SHORTEST_SEASON)
    catches, hours = archive.catches(first, tonight), archive.hours(first, tonight)
    species, mistake = species_of(archive)
    this = season(catches, hours, species, setup.species, setup.totals, now)
    if mistake:
        this.advice.insert(0, Advice("set_up", "", mistake, SPECIES_FILE, unreviewed=False))
    return this


def years_of(archive: Archive, this: Season) -> list[tuple[Period, list[Trend]]]:
    """Every calendar year with a record, the earliest first."""
    first, last = this.tonight - LONGEST_MEMORY, this.nights[0].night - timedelta(days=1)
    catches, lamp_s = archive.catches(first, last), archive.lamp_s(first, last)
    first = min([this.nights[0].night, *catches, *lamp_s])
    every = without_weather(catches, lamp_s, first, last, this.tonight) + this.nights
    years = [list(own) for _, own in groupby(every, lambda night: night.night.year)]
    return [
        (by_year(own)[0], trends(own, this.tonight) if own is not years[-1] else [])
        for own in years
    ]
