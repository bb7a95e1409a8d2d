"""CSV files that a spreadsheet opens as they are."""

import csv
import io
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, fields
from functools import lru_cache
from zipfile import ZipFile

from pydantic_core import to_jsonable_python

from station.core.machine import Sensors
from station.insight.nights import Counts, Night, Weather
from station.insight.species import spoken
from station.records import CaptureRecord, EventRecord, Record, ScoutingRecord, Telemetry
from station.words import translated

from .sheet import Row, cells, sheet

# Excel reads UTF-8 only after a byte order mark.
ENCODING = "utf-8-sig"
COLUMNS = {
    "captures": "time id model species count new problem warning lamp_s reviewed species_zh",
    "scouting": "time id model species count note species_zh",
    "telemetry": " ".join(["time mode phase rain_sleep", *(f.name for f in fields(Sensors))]),
    "events": "time kind value message day",
    "nights": " ".join(
        [
            "night state lamp_hours counted_hours species species_zh count unreviewed per_hour",
            *(field.name for field in fields(Weather)),
        ]
    ),
}


@dataclass(frozen=True)
class StationNights:
    station: str
    simulated: bool
    nights: Iterable[Night]


@lru_cache
def _in_chinese(label: str) -> str:
    chinese = translated(spoken(label), "zh")
    return label if chinese == spoken(label) else chinese


def _by_species(counts: Counts | None) -> Iterator[tuple[str, Row]]:
    """Nothing caught is one row with 0, and nothing counted is one with no number."""
    if not counts:
        yield "", {"count": None if counts is None else 0}
    for label, count in (counts or {}).items():
        yield label, {"species": label, "species_zh": _in_chinese(label), "count": count}


def _plain(record: Record) -> dict[str, object]:
    return vars(record) | {"time": to_jsonable_python(record.time)}


def _capture_rows(capture: CaptureRecord) -> Iterator[Row]:
    review, new = capture.review, capture.new_counts
    reviewed = "no" if not review else "whole" if review.is_whole else "partly"
    photo = _plain(capture) | {"reviewed": reviewed}
    for label, row in _by_species(capture.counts):
        yield {**photo, **row, "new": None if new is None else new.get(label, 0)}


def _night_rows(station: StationNights) -> Iterator[Row]:
    for night in station.nights:
        whole = {**vars(station), **vars(night), **vars(night.weather)}
        for label, row in _by_species(night.counts):
            unreviewed = None if night.counts is None else night.unreviewed.get(label, 0)
            rate = night.per_hour(label)
            yield {**whole, **row, "unreviewed": unreviewed, "per_hour": rate and round(rate, 3)}


def _columns(name: str) -> list[str]:
    return ["station", "simulated", *COLUMNS[name].split()]


def nights_csv(stations: Iterable[StationNights]) -> Iterator[bytes]:
    """The one table by itself, a station at a time."""
    columns = _columns("nights")
    yield f"{','.join(columns)}\r\n".encode(ENCODING)
    for station in stations:
        text = io.StringIO()
        csv.writer(text).writerows(cells(row, columns) for row in _night_rows(station))
        yield text.getvalue().encode()


def write_tables(
    archive: ZipFile,
    *,
    nights: Iterable[StationNights] = (),
    captures: Iterable[CaptureRecord] = (),
    scouting: Iterable[ScoutingRecord] = (),
    telemetry: Iterable[Telemetry] = (),
    events: Iterable[EventRecord] = (),
) -> None:
    tables: dict[str, Iterable[Row]] = {
        "nights": (row for station in nights for row in _night_rows(station)),
        "captures": (row for capture in captures for row in _capture_rows(capture)),
        "scouting": (
            {**_plain(photo), **row} for photo in scouting for _, row in _by_species(photo.counts)
        ),
        "telemetry": (_plain(sample) | vars(sample.sensors) for sample in telemetry),
        "events": map(_plain, events),
    }
    for name, rows in tables.items():
        with sheet(archive, name, _columns(name), ENCODING) as add:
            for row in rows:
                add(row)
