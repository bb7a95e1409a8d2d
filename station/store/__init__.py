"""Photos and records, on disk before anything else happens to them."""

import sqlite3
from collections.abc import Callable, Iterable, Iterator
from contextlib import nullcontext, suppress
from datetime import date, datetime, timedelta
from pathlib import Path

from station.errors import StationError
from station.files import UNFINISHED
from station.insight.nights import Catch, catches_by_night, night_of
from station.records import (
    CaptureRecord,
    EventRecord,
    HourRecord,
    Record,
    ScoutingRecord,
    Telemetry,
)
from station.review import BATCH, as_batch

from .commands import CommandLog
from .database import Database, StoreError, recall_in
from .hours import HourLog
from .outbox import HISTORY, Outbox, Turn
from .photos import Photos
from .recovery import DAMAGE_KEY, mend
from .room import Room, make_room_to_open

__all__ = ["DATABASE_FILE", "Store", "StoreError", "take_over"]

DATABASE_FILE = "station.db"
# The stored record, which is the one that is sent, stays true for a server that has the photo.
AS_SHOWN = "iif(dropped, json_set(record, '$.has_photo', json('false')), record)"


class Store:
    """Safe to use from any thread."""

    def __init__(self, folder: Path, *, may_mend: bool = False) -> None:
        self._database = database = Database(folder / DATABASE_FILE, mend if may_mend else None)
        self.photos, self.room = Photos(folder, database), Room(folder, database)
        self.photo_path = self.photos.path
        self.remember, self.recall = database.remember, database.recall
        self.outbox = Outbox(database)
        self.commands = CommandLog(database, self.outbox)
        self.hours = HourLog(database, self.outbox)

    def close(self) -> None:
        self._database.close()

    @property
    def needs_tidying(self) -> bool:
        """After a start, and after damage."""
        return self._database.is_fresh

    def tidy(self) -> str | None:
        """Returns what there is to tell of damage, until `forget_damage`."""
        self.photos.tidy()
        with self._database.transaction() as db:
            damage = recall_in(db, DAMAGE_KEY)
            self._database.is_fresh = False
        return damage

    def forget_damage(self) -> None:
        self.remember(DAMAGE_KEY, None)

    def account_for_photos(self, event: Callable[[str], EventRecord]) -> None:
        """Marks those that have gone, and logs those of them that the fleet server lacks."""
        with self._database.transaction() as db:
            if loss := self.room.note_gone(db):
                self._log_in(db, "events", event(loss))

    # Captures. One waits until it is counted or proves uncountable, and is only then told of.

    def add_capture(self, capture: CaptureRecord, jpeg: bytes | None) -> None:
        query = "INSERT OR IGNORE INTO captures (id, state, record) VALUES (?, 'waiting', ?)"
        with nullcontext() if jpeg is None else self.photos.adding(capture, jpeg):
            self._database.rows(query, capture.id, capture.model_dump_json())

    def settle_capture(self, capture: CaptureRecord) -> None:
        with self._database.transaction() as db:
            self._rewrite_capture(db, capture)
            if capture.has_photo:
                self.outbox.post_photo(db, "captures", capture.id)

    def _rewrite_capture(self, db: sqlite3.Connection, capture: CaptureRecord) -> None:
        state, record = "not_counted" if capture.problem else "counted", capture.model_dump_json()
        query = "UPDATE captures SET state=?, record=?, night=?, batch=? WHERE id = ?"
        batch = BATCH.dump_json(as_batch(capture)).decode()
        db.execute(query, (state, record, str(night_of(capture.time)), batch, capture.id))
        self.outbox.post(db, "captures", record, Turn.NEWS)

    def _captures(self, condition: str, *values: object) -> list[CaptureRecord]:
        query = f"SELECT {AS_SHOWN} FROM captures WHERE {condition}"
        return self._database.parsed(CaptureRecord.model_validate_json, query, *values)

    def capture(self, capture_id: str) -> CaptureRecord | None:
        return next(iter(self._captures("id = ?", capture_id)), None)

    def captures(self, limit: int, before: str | None = None) -> list[CaptureRecord]:
        """Newest first, without those that still wait."""
        return self._captures(
            "state != 'waiting' AND number < coalesce((SELECT number FROM captures WHERE id = ?),"
            " 1 << 62) ORDER BY number DESC LIMIT ?",
            before,
            limit,
        )

    def newest_capture_id(self) -> str | None:
        query = "SELECT id FROM captures WHERE state != 'waiting' ORDER BY number DESC LIMIT 1"
        return next(iter(self._database.column(query)), None)

    def oldest_waiting(self) -> CaptureRecord | None:
        return next(iter(self._captures("state = 'waiting' ORDER BY number LIMIT 1")), None)

    def last_counted(self, limit: int) -> list[CaptureRecord]:
        """Newest first, without those of a belt in mid-batch."""
        condition = "state = 'counted' AND NOT json_extract(record, '$.mid_batch')"
        condition += " AND json_type(record, '$.detections') = 'array'"
        return self._captures(f"{condition} ORDER BY number DESC LIMIT ?", limit)

    def captures_of(self, night: date) -> list[CaptureRecord]:
        return self._captures("night = ? ORDER BY number", str(night))

    def amend_capture(
        self, capture_id: str, change: Callable[[CaptureRecord], CaptureRecord]
    ) -> CaptureRecord:
        query = "SELECT record, dropped FROM captures WHERE id = ? AND state != 'waiting'"
        with self._database.transaction() as db:
            if not (row := db.execute(query, (capture_id,)).fetchone()):
                raise StationError("There is no counted photo with that id.")
            self._rewrite_capture(db, amended := change(CaptureRecord.model_validate_json(row[0])))
        return amended.model_copy(update={"has_photo": False}) if row[1] else amended

    def catches(self, first: date, last: date) -> dict[date, Catch]:
        query = "SELECT batch FROM captures WHERE night BETWEEN ? AND ?"
        batches = self._database.parsed(BATCH.validate_json, query, str(first), str(last))
        return catches_by_night(batches)

    def add_past(self, captures: Iterable[CaptureRecord], hours: Iterable[HourRecord]) -> None:
        """Counted captures without photos, all at once."""
        query = "INSERT INTO captures (id, state, record) VALUES (?, 'waiting', '')"
        with self._database.transaction() as db:
            for capture in captures:
                db.execute(query, (capture.id,))
                self._rewrite_capture(db, capture)
            for hour in hours:
                self.hours.write(db, hour, is_over=False)

    # Scouting.

    def add_scouting(self, scouting: ScoutingRecord, photo: bytes) -> None:
        record = scouting.model_dump_json()
        with self.photos.adding(scouting, photo), self._database.transaction() as db:
            db.execute("INSERT INTO scouting (id, record) VALUES (?, ?)", (scouting.id, record))
            self.outbox.post(db, "scouting", record, Turn.NEWS)
            self.outbox.post_photo(db, "scouting", scouting.id)

    def _scoutings(self, condition: str, value: object) -> list[ScoutingRecord]:
        query = f"SELECT record FROM scouting {condition}"
        return self._database.parsed(ScoutingRecord.model_validate_json, query, value)

    def scouting(self, scouting_id: str) -> ScoutingRecord | None:
        return next(iter(self._scoutings("WHERE id = ?", scouting_id)), None)

    def latest_scouting(self, limit: int) -> list[ScoutingRecord]:
        return self._scoutings("ORDER BY number DESC LIMIT ?", limit)

    # History.

    def _log(self, table: str, record: Record) -> None:
        with self._database.transaction() as db:
            self._log_in(db, table, record)

    def _log_in(self, db: sqlite3.Connection, table: str, record: Record) -> None:
        row = db.execute(f"INSERT INTO {table} (record) VALUES (?)", (record.model_dump_json(),))
        self.outbox.post_row(db, table, row.lastrowid)

    def add_telemetry(self, telemetry: Telemetry) -> None:
        self._log("telemetry", telemetry)

    def add_event(self, event: EventRecord) -> None:
        self._log("events", event)

    def events(self, kind: str, limit: int) -> list[EventRecord]:
        """Newest first."""
        query = "SELECT record FROM events WHERE json_extract(record, '$.kind') = ?"
        query += " ORDER BY number DESC LIMIT ?"
        return self._database.parsed(EventRecord.model_validate_json, query, kind, limit)

    def last_record(self) -> Record | None:
        queries = (f"SELECT record FROM {table} ORDER BY number DESC LIMIT 1" for table in HISTORY)
        found = (r for q in queries for r in self._database.parsed(Record.model_validate_json, q))
        return max(found, key=lambda record: record.time, default=None)

    def history(self, table: str) -> Iterator[str]:
        """Every record, oldest first, a few at a time so that the trap never waits for long."""
        text = AS_SHOWN if table == "captures" else "record"
        query, last = f"SELECT number, {text} FROM {table} WHERE number > ? ORDER BY 1 LIMIT 200", 0
        while rows := self._database.rows(query, last):
            yield from (record for _, record in rows)
            last = rows[-1][0]

    def correct_times(self, boot_id: str, booted: datetime, tolerance: timedelta) -> int:
        """Dates that boot's records anew by their uptime, and sends again those that were wrong."""

        def stamped(number: int, text: str) -> tuple[int, str, Record]:
            return number, text, Record.model_validate_json(text)

        outdated = set()
        for table in ("captures", "scouting", "events", "telemetry"):
            query, last = f"SELECT number, record FROM {table} WHERE number < ?", 2**62
            while rows := self._database.parsed(
                stamped, f"{query} ORDER BY 1 DESC LIMIT 200", last
            ):
                with self._database.transaction() as db:
                    for number, text, record in rows:
                        true = booted + timedelta(seconds=record.uptime_s)
                        if record.boot_id == boot_id and abs(true - record.time) > tolerance:
                            outdated.add(text)
                            self._redate(db, table, number, true.replace(microsecond=0))
                last = rows[-1][0] if record.boot_id == boot_id else 0
        self.outbox.withdraw(outdated)
        self.hours.correct_times(boot_id, booted)
        return len(outdated)

    def _redate(self, db: sqlite3.Connection, table: str, number: int, time: datetime) -> None:
        query = f"UPDATE {table} SET record = json_set(record, '$.time', ?) WHERE number = ?"
        [(text,)] = db.execute(f"{query} RETURNING record", (time.isoformat(), number)).fetchall()
        if table != "captures":
            self.outbox.post_row(db, table, number)
        elif db.execute("SELECT night FROM captures WHERE number = ?", (number,)).fetchone()[0]:
            self._rewrite_capture(db, CaptureRecord.model_validate_json(text))


def take_over(folder: Path) -> Store:
    """For the process that holds the data folder, which alone may mend and tidy it."""
    with suppress(OSError):  # Whoever writes next reports the disk.
        for path in [*folder.glob(f"*{UNFINISHED}"), *folder.glob(f"*/*{UNFINISHED}")]:
            path.unlink()
        make_room_to_open(folder / DATABASE_FILE)
    return Store(folder, may_mend=True)
