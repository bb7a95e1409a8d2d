"""SQLite or PostgreSQL, migrated and ready."""

import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, nullcontext
from pathlib import Path
from typing import Any

from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from alembic.util import CommandError
from sqlalchemy import Connection, Executable, Row, Table, create_engine, event, make_url, text
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.exc import ArgumentError, DBAPIError, InterfaceError, OperationalError
from sqlalchemy.exc import TimeoutError as PoolTimeout

from station.errors import StationError, Unavailable
from station.files import turn_in
from station.store.database import SET_UP, is_damage

DATABASE_FILE = "cloud.db"
MIGRATIONS = Path(__file__).with_name("migrations")
MIGRATION_LOCK = 0x5354_4154
SQLITE_WAITS_S = 30
AnyRow = Row[*tuple[Any, ...]]
Values = Mapping[str, Any]


class Database:
    def __init__(self, folder: Path, address: str | None) -> None:
        try:
            url = make_url(address or "sqlite://")
        except (ArgumentError, ValueError):
            url = make_url("unknown://")
        self.is_sqlite = url.drivername == "sqlite"
        if self.is_sqlite:
            if not address:
                folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            url = url.set(database=url.database or str(folder / DATABASE_FILE))
        elif url.get_backend_name() in ("postgres", "postgresql"):
            url = url.set(drivername="postgresql+psycopg")
        else:
            raise StationError(
                "The database should look like postgresql://user:password@host/name."
            )
        self._engine = create_engine(
            url,
            connect_args={"timeout": SQLITE_WAITS_S} if self.is_sqlite else {"connect_timeout": 10},
            pool_size=10,
            pool_pre_ping=not self.is_sqlite,
            hide_parameters=True,
        )
        self._writers_turn = threading.Lock()
        if self.is_sqlite:
            event.listen(self._engine, "connect", _set_up_sqlite)

    def migrate(self) -> "Database":
        with self.writing() as db:
            if not self.is_sqlite:  # Several machines may start at once.
                db.execute(text("SELECT pg_advisory_xact_lock(:key)"), {"key": MIGRATION_LOCK})
            try:
                command.upgrade(alembic_config(db), "head")
            except CommandError:
                raise StationError("A newer version has written the database. Update.") from None
        return self

    def close(self) -> None:
        self._engine.dispose()

    @contextmanager
    def _connected(self) -> Iterator[Connection]:
        try:
            with self._engine.begin() as db:
                yield db
        except (DBAPIError, PoolTimeout) as error:
            cause = (error.orig if isinstance(error, DBAPIError) else None) or error
            if isinstance(error, OperationalError | InterfaceError | PoolTimeout) or is_damage(
                cause
            ):
                raise Unavailable(f"The database fails: {str(cause).splitlines()[0]}") from None
            raise

    @contextmanager
    def _only_writer(self) -> Iterator[None]:
        """Before SQLite 3.51.3, a write during another's checkpoint can damage the file."""
        if not self._writers_turn.acquire(timeout=SQLITE_WAITS_S):
            raise Unavailable("The database fails: it is busy for too long.")
        with ExitStack() as stack:
            stack.callback(self._writers_turn.release)
            try:  # Not on the file itself: closing that would drop SQLite's own locks.
                stack.enter_context(turn_in(Path(self._engine.url.database or "").resolve().parent))
            except OSError as error:
                raise Unavailable(f"The database fails: {error}.") from None
            yield

    @contextmanager
    def writing(self) -> Iterator[Connection]:
        with self._only_writer() if self.is_sqlite else nullcontext(), self._connected() as db:
            if self.is_sqlite:  # It cannot wait for the right to write once it has read.
                db.exec_driver_sql("BEGIN IMMEDIATE")
            yield db

    @contextmanager
    def snapshot(self) -> Iterator[Connection]:
        """Every query sees the same moment, in this version's tables. Writers go on meanwhile."""
        one_moment = (
            "BEGIN" if self.is_sqlite else "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ"
        )
        with self._connected() as db:
            db.exec_driver_sql(one_moment)
            newest = ScriptDirectory.from_config(alembic_config(db)).get_current_head()
            if MigrationContext.configure(db).get_current_revision() != newest:
                raise StationError("No fleet server of this version has run on that database.")
            yield db

    def rows(self, query: Executable) -> Sequence[AnyRow]:
        with self._connected() as db:
            return db.execute(query).all()

    def row(self, query: Executable) -> AnyRow | None:
        return next(iter(self.rows(query)), None)

    def write(self, statement: Executable) -> int:
        """Returns how many rows that was."""
        with self.writing() as db:
            return db.execute(statement, execution_options={"preserve_rowcount": True}).rowcount


def _set_up_sqlite(connection: Any, _: object) -> None:  # noqa: ANN401
    connection.executescript(SET_UP)


def alembic_config(db: Connection) -> Config:
    config = Config(attributes={"connection": db})
    config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    return config


def inserting(db: Connection, table: Table) -> sqlite.Insert | postgresql.Insert:
    return sqlite.insert(table) if db.dialect.name == "sqlite" else postgresql.insert(table)


def upsert(db: Connection, table: Table, rows: Sequence[Values]) -> None:
    """Of rows with the same key, the last one stays."""
    if rows:
        insert, key = inserting(db, table), table.primary_key.columns.keys()
        others = {name: insert.excluded[name] for name in rows[0] if name not in key}
        db.execute(insert.on_conflict_do_update(index_elements=key, set_=others), rows)
