"""One station's records in the fleet's database, as an `Archive`."""

import time
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from datetime import date, timedelta
from typing import Any

from sqlalchemy import ColumnElement, Select, Table, func, select, tuple_, update

from station.archive import About, Logged
from station.errors import StationError
from station.insight.hours import Hour
from station.insight.nights import Catch, Night, night_of, without_weather
from station.insight.species import Species, load_species
from station.records import CaptureRecord, EventRecord, HourRecord, ScoutingRecord

from . import tables
from .catches import CATCH, save_captures
from .database import Database, upsert
from .fleet import Fleet
from .intake import event_row
from .overview import Station
from .storage import photo_key

PAGE = 2000


def _catches(
    database: Database, names: Collection[str], first: date, last: date
) -> dict[str, dict[date, Catch]]:
    table, found = tables.catches, defaultdict[str, dict[date, Catch]](dict)
    query = select(table).where(table.c.station.in_(names), table.c.night.between(first, last))
    for station, night, catch in database.rows(query):
        found[station][night] = CATCH.validate_json(catch)
    return found


def _lamp_s(
    database: Database, names: Collection[str], first: date, last: date
) -> dict[str, dict[date, float]]:
    hours, found = tables.hours.c, defaultdict[str, dict[date, float]](dict)
    query = select(hours.station, hours.night, func.sum(hours.lamp_s))
    query = query.where(hours.station.in_(names), hours.night.between(first, last))
    for station, night, seconds in database.rows(query.group_by(hours.station, hours.night)):
        found[station][night] = seconds
    return found


def nights_across(
    database: Database, stations: Collection[Station], first: date, last: date
) -> dict[str, list[Night]]:
    """Without their weather. The nights since a station was last heard of are `waiting`."""
    names = [station.id for station in stations]
    catches, lamp_s = _catches(database, names, first, last), _lamp_s(database, names, first, last)
    return {
        one.id: without_weather(
            catches[one.id], lamp_s[one.id], first, last, night_of(one.local_time)
        )
        for one in stations
    }


class FleetArchive:
    def __init__(self, fleet: Fleet, station: Station) -> None:
        self._fleet, self._database, self.station = fleet, fleet.database, station
        self._id = station.id

    def about(self) -> About:
        status = self.station.status
        health = status and status.health
        position = (health.latitude, health.longitude) if health else (None, None)
        return About(
            self._id, bool(status and status.simulated), self.station.local_time, *position
        )

    def species(self) -> dict[str, Species]:
        return load_species(self._fleet.options.folder)

    def _records(self, table: Table, *conditions: ColumnElement[bool]) -> Select[Any]:
        return select(table.c.record).where(table.c.station == self._id, *conditions)

    def _newest(self, table: Table, limit: int, *conditions: ColumnElement[bool]) -> list[str]:
        order = table.c.time_s.desc(), table.primary_key.columns[1].desc()
        query = self._records(table, *conditions).order_by(*order).limit(limit)
        return [row.record for row in self._database.rows(query)]

    def catches(self, first: date, last: date) -> dict[date, Catch]:
        return _catches(self._database, [self._id], first, last)[self._id]

    def lamp_s(self, first: date, last: date) -> dict[date, float]:
        return _lamp_s(self._database, [self._id], first, last)[self._id]

    def hours(self, first: date, last: date) -> list[Hour]:
        query = self._records(tables.hours, tables.hours.c.night.between(first, last))
        return [
            HourRecord.model_validate_json(row.record).hour for row in self._database.rows(query)
        ]

    def _captures(self, limit: int, *conditions: ColumnElement[bool]) -> list[CaptureRecord]:
        records = self._newest(tables.captures, limit, *conditions)
        return list(map(CaptureRecord.model_validate_json, records))

    def capture(self, capture_id: str) -> CaptureRecord | None:
        found = capture_id.isprintable() and self._captures(1, tables.captures.c.id == capture_id)
        return found[0] if found else None

    def captures(self, limit: int, before: str | None = None) -> list[CaptureRecord]:
        if before and (mark := self.capture(before)):
            place = tuple_(tables.captures.c.time_s, tables.captures.c.id)
            return self._captures(limit, place < (mark.time.timestamp(), mark.id))
        return self._captures(limit)

    def captures_of(self, night: date) -> list[CaptureRecord]:
        return self._captures(PAGE, tables.captures.c.night == night)[::-1]

    def amend_capture(
        self, capture_id: str, change: Callable[[CaptureRecord], CaptureRecord]
    ) -> CaptureRecord:
        query = self._records(tables.captures, tables.captures.c.id == capture_id)
        with self._database.writing() as db:
            own = tables.stations.c.id == self._id
            db.execute(update(tables.stations).where(own).values(has_news=True))  # Locks it.
            if not (record := db.scalar(query)):
                raise StationError("There is no capture with that id.")
            save_captures(db, [amended := change(CaptureRecord.model_validate_json(record))])
        return amended

    def scouting(self, scouting_id: str) -> ScoutingRecord | None:
        condition = tables.scouting.c.id == scouting_id
        found = scouting_id.isprintable() and self._newest(tables.scouting, 1, condition)
        return ScoutingRecord.model_validate_json(found[0]) if found else None

    def latest_scouting(self, limit: int) -> list[ScoutingRecord]:
        return list(map(ScoutingRecord.model_validate_json, self._newest(tables.scouting, limit)))

    def photo_sizes(self, table: Table, ids: Collection[str]) -> dict[str, str | None]:
        """For each, the best that has come: `full`, `preview` or None."""
        own = (table.c.station == self._id) & table.c.id.in_(ids)
        return {
            r.id: r.photo for r in self._database.rows(select(table.c.id, table.c.photo).where(own))
        }

    def photo(self, record: CaptureRecord | ScoutingRecord) -> bytes | None:
        table = tables.captures if isinstance(record, CaptureRecord) else tables.scouting
        if size := self.photo_sizes(table, [record.id]).get(record.id):
            key = photo_key(self.station.enrolment, table.name, record.id, size)
            return self._fleet.storage.get(key)
        return None

    def events(self, kind: str, limit: int) -> list[EventRecord]:
        records = self._newest(tables.events, limit, tables.events.c.kind == kind)
        return list(map(EventRecord.model_validate_json, records))

    def latest(self, table: Logged, limit: int) -> list[str]:
        return self._newest(tables.metadata.tables[table], limit)

    def history(self, table: Logged) -> Iterator[str]:
        """Oldest first, in pieces, so that a slow download holds no connection."""
        rows = tables.metadata.tables[table]
        times = select(rows.c.time_s).where(rows.c.station == self._id).order_by(rows.c.time_s)
        starts = sorted({row.time_s for row in self._database.rows(times)[::PAGE]})
        for start, end in zip(starts, [*starts[1:], float("inf")], strict=False):
            query = self._records(rows, rows.c.time_s >= start, rows.c.time_s < end)
            yield from (row.record for row in self._database.rows(query.order_by(rows.c.time_s)))

    def note(self, kind: str, value: str, message: str, day: date | None = None) -> None:
        about = self.about()
        after = [event.time + timedelta(milliseconds=1) for event in self.events(kind, 1)]
        event = EventRecord.model_validate(
            {"station": self._id, "simulated": about.simulated, "time": max([about.now, *after])}
            | {"boot_id": "cloud", "uptime_s": time.time()}
            | {"kind": kind, "value": value, "message": message, "day": day}
        )
        with self._database.writing() as db:
            upsert(db, tables.events, [event_row(event)])
            own = tables.stations.c.id == self._id
            db.execute(update(tables.stations).where(own).values(has_news=True))
