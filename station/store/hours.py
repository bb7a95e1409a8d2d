"""The weather and the lamp, a row for each hour."""

import sqlite3
from contextlib import suppress
from dataclasses import replace
from datetime import date, datetime, timedelta

from station.insight.hours import Hour, joined
from station.insight.nights import night_of
from station.records import HourRecord

from .database import Database
from .outbox import Outbox, Turn

HALF_HOUR = timedelta(minutes=30)


def _place(record: HourRecord) -> tuple[str, str]:
    return str(night_of(record.time)), record.time.isoformat()


class HourLog:
    def __init__(self, database: Database, outbox: Outbox) -> None:
        self._database, self._outbox = database, outbox

    def write(self, db: sqlite3.Connection, record: HourRecord, *, is_over: bool) -> None:
        text = record.model_dump_json()
        row = *_place(record), record.hour.lamp_s, text
        db.execute("REPLACE INTO hours VALUES (NULL, ?, ?, ?, ?)", row)
        if is_over:
            self._outbox.post(db, "hours", text, Turn.ROUTINE)

    def keep(self, record: HourRecord, *, is_over: bool) -> None:
        """Adds to what is known of that hour, which a wrong clock may come to more than once."""
        with self._database.transaction() as db:
            self._add(db, record, is_over=is_over)

    def _add(self, db: sqlite3.Connection, part: HourRecord, *, is_over: bool) -> None:
        row = db.execute("SELECT record FROM hours WHERE night = ? AND start = ?", _place(part))
        earlier = Hour(part.time)
        for (text,) in row.fetchall():
            with suppress(ValueError):  # Whoever reads the hours has a damaged one mended.
                earlier = HourRecord.model_validate_json(text).hour
        if (hour := joined(earlier, part.hour)).observed_s:  # An empty one would take it back.
            self.write(db, part.model_copy(update={"hour": hour}), is_over=is_over)

    def _records(self, condition: str, *values: object) -> list[HourRecord]:
        query = f"SELECT record FROM hours {condition}"
        return self._database.parsed(HourRecord.model_validate_json, query, *values)

    def of_nights(self, first: date, last: date) -> list[Hour]:
        records = self._records("WHERE night BETWEEN ? AND ?", str(first), str(last))
        return [record.hour for record in records]

    def last(self) -> HourRecord | None:
        return next(iter(self._records("ORDER BY number DESC LIMIT 1")), None)

    def lamp_s(self, first: date, last: date) -> dict[date, float]:
        query = "SELECT night, sum(lamp_s) FROM hours WHERE night BETWEEN ? AND ? GROUP BY night"
        rows = self._database.rows(query, str(first), str(last))
        return {date.fromisoformat(night): seconds for night, seconds in rows}

    def correct_times(self, boot_id: str, booted: datetime) -> None:
        """Moves each of that boot's hours to the hour that holds its middle."""
        moves = []
        for record in self._records("WHERE json_extract(record, '$.boot_id') = ?", boot_id):
            last_sample = booted + timedelta(seconds=record.uptime_s)
            if abs(last_sample - (record.time + HALF_HOUR)) > 2 * HALF_HOUR:
                middle = last_sample - timedelta(seconds=record.hour.observed_s / 2)
                moves.append((record, middle.replace(minute=0, second=0, microsecond=0)))
        with self._database.transaction() as db:
            for record, _ in moves:
                db.execute("DELETE FROM hours WHERE night = ? AND start = ?", _place(record))
                # An hour with nothing observed takes back the one that was sent.
                empty = record.model_copy(update={"hour": Hour(record.time)})
                self._outbox.post(db, "hours", empty.model_dump_json(), Turn.ROUTINE)
            for record, start in moves:
                moved = {"time": start, "hour": replace(record.hour, start=start)}
                self._add(db, record.model_copy(update=moved), is_over=True)
