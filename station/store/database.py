"""The station's SQLite file: its format, and transactions that name their failures."""

import sqlite3
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

from station.errors import StationError, Unavailable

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
    """
    ALTER TABLE outbox ADD COLUMN bound_for TEXT NOT NULL DEFAULT 'broker';
    DROP INDEX outbox_in_turn;
    CREATE INDEX outbox_in_turn ON outbox (bound_for, turn, number);
    CREATE INDEX events_by_kind ON events (json_extract(record, '$.kind'), number);
    CREATE TABLE hours (
        number INTEGER PRIMARY KEY, night TEXT NOT NULL, start TEXT NOT NULL,
        lamp_s REAL NOT NULL, record TEXT NOT NULL, UNIQUE (night, start)
    );
    ALTER TABLE captures ADD COLUMN sent TEXT CHECK (sent IN ('preview', 'full'));
    ALTER TABLE captures RENAME COLUMN new_counts TO batch;
    UPDATE captures SET batch = json_object(
        'time', json_extract(record, '$.time'), 'lamp_s', 0,
        'counts', json(batch), 'unreviewed', json(coalesce(batch, '{}'))
    ) WHERE state != 'waiting';
    INSERT INTO memory VALUES ('oldest_reader', 3);
    """,
    """
    ALTER TABLE captures ADD COLUMN dropped INTEGER NOT NULL DEFAULT 0;
    ALTER TABLE captures ADD COLUMN sent_s INTEGER;
    ALTER TABLE scouting ADD COLUMN sent_s INTEGER;
    UPDATE captures SET sent_s = strftime('%s') WHERE sent IS NOT NULL;
    """,
]
# The log would otherwise keep the size of the largest transaction that there has ever been.
SET_UP = (
    "PRAGMA synchronous = FULL; PRAGMA journal_mode = WAL; PRAGMA journal_size_limit = 8000000;"
)
REMEMBER, RECALL = "REPLACE INTO memory VALUES (?, ?)", "SELECT value FROM memory WHERE key = ?"
DAMAGE = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)
GARBLED = ("malformed JSON", "Could not decode to UTF-8", "unsupported file format")
# These can come when the log already holds the whole transaction.
AFTER_WRITING = (
    sqlite3.SQLITE_IOERR_FSYNC,
    sqlite3.SQLITE_IOERR_SHMSIZE,
    sqlite3.SQLITE_IOERR_SHMMAP,
)
# Damage that mending does not cure must not keep the trap busy with it.
BETWEEN_MENDINGS_S = 600

Parsed = TypeVar("Parsed")


class StoreError(Unavailable):
    """The disk is full or failing."""


class Damaged(StoreError):
    """The file does not hold what was written to it."""


class Undecided(StoreError):
    """The commit has failed, yet SQLite finds it in its log if a crash comes before the next."""


def is_damage(error: BaseException) -> bool:
    code = getattr(error, "sqlite_errorcode", 0) & 0xFF
    return code in DAMAGE or str(error).startswith(GARBLED) or type(error) is UnicodeDecodeError


def _migrate(db: sqlite3.Connection, path: Path) -> None:
    (version,) = db.execute("PRAGMA user_version").fetchone()
    # After a rollback the file is newer than the program. A script that only adds leaves
    # `oldest_reader` as it is, and any other raises it to its own number.
    query = "SELECT 1 FROM memory WHERE key = 'oldest_reader' AND value + 0 > ?"
    if version > len(MIGRATIONS) and db.execute(query, (len(MIGRATIONS),)).fetchall():
        raise StationError(f"{path} was written by a newer version. Update the station.")
    db.executescript(SET_UP)
    for done, script in enumerate(MIGRATIONS[version:], start=version + 1):
        db.executescript(f"BEGIN IMMEDIATE; {script} PRAGMA user_version = {done}; COMMIT;")


def remember_in(db: sqlite3.Connection, key: str, value: str | None) -> None:
    db.execute(REMEMBER, (key, value))


def recall_in(db: sqlite3.Connection, key: str) -> str | None:
    return next((value for (value,) in db.execute(RECALL, (key,)).fetchall()), None)


class Database:
    """Safe to use from any thread. `mend` gets the closed file, and whether it has shown damage."""

    def __init__(self, path: Path, mend: Callable[[Path, bool], None] | None = None) -> None:
        self._path, self._mend, self._lock = path, mend, threading.Lock()
        self._db: sqlite3.Connection | None = None
        self._is_damaged, self._may_mend_s = False, 0.0
        # Set when it is opened or mended, until the photos are in step with the rows.
        self.is_fresh = False
        self.rows("SELECT 1")

    def _connection(self) -> sqlite3.Connection:
        if not self._db:
            is_damaged, self._is_damaged = self._is_damaged, False
            if self._mend:
                self._mend(self._path, is_damaged)
            db = sqlite3.connect(self._path, check_same_thread=False)
            try:
                _migrate(db, self._path)
            except BaseException:
                db.close()  # A script that fails leaves its transaction open.
                raise
            self._db, self.is_fresh = db, True
        return self._db

    def close(self) -> None:
        with self._lock:
            self._mend = None
            if self._db:
                self._db.close()

    @contextmanager
    def naming_failures(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError, UnicodeDecodeError) as error:
            is_late = getattr(error, "sqlite_errorcode", 0) in AFTER_WRITING
            kind = Damaged if is_damage(error) else Undecided if is_late else StoreError
            raise kind(f"The store in {self._path.parent} fails: {error}.") from None

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        """Python begins it at the first write. The lock keeps true what was read before that."""
        with self._lock:
            try:
                with self.naming_failures(), self._connection() as db:
                    yield db
            except Damaged:
                self._close_for_mending()
                raise

    def _close_for_mending(self) -> None:
        if self._mend and time.monotonic() >= self._may_mend_s:
            self._is_damaged, self._may_mend_s = True, time.monotonic() + BETWEEN_MENDINGS_S
            if self._db:
                self._db.close()
            self._db, self.is_fresh = None, True

    def parsed(self, parse: Callable[..., Parsed], query: str, *values: object) -> list[Parsed]:
        """Each row's columns through `parse`. After damage it is tried on the mended file."""
        with suppress(Damaged):
            return self._parsed(parse, query, values)
        return self._parsed(parse, query, values)

    def _parsed(
        self, parse: Callable[..., Parsed], query: str, values: tuple[object, ...]
    ) -> list[Parsed]:
        with self.transaction() as db:
            rows = db.execute(query, values).fetchall()
        try:
            return [parse(*row) for row in rows]
        except ValueError:  # SQLite has no checksums, and sees no damage within a value.
            with self._lock:
                self._close_for_mending()
            raise Damaged(f"The store in {self._path.parent} has a damaged record.") from None

    def rows(self, query: str, *values: object) -> list[Any]:
        return self.parsed(lambda *row: row, query, *values)

    def column(self, query: str, *values: object) -> list[str]:
        return [value for (value,) in self.rows(query, *values)]

    def remember(self, key: str, value: str | None) -> None:
        self.rows(REMEMBER, key, value)

    def recall(self, key: str) -> str | None:
        return next(iter(self.column(RECALL, key)), None)
