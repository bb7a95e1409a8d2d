"""The fleet's database and stored files, into a backup and out of one.

The backup holds the database as SQLite, so it restores into either kind.
"""

import shutil
from collections.abc import Sequence
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from sqlalchemy import Connection, delete, func, insert, select, update

from station.errors import StationError
from station.export.backup import Writer, blocks_of, reading, writing
from station.insight.species import SPECIES_FILE
from station.store.enrolment import gone_back

from . import tables
from .database import DATABASE_FILE, Database
from .storage import Storage, file_key

STORED = "storage/"
ROWS_AT_ONCE = 1000


class Access(NamedTuple):
    """Who could get in when the backup was taken, and so can again."""

    time: datetime
    stations: Sequence[str]
    users: Sequence[str]


def _copy(source: Connection, target: Connection) -> None:
    for table in tables.metadata.sorted_tables:
        rows = source.execute(select(table), execution_options={"yield_per": ROWS_AT_ONCE})
        for some in rows.mappings().partitions():
            target.execute(insert(table), [dict(row) for row in some])


def _add_stored(backup: Writer, storage: Storage, copy: Database) -> None:
    sizes, files = storage.sizes(), tables.files.c
    has_photo = select(tables.captures.c.id).where(tables.captures.c.photo.is_not(None)).limit(1)
    if not sizes and copy.row(has_photo):
        raise StationError("The photos are not in that storage. Name theirs with --storage.")
    for key, size in sizes.items():
        backup.add(STORED + key, storage.stream(key, 0, size))
    for row in copy.rows(select(files.sha256)):
        if file_key(row.sha256) not in sizes:  # Someone has just deleted it.
            copy.write(delete(tables.files).where(files.sha256 == row.sha256))


def back_up(
    out: Path,
    folder: Path,
    database_url: str | None,
    storage_url: str | None,
    *,
    with_storage: bool,
) -> None:
    if not database_url and not (folder / DATABASE_FILE).is_file():
        raise StationError(f"{folder} has no fleet's database. Give --data-dir or --database.")
    with (
        closing(Database(folder, database_url)) as live,
        writing(out, "fleet server", folder) as backup,
    ):
        with closing(Database(backup.scratch, None)) as copy:
            with live.snapshot() as source, copy.migrate().writing() as target:
                _copy(source, target)
            if with_storage:  # After the rows, as a file is stored before the row that names it.
                _add_stored(backup, Storage(folder, storage_url), copy)
        backup.add(DATABASE_FILE, blocks_of(backup.scratch / DATABASE_FILE))
        if (folder / SPECIES_FILE).is_file():
            backup.add(SPECIES_FILE, blocks_of(folder / SPECIES_FILE))


def _refuse_unless_empty(db: Connection) -> None:
    if any(db.execute(select(table).limit(1)).first() for table in tables.metadata.sorted_tables):
        raise StationError("The database is not empty. Name a new folder, or a new database.")


def _take_up(db: Connection, time_s: float) -> None:
    stations = tables.stations.c
    for name, enrolment in db.execute(select(stations.id, stations.enrolment)).all():
        # By this a station learns that it has to send again what was acknowledged since.
        values = {"enrolment": gone_back(enrolment, time_s), "link": None}
        db.execute(update(tables.stations).where(stations.id == name).values(values))
    if db.dialect.name == "postgresql":  # Its sequence does not follow rows that bring a number.
        sequence = func.pg_get_serial_sequence("commands", "number")
        db.execute(select(func.setval(sequence, func.max(tables.commands.c.number))))


def _access(db: Connection, time_s: float) -> Access:
    stations, users = tables.stations.c, tables.users.c
    with_token = select(stations.id).where(stations.token_hash.is_not(None)).order_by(stations.id)
    names = db.scalars(with_token).all(), db.scalars(select(users.name).order_by(users.name)).all()
    return Access(datetime.fromtimestamp(time_s, UTC), *names)


def restore(path: Path, folder: Path, database_url: str | None, storage_url: str | None) -> Access:
    """A file that the storage has already stays. The rows come last, so it can be tried again."""
    with reading(path, "fleet server", DATABASE_FILE) as backup:
        names = backup.contents.sizes
        folder.mkdir(0o700, parents=True, exist_ok=True)
        with (
            TemporaryDirectory(prefix="restoring-", dir=folder) as scratch,
            closing(Database(Path(scratch), None)) as copy,
            closing(Database(folder, database_url)) as database,
        ):
            backup.unpack(names.keys() & {DATABASE_FILE, SPECIES_FILE}, Path(scratch))
            copy.migrate()
            with database.migrate().snapshot() as db:
                _refuse_unless_empty(db)
            storage = Storage(folder, storage_url)
            there = storage.sizes()
            for name in names:
                if name.startswith(STORED) and (key := name.removeprefix(STORED)) not in there:
                    with backup.open(name) as file:
                        storage.put(key, file)
            if SPECIES_FILE in names and not (folder / SPECIES_FILE).exists():
                shutil.move(Path(scratch) / SPECIES_FILE, folder)
            with copy.snapshot() as source, database.writing() as target:
                _refuse_unless_empty(target)
                _copy(source, target)
                _take_up(target, backup.contents.time_s)
                return _access(target, backup.contents.time_s)
