"""A damaged database is set aside, and what can be read of it goes into a new one."""

import sqlite3
import time
from collections.abc import Generator, Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from station.core.commands import Answer
from station.files import UNFINISHED, sync
from station.records import CaptureRecord, EventRecord, HourRecord, ScoutingRecord, Telemetry
from station.review import BATCH, as_batch

from .database import MIGRATIONS, is_damage, recall_in, remember_in
from .enrolment import ENROLMENT_KEY, gone_back
from .outbox import skip_numbers

# What is still to be told, kept so that a power cut cannot hush it up.
DAMAGE_KEY = "damage"
RECORDS: dict[str, tuple[str, type[BaseModel]]] = {
    "captures": ("record", CaptureRecord),
    "scouting": ("record", ScoutingRecord),
    "telemetry": ("record", Telemetry),
    "events": ("record", EventRecord),
    "hours": ("record", HourRecord),
    "commands": ("answer", Answer),
}
# So many unreadable rows in a row are taken to be the end of a table.
LONGEST_GAP = 20_000
# A dying card must not fill up with them. The last is replaced.
MOST_SET_ASIDE = 5


def is_sound(db: sqlite3.Connection) -> bool:
    """Raises for a card that is merely full or failing, which says nothing of the file."""
    try:
        # quick_check would not compare the indexes with their tables.
        return bool(db.execute("PRAGMA integrity_check(1)").fetchall() == [("ok",)])
    except (sqlite3.Error, UnicodeDecodeError) as error:
        if is_damage(error):
            return False
        raise


def _try(old: sqlite3.Connection, query: str, *values: object) -> list[Any] | None:
    """None where the file is unreadable. Any other failure is not a reason to give rows up."""
    try:
        return old.execute(query, values).fetchall()
    except (sqlite3.Error, UnicodeDecodeError) as error:
        if is_damage(error) or getattr(error, "sqlite_errorcode", 0) == sqlite3.SQLITE_ERROR:
            return None
        raise


def _walk(old: sqlite3.Connection, table: str, at: int, step: int) -> Generator[Any, None, bool]:
    """Row by row from `at`, and over the unreadable. Returns whether it has reached the end."""
    way = ">= ? ORDER BY rowid" if step > 0 else "<= ? ORDER BY rowid DESC"
    failures = 0
    while failures < LONGEST_GAP and abs(at) < 2**62:
        rows = _try(old, f"SELECT rowid AS at, * FROM {table} WHERE rowid {way} LIMIT 1", at)
        if rows == []:
            return True
        if rows and (rows[0]["at"] - at) * step >= 0:
            at, failures = rows[0]["at"] + step, 0
            yield rows[0]
        else:
            at, failures = at + step, failures + 1
    return False


def _readable_rows(old: sqlite3.Connection, table: str) -> Iterator[sqlite3.Row]:
    if not _try(old, f"PRAGMA table_info({table})") or (yield from _walk(old, table, 0, 1)):
        return
    # The outbox's numbers have gaps that no walk could cross.
    if last := _try(old, f"SELECT max(rowid) FROM {table}"):
        yield from _walk(old, table, last[0][0] or 0, -1)


def _copy(old: sqlite3.Connection, new: sqlite3.Connection, table: str) -> None:
    columns = {name for _, name, *_ in new.execute(f"PRAGMA table_info({table})")}
    for row in _readable_rows(old, table):
        values = {key: row[key] for key in columns.intersection(row.keys())}
        with suppress(ValidationError, sqlite3.IntegrityError):
            if table in RECORDS:
                column, model = RECORDS[table]
                record = model.model_validate_json(values.get(column, ""))
                if isinstance(record, CaptureRecord) and values.get("batch"):
                    values["batch"] = BATCH.dump_json(as_batch(record)).decode()
            marks = ", ".join("?" * len(values))
            new.execute(
                f"REPLACE INTO {table} ({', '.join(values)}) VALUES ({marks})", [*values.values()]
            )


def _salvage(old: sqlite3.Connection, new: sqlite3.Connection) -> None:
    old.row_factory = sqlite3.Row
    _try(old, "PRAGMA writable_schema = ON")  # Or a file cut short gives nothing at all.
    [(version,)] = _try(old, "PRAGMA user_version") or [(0,)]
    # In the format that the rows have. Opening it then migrates them.
    scripts = MIGRATIONS[:version] if version > 0 else MIGRATIONS
    new.executescript("PRAGMA journal_mode = MEMORY; PRAGMA synchronous = OFF;")
    new.executescript(f"BEGIN; {''.join(scripts)} PRAGMA user_version = {len(scripts)};")
    query = "SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT LIKE 'sqlite%'"
    for (table,) in new.execute(query).fetchall():
        _copy(old, new, table)
    skip_numbers(new)
    (saved,) = new.execute("SELECT count(*) FROM captures").fetchone()
    told = f"The database was damaged, and is set aside. {saved} captures were saved from it."
    remember_in(new, DAMAGE_KEY, told)
    # Letters may be lost, so the fleet server is to get everything again.
    if known := recall_in(new, ENROLMENT_KEY):
        remember_in(new, ENROLMENT_KEY, gone_back(known, time.time()))
    new.commit()


def _prepare(path: Path, mended: Path, has_shown_damage: bool) -> None:
    draft = mended.with_name(mended.name + UNFINISHED)
    with closing(sqlite3.connect(path)) as old:
        if not has_shown_damage and is_sound(old):
            return
        try:
            draft.unlink(missing_ok=True)
            with closing(sqlite3.connect(draft)) as new:
                _salvage(old, new)
            sync(draft)
            draft.replace(mended)
        finally:
            draft.unlink(missing_ok=True)


def mend(path: Path, has_shown_damage: bool) -> None:
    """Once the mended file has its name it is whole, and a power cut only delays the rest."""
    mended = path.with_suffix(".mended")
    if path.exists() and not mended.exists():
        with suppress(sqlite3.Error, OSError):  # Until it can be mended, it serves as it is.
            _prepare(path, mended, has_shown_damage)
    if not mended.exists():
        return
    sync(path.parent)
    names = [path.with_suffix(f".damaged-{n + 1}.db") for n in range(MOST_SET_ASIDE)]
    aside = next((name for name in names if not name.exists()), names[-1])
    for ending in ("-wal", "-shm", ""):
        with suppress(FileNotFoundError):
            Path(f"{path}{ending}").replace(f"{aside}{ending}")
    sync(path.parent)  # The old log must never meet the new file.
    mended.replace(path)
    sync(path.parent)
