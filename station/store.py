"""Photos, captures, commands and the outbox, on disk before anything else happens to them."""

import json
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Literal

from station.core.commands import Answer
from station.errors import StationError
from station.files import UNFINISHED, write_atomically
from station.insight.nights import night_of
from station.records import CaptureRecord, EventRecord, ScoutingRecord, Telemetry

# PRAGMA user_version counts the scripts that have run. A released one never changes.
MIGRATIONS = [
    """
    CREATE TABLE captures (
        number INTEGER PRIMARY KEY,
        id TEXT NOT NULL UNIQUE,
        state TEXT NOT NULL CHECK (state IN ('waiting', 'counted', 'not_counted')),
        record TEXT NOT NULL
    );
    CREATE INDEX captures_by_state ON captures (state, number);
    CREATE TABLE commands (
        id TEXT PRIMARY KEY, time TEXT NOT NULL, source TEXT NOT NULL, command TEXT NOT NULL,
        status TEXT NOT NULL, answer TEXT NOT NULL
    );
    CREATE TABLE telemetry (number INTEGER PRIMARY KEY, record TEXT NOT NULL);
    CREATE TABLE events (number INTEGER PRIMARY KEY, record TEXT NOT NULL);
    CREATE TABLE outbox (
        number INTEGER PRIMARY KEY AUTOINCREMENT, topic TEXT NOT NULL, payload TEXT NOT NULL,
        turn INTEGER NOT NULL
    );
    CREATE INDEX outbox_in_turn ON outbox (turn, number);
    CREATE TABLE memory (key TEXT PRIMARY KEY, value TEXT);
    """,
    """
    ALTER TABLE captures ADD COLUMN night TEXT;
    ALTER TABLE captures ADD COLUMN new_counts TEXT;
    UPDATE captures SET
        night = date(substr(json_extract(record, '$.time'), 1, 19), '-12 hours'),
        new_counts = json_extract(record, '$.new_counts')
        WHERE state != 'waiting';
    CREATE INDEX captures_by_night ON captures (night, new_counts);
    CREATE TABLE scouting (
        number INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, record TEXT NOT NULL
    );
    """,
]
# After an outage, a backlog of telemetry goes last, and what the broker refused after that.
FIRST, TELEMETRY, REFUSED = range(3)


class StoreError(StationError):
    """The disk is full or failing."""


@dataclass(frozen=True)
class Letter:
    number: int
    topic: str
    payload: str
    refused: bool


class Store:
    """Safe to use from any thread. With `reporting` off, nothing enters the outbox."""

    def __init__(self, folder: Path, *, reporting: bool) -> None:
        self.outbox_filled = threading.Event()
        self._reporting = reporting
        self._lock = threading.Lock()
        self._photos, self._path = folder / "photos", folder / "station.db"
        self._photos.mkdir(exist_ok=True)
        for stray in self._photos.glob(f"*{UNFINISHED}"):
            stray.unlink()
        with self._naming_failures():
            self._db = sqlite3.connect(self._path, check_same_thread=False)
            self._migrate()

    def _migrate(self) -> None:
        (version,) = self._db.execute("PRAGMA user_version").fetchone()
        if version > len(MIGRATIONS):
            raise StationError(f"{self._path} was written by a newer version. Update the station.")
        self._db.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;")
        for done, script in enumerate(MIGRATIONS[version:], start=version + 1):
            self._db.executescript(f"BEGIN; {script} PRAGMA user_version = {done}; COMMIT;")

    def close(self) -> None:
        with self._lock:
            self._db.close()

    @contextmanager
    def _naming_failures(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError) as error:
            raise StoreError(f"The store in {self._path.parent} fails: {error}.") from None

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        with self._lock, self._naming_failures(), self._db:
            yield self._db

    def _column(self, query: str, *values: object) -> list[str]:
        with self._transaction() as db:
            return [value for (value,) in db.execute(query, values)]

    def _post(self, topic: str, payload: str, turn: int = FIRST) -> None:
        if self._reporting:
            query = "INSERT INTO outbox (topic, payload, turn) VALUES (?, ?, ?)"
            self._db.execute(query, (topic, payload, turn))
            self.outbox_filled.set()

    # Captures. One waits until it is counted or proves uncountable, and is only then told of.

    def photo_path(self, capture: CaptureRecord) -> Path:
        return self._photos / f"{capture.id}.jpg"

    def add_capture(self, capture: CaptureRecord, jpeg: bytes | None) -> None:
        if jpeg is not None:
            with self._naming_failures():
                write_atomically(self.photo_path(capture), jpeg)
        with self._transaction() as db:
            query = "INSERT INTO captures (id, state, record) VALUES (?, 'waiting', ?)"
            db.execute(query, (capture.id, capture.model_dump_json()))

    def settle_capture(self, capture: CaptureRecord) -> None:
        state, record = "not_counted" if capture.problem else "counted", capture.model_dump_json()
        with self._transaction() as db:
            query = "UPDATE captures SET state=?, record=?, night=?, new_counts=? WHERE id = ?"
            new = None if capture.new_counts is None else json.dumps(capture.new_counts)
            db.execute(query, (state, record, str(night_of(capture.time)), new, capture.id))
            self._post("captures", record)

    def _captures(self, condition: str, *values: object) -> list[CaptureRecord]:
        records = self._column(f"SELECT record FROM captures WHERE {condition}", *values)
        return [CaptureRecord.model_validate_json(record) for record in records]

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
        return next(iter(self._column(query)), None)

    def oldest_waiting(self) -> CaptureRecord | None:
        return next(iter(self._captures("state = 'waiting' ORDER BY number LIMIT 1")), None)

    def last_counted(self) -> CaptureRecord | None:
        condition = "state = 'counted' AND NOT json_extract(record, '$.mid_batch')"
        return next(iter(self._captures(f"{condition} ORDER BY number DESC LIMIT 1")), None)

    def new_counts(self, first: date, last: date) -> list[tuple[date, dict[str, int]]]:
        """Of each counted photo of those nights, with its night."""
        query = "SELECT night, new_counts FROM captures WHERE night BETWEEN ? AND ?"
        with self._transaction() as db:
            rows = db.execute(query, (str(first), str(last))).fetchall()
        return [(date.fromisoformat(night), json.loads(new)) for night, new in rows if new]

    # Scouting photos, each as the phone sent it.

    def scouting_path(self, scouting_id: str) -> Path:
        return self._photos / f"scouting-{scouting_id}"

    def add_scouting(self, scouting: ScoutingRecord, photo: bytes) -> None:
        record = scouting.model_dump_json()
        with self._naming_failures():
            write_atomically(self.scouting_path(scouting.id), photo)
        with self._transaction() as db:
            db.execute("INSERT INTO scouting (id, record) VALUES (?, ?)", (scouting.id, record))
            self._post("scouting", record)

    def scouting(self, scouting_id: str) -> ScoutingRecord | None:
        found = self._column("SELECT record FROM scouting WHERE id = ?", scouting_id)
        return ScoutingRecord.model_validate_json(found[0]) if found else None

    def latest_scouting(self, limit: int) -> list[ScoutingRecord]:
        records = self._column("SELECT record FROM scouting ORDER BY number DESC LIMIT ?", limit)
        return [ScoutingRecord.model_validate_json(record) for record in records]

    # Commands, kept so that a repeated id is known after a restart too.

    def add_command(self, answer: Answer, time: str, source: str, command: str) -> None:
        with self._transaction() as db:
            row = (answer.id, time, source, command, answer.status, answer.model_dump_json())
            db.execute("INSERT OR IGNORE INTO commands VALUES (?, ?, ?, ?, ?, ?)", row)
            self._post("cmd/result", answer.as_json())

    def end_command(self, answer: Answer) -> None:
        """Only the first ending counts."""
        with self._transaction() as db:
            query = (
                "UPDATE commands SET status = ?, answer = ? WHERE id = ? AND status = 'accepted'"
            )
            if db.execute(query, (answer.status, answer.model_dump_json(), answer.id)).rowcount:
                self._post("cmd/result", answer.as_json())

    def answer(self, command_id: str) -> Answer | None:
        found = self._column("SELECT answer FROM commands WHERE id = ?", command_id)
        return Answer.model_validate_json(found[0]) if found else None

    def open_commands(self) -> list[str]:
        return self._column("SELECT id FROM commands WHERE status = 'accepted'")

    # History.

    def add_telemetry(self, telemetry: Telemetry) -> None:
        with self._transaction() as db:
            db.execute("INSERT INTO telemetry (record) VALUES (?)", (telemetry.model_dump_json(),))
            self._post("telemetry", telemetry.model_dump_json(), TELEMETRY)

    def add_event(self, event: EventRecord) -> None:
        with self._transaction() as db:
            db.execute("INSERT INTO events (record) VALUES (?)", (event.model_dump_json(),))
            self._post("events", event.model_dump_json())

    def history(
        self, table: Literal["captures", "scouting", "telemetry", "events"]
    ) -> Iterator[str]:
        """Every record, oldest first, a few at a time so that the trap never waits for long."""
        query, last = f"SELECT number, record FROM {table} WHERE number > ? ORDER BY 1 LIMIT 200", 0
        while True:
            with self._transaction() as db:
                rows = db.execute(query, (last,)).fetchall()
            if not rows:
                return
            yield from (record for _, record in rows)
            last = rows[-1][0]

    def remember(self, key: str, value: str | None) -> None:
        with self._transaction() as db:
            db.execute("REPLACE INTO memory VALUES (?, ?)", (key, value))

    def recall(self, key: str) -> str | None:
        return next(iter(self._column("SELECT value FROM memory WHERE key = ?", key)), None)

    # The outbox.

    def backlog(self) -> int:
        return int(self._column("SELECT count(*) FROM outbox")[0])

    def next_letter(self) -> Letter | None:
        with self._transaction() as db:
            query = "SELECT number, topic, payload, turn FROM outbox ORDER BY turn, number LIMIT 1"
            row = db.execute(query).fetchone()
        return Letter(row[0], row[1], row[2], row[3] >= REFUSED) if row else None

    def confirm_letter(self, letter: Letter) -> None:
        with self._transaction() as db:
            db.execute("DELETE FROM outbox WHERE number = ?", (letter.number,))

    def postpone_letter(self, letter: Letter) -> None:
        with self._transaction() as db:
            query = "UPDATE outbox SET turn = max(turn + 1, ?) WHERE number = ?"
            db.execute(query, (REFUSED, letter.number))
