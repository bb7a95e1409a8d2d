"""Room on the card: old photos go when it fills, and their counts stay."""

import shutil
import sqlite3
from collections import Counter
from collections.abc import Iterable
from contextlib import closing, suppress
from pathlib import Path

from .database import Database, remember_in
from .photos import PHOTOS, SCOUTING, UNRECORDED

# However full the card, these stay: it is then full of something else.
ALWAYS_KEPT, SCOUTING_KEPT = 50, 5
LOG_BYTES = 8_000_000


def _by_age(paths: Iterable[Path]) -> list[Path]:
    return sorted(paths, key=lambda path: path.stat().st_mtime)


def _delete(paths: Iterable[Path], enough_bytes: int) -> int:
    """Returns the bytes that have come free."""
    freed_bytes = 0
    for path in paths:
        if freed_bytes >= enough_bytes:
            break
        with suppress(OSError):  # The next one may do.
            size = path.stat().st_size
            path.unlink()
            freed_bytes += size
    return freed_bytes


def _growth(db: sqlite3.Connection, key: str, now: int) -> int:
    """Since the last call with that key."""
    query = "SELECT coalesce(max(value + 0), 0) FROM memory WHERE key = ?"
    before: int = db.execute(query, (key,)).fetchone()[0]
    if before != now:
        remember_in(db, key, str(now))
    return now - before


def make_room_to_open(database: Path) -> None:
    """SQLite cannot open a file without room for its log, nor can it be mended without a copy."""
    folder, uploaded = database.parent, set[str]()
    lacking_bytes = database.stat().st_size + LOG_BYTES - shutil.disk_usage(folder).free
    if lacking_bytes > 0:
        unwritten = f"{database.absolute().as_uri()}?immutable=1"
        with suppress(sqlite3.Error), closing(sqlite3.connect(unwritten, uri=True)) as db:
            query = "SELECT id FROM captures WHERE sent = 'full'"
            uploaded = {name for (name,) in db.execute(query)}
        old = _by_age(folder.glob(f"{UNRECORDED}/*"))
        old += _by_age(folder.glob(f"{PHOTOS}/*.jpg"))[:-ALWAYS_KEPT]
        old += _by_age(folder.glob(f"{PHOTOS}/{SCOUTING}*"))[:-SCOUTING_KEPT]
        _delete(sorted(old, key=lambda path: path.stem not in uploaded), lacking_bytes)


class Room:
    def __init__(self, folder: Path, database: Database) -> None:
        self._folder, self._database = folder, database

    def free_bytes(self) -> int:
        return shutil.disk_usage(self._folder).free

    def _photos(self, condition: str) -> list[Path]:
        names = self._database.column(
            f"SELECT id FROM captures WHERE state != 'waiting' AND NOT dropped AND {condition}"
            " AND number <= (SELECT max(number) FROM captures) - ? ORDER BY sent IS NULL, number",
            ALWAYS_KEPT,
        )
        return [self._folder / PHOTOS / f"{name}.jpg" for name in names]

    def _scouting(self) -> list[Path]:
        names = self._database.column(
            "SELECT id FROM scouting WHERE number <= (SELECT max(number) FROM scouting) - ?"
            " ORDER BY sent_s IS NULL, number",
            SCOUTING_KEPT,
        )
        return [self._folder / PHOTOS / (SCOUTING + name) for name in names]

    def _uploaded(self) -> list[Path]:
        return self._photos("sent IS 'full'")

    def _others(self) -> list[Path]:
        """The least missed first."""
        review = "sent IS NOT 'full' AND json_extract(record, '$.review')"
        with self._database.naming_failures():
            others = _by_age(self._folder.glob(f"{UNRECORDED}/*"))
        others += self._photos(f"{review} IS NULL") + self._photos(f"{review} IS NOT NULL")
        return others + self._scouting()

    def most_free_bytes(self) -> int:
        """If every photo went that may."""
        photos = (path for path in self._uploaded() + self._others() if path.exists())
        return self.free_bytes() + sum(path.stat().st_size for path in photos)

    def drop(self, least_bytes: int, most_bytes: int) -> int:
        """Returns the bytes. Others go only if those that the server has whole are not enough."""
        freed_bytes = _delete(self._uploaded(), most_bytes)
        if freed_bytes >= least_bytes:
            return freed_bytes
        return freed_bytes + _delete(self._others(), most_bytes - freed_bytes)

    def note_gone(self, db: sqlite3.Connection) -> str | None:
        """Makes the rows agree with the files. Returns what is lost that no server has whole."""
        there, gone = {path.stem for path in self._folder.glob(f"{PHOTOS}/*.jpg")}, Counter[str]()
        mark = (
            "UPDATE captures SET dropped = ? WHERE id = ? AND json_extract(record, '$.has_photo')"
        )
        for name, dropped, sent in db.execute("SELECT id, dropped, sent FROM captures").fetchall():
            if dropped == (name in there) and db.execute(mark, (not dropped, name)).rowcount:
                gone[sent or "none"] += not dropped
        lost = gone["preview"] + gone["none"] + self._others_gone(db)
        return f"{lost} old photos, {gone['preview']} of them sent as previews" if lost else None

    def _others_gone(self, db: sqlite3.Connection) -> int:
        """They have no mark of their own, so only their number is remembered."""
        unrecorded = len(list(self._folder.glob(f"{UNRECORDED}/*")))
        there = {path.name for path in self._folder.glob(f"{PHOTOS}/{SCOUTING}*")}
        rows = db.execute("SELECT id FROM scouting").fetchall()
        missing = sum(SCOUTING + name not in there for (name,) in rows)
        fewer, more = -_growth(db, "unrecorded", unrecorded), _growth(db, "scouting_gone", missing)
        return max(0, fewer) + max(0, more)
