"""Nights, which run from local noon to noon and bear the date of their evening."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from datetime import date, datetime, timedelta
from statistics import fmean
from typing import Literal

from .hours import HOUR_S, Hour, known

Counts = dict[str, int]
State = Literal["caught", "none_caught", "partly_counted", "camera_down", "did_not_run", "waiting"]

NOON = timedelta(hours=12)
# The share of its lamp-hours that a night must have counted, to count as whole.
WHOLE = 0.9
# A lamp that someone tried for a moment is no night's trapping.
SHORTEST_RUN_HOURS = 0.1
# Fewer counted hours say too little about a night.
TELLING_HOURS = 1


def night_of(local: datetime) -> date:
    return (local - NOON).date()


def dates(first: date, last: date) -> list[date]:
    return [first + timedelta(days=n) for n in range((last - first).days + 1)]


def total_of(counts: Counts, label: str | None) -> int:
    """Without a label, of all species."""
    return counts.get(label, 0) if label else sum(counts.values())


def added(counts: Iterable[Counts | None]) -> Counts:
    total: Counter[str] = Counter()
    for some in counts:
        total.update(some)
    return dict((+total).most_common())


@dataclass(frozen=True)
class Batch:
    """One photo's part in its night. `counts` are its new insects, or None if not counted."""

    time: datetime
    lamp_s: float
    counts: Counts | None
    unreviewed: Counts
    warned: bool = False


@dataclass(frozen=True)
class Catch:
    counts: Counts | None = None
    counted_s: float = 0
    # Both are parts of `counts`.
    unreviewed: Counts = field(default_factory=dict)
    in_warned: Counts = field(default_factory=dict)
    photos: int = 0
    warned: int = 0
    not_counted: int = 0


def catch_of(batches: Iterable[Batch]) -> Catch:
    """From all the photos of one night."""
    photos = list(batches)
    counted = [batch for batch in photos if batch.counts is not None]
    return Catch(
        counts=added(batch.counts for batch in counted) if counted else None,
        counted_s=sum(batch.lamp_s for batch in counted if not batch.warned),
        unreviewed=added(batch.unreviewed for batch in counted),
        in_warned=added(batch.counts for batch in counted if batch.warned),
        photos=len(photos),
        warned=sum(batch.warned for batch in counted),
        not_counted=len(photos) - len(counted),
    )


def catches_by_night(batches: Iterable[Batch]) -> dict[date, Catch]:
    by_night = defaultdict(list)
    for batch in batches:
        by_night[night_of(batch.time)].append(batch)
    return {night: catch_of(photos) for night, photos in by_night.items()}


@dataclass(frozen=True)
class Weather:
    """From noon to noon, over the hours that were observed."""

    observed_hours: float
    air_c: float | None
    air_min_c: float | None
    air_max_c: float | None
    humidity_pct: float | None
    wet_hours: float | None
    rain_mm: float | None


@dataclass(frozen=True)
class Night:
    night: date
    state: State
    lamp_hours: float
    counted_hours: float
    counts: Counts | None
    """None where nothing is known, which is never the same as nothing caught."""
    unreviewed: Counts
    in_warned: Counts
    weather: Weather

    @property
    def is_telling(self) -> bool:
        return self.counted_hours >= TELLING_HOURS

    def in_counted_hours(self, label: str) -> int:
        return (self.counts or {}).get(label, 0) - self.in_warned.get(label, 0)

    def per_hour(self, label: str) -> float | None:
        return self.in_counted_hours(label) / self.counted_hours if self.is_telling else None


def _weather(hours: list[Hour]) -> Weather:
    air, humidity = known(h.air_c for h in hours), known(h.humidity_pct for h in hours)
    wet, rain = known(h.wet_s for h in hours), known(h.rain_mm for h in hours)
    return Weather(
        observed_hours=round(sum(hour.observed_s for hour in hours) / HOUR_S, 2),
        air_c=round(fmean(air), 1) if air else None,
        air_min_c=min(known(hour.air_min_c for hour in hours), default=None),
        air_max_c=max(known(hour.air_max_c for hour in hours), default=None),
        humidity_pct=round(fmean(humidity), 1) if humidity else None,
        wet_hours=round(sum(wet) / HOUR_S, 2) if wet else None,
        rain_mm=round(sum(rain), 1) if rain else None,
    )


def _state(catch: Catch, lamp_s: float, is_tonight: bool) -> State:
    ran = lamp_s >= SHORTEST_RUN_HOURS * HOUR_S
    if not (catch.counts or (ran and (catch.counted_s or catch.warned))):
        if is_tonight and not (ran and catch.not_counted):
            return "waiting"
        return "camera_down" if ran else "did_not_run"
    # Tonight's last batch is still in the chambers, and is not lost.
    short = catch.not_counted if is_tonight else catch.counted_s < WHOLE * lamp_s
    if short or catch.warned:
        return "partly_counted"
    return "caught" if catch.counts else "none_caught"


def without_weather(
    catches: Mapping[date, Catch], lit_s: Mapping[date, float], first: date, last: date, now: date
) -> list[Night]:
    """Every night from `first` to `last`, whether or not the station ran. `now` is tonight."""
    nothing, unobserved = Catch(), _weather([])

    def night(day: date) -> Night:
        catch = catches.get(day, nothing)
        lamp_s = max(catch.counted_s, lit_s.get(day, 0))
        state = _state(catch, lamp_s, day >= now)
        return Night(
            night=day,
            state=state,
            lamp_hours=round(lamp_s / HOUR_S, 3),
            counted_hours=round(catch.counted_s / HOUR_S, 3),
            counts=None if state in ("camera_down", "did_not_run", "waiting") else catch.counts,
            unreviewed=catch.unreviewed,
            in_warned=catch.in_warned,
            weather=unobserved,
        )

    return [night(day) for day in dates(first, last)]


def nights(
    catches: Mapping[date, Catch], hours: Iterable[Hour], first: date, last: date, tonight: date
) -> list[Night]:
    by_night = defaultdict(list)
    for hour in hours:
        by_night[night_of(hour.start)].append(hour)
    lit_s = {day: sum(hour.lamp_s for hour in own) for day, own in by_night.items()}
    return [
        replace(night, weather=_weather(own)) if (own := by_night.get(night.night)) else night
        for night in without_weather(catches, lit_s, first, last, tonight)
    ]
