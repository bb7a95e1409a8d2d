"""The weather and the lamp, hour by hour."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from datetime import datetime, timedelta, timezone
from typing import Any

from station.core.machine import Sensors

HOUR_S = 3600
SUMS = ("observed_s", "lamp_s", "wet_s", "rain_mm", "air_s", "humidity_s")
JOINS: dict[str, Callable[[list[float]], float]] = {"air_min_c": min, "air_max_c": max}
JOINS |= dict.fromkeys(SUMS, sum)
MEANS = {"air_c": "air_s", "humidity_pct": "humidity_s"}


@dataclass(frozen=True)
class Hour:
    """A reading is None where its sensor gave none in the whole hour."""

    start: datetime
    """Local, with its offset, so that the hour which daylight saving repeats is two hours."""
    observed_s: float = 0
    lamp_s: float = 0
    air_c: float | None = None
    air_min_c: float | None = None
    air_max_c: float | None = None
    humidity_pct: float | None = None
    wet_s: float | None = None
    rain_mm: float | None = None
    # What the next sample needs: the weights of the two means, and the gauge's last total.
    air_s: float = 0
    humidity_s: float = 0
    gauge_mm: float | None = None


def _mean(
    so_far: float | None, so_far_s: float, reading: float | None, elapsed_s: float
) -> tuple[float | None, float]:
    if reading is None:
        return so_far, so_far_s
    if so_far is None or not so_far_s:
        return reading, elapsed_s
    return so_far + (reading - so_far) * elapsed_s / (so_far_s + elapsed_s), so_far_s + elapsed_s


def known(readings: Iterable[float | None]) -> list[float]:
    return [reading for reading in readings if reading is not None]


def _fallen_mm(gauge_mm: float, before_mm: float | None) -> float:
    if before_mm is None:
        return 0
    # The gauge starts again from nothing when the MCU resets.
    return gauge_mm - before_mm if gauge_mm >= before_mm else gauge_mm


def with_sample(
    hour: Hour | None, local: datetime, sensors: Sensors, lamp_on: bool, elapsed_s: float
) -> Hour:
    """The hour of `local`, with this sample in it. `hour` is what the last call returned."""
    offset = timezone(local.utcoffset() or timedelta())
    start = local.replace(minute=0, second=0, microsecond=0, tzinfo=offset)
    if hour is None:
        hour = Hour(start)
    elif (hour.start, hour.start.utcoffset()) != (start, start.utcoffset()):
        # Rain that fell while nobody watched belongs to no known hour.
        watched = abs(start - hour.start) <= timedelta(hours=1)
        hour = Hour(start, gauge_mm=hour.gauge_mm if watched else None)

    elapsed_s = min(max(elapsed_s, 0), HOUR_S)
    air_c, air_s = _mean(hour.air_c, hour.air_s, sensors.air_c, elapsed_s)
    humidity, humidity_s = _mean(
        hour.humidity_pct, hour.humidity_s, sensors.humidity_pct, elapsed_s
    )
    wet_s, rain_mm, gauge_mm = hour.wet_s, hour.rain_mm, hour.gauge_mm
    if sensors.rain is not None:
        wet_s = (wet_s or 0) + elapsed_s * sensors.rain
    if sensors.rain_mm is not None:
        rain_mm, gauge_mm = (rain_mm or 0) + _fallen_mm(sensors.rain_mm, gauge_mm), sensors.rain_mm
    return Hour(
        start=start,
        observed_s=hour.observed_s + elapsed_s,
        lamp_s=hour.lamp_s + elapsed_s * lamp_on,
        air_c=air_c,
        air_min_c=min(known([hour.air_min_c, sensors.air_c]), default=None),
        air_max_c=max(known([hour.air_max_c, sensors.air_c]), default=None),
        humidity_pct=humidity,
        wet_s=wet_s,
        rain_mm=rain_mm,
        air_s=air_s,
        humidity_s=humidity_s,
        gauge_mm=gauge_mm,
    )


def joined(earlier: Hour, later: Hour) -> Hour:
    """Two parts of one hour."""
    parts, figures = (vars(earlier), vars(later)), dict[str, Any]()
    for name, join in JOINS.items():
        if values := known(part[name] for part in parts):
            figures[name] = join(values)
    for name, weight in MEANS.items():
        if figures[weight]:
            figures[name] = (
                sum((part[name] or 0) * part[weight] for part in parts) / figures[weight]
            )
    return rounded(replace(later, **figures))


def rounded(hour: Hour) -> Hour:
    figures: dict[str, Any] = {k: round(v, 2) for k, v in vars(hour).items() if type(v) is float}
    return replace(hour, **figures)
