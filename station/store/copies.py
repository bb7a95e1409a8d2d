"""The database as a backup holds it."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

from station.errors import StationError

from .database import Database
from .outbox import skip_numbers
from .photos import names_in
from .recovery import is_sound


def snapshot(path: Path, copy: Path) -> set[str]:
    """Of one moment, while the station writes on. Returns the names of that moment's photos."""
    try:
        with closing(sqlite3.connect(path)) as live, closing(sqlite3.connect(copy)) as db:
            live.backup(db)
            if not is_sound(db):
                raise StationError(f"{path} is damaged. Restart the station, which mends it.")
            return names_in(db)
    except sqlite3.Error as error:
        raise StationError(f"{path} cannot be copied: {error}.") from None


def adopt(copy: Path, forgotten: list[str], moved: tuple[Path, Path]) -> None:
    """Brings it to this version's format, to go on in the original's place.

    `moved` is the data folder then and now, for the paths in what it remembers as JSON.
    """
    with closing(Database(copy)) as database, database.transaction() as db:
        if not is_sound(db):
            raise StationError("The database in that backup is damaged. Nothing is changed.")
        db.executemany("DELETE FROM memory WHERE key = ?", zip(forgotten))
        was, now = (json.dumps(f"{folder}/")[:-1] for folder in moved)
        db.execute("UPDATE memory SET value = replace(value, ?, ?)", (was, now))
        skip_numbers(db)
