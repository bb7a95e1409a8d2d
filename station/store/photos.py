"""The folder of photos, in which each is whole and has its row."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from station.files import sync, write_atomically
from station.records import CaptureRecord, ScoutingRecord

from .database import Database, StoreError, Undecided
from .recovery import DAMAGE_KEY

PHOTOS, UNRECORDED = "photos", "unrecorded"
SCOUTING = "scouting-"
# An empty file beside a photo whose row is still to be written.
PENDING = ".pending"


def names_in(db: sqlite3.Connection) -> set[str]:
    """Of every photo that has a row."""
    query = (
        "SELECT id || '.jpg' FROM captures WHERE json_extract(record, '$.has_photo')"
        f" UNION ALL SELECT '{SCOUTING}' || id FROM scouting"
    )
    return {name for (name,) in db.execute(query)}


class Photos:
    def __init__(self, folder: Path, database: Database) -> None:
        self._folder, self._database = folder / PHOTOS, database
        self._unrecorded, self._lock = folder / UNRECORDED, threading.Lock()
        if not self._folder.is_dir():
            with database.naming_failures():
                self._folder.mkdir(exist_ok=True)
                sync(folder)

    def path(self, record: CaptureRecord | ScoutingRecord) -> Path:
        """A scouting photo is kept as the phone sent it, in whatever format."""
        is_capture = isinstance(record, CaptureRecord)
        return self._folder / (f"{record.id}.jpg" if is_capture else SCOUTING + record.id)

    @contextmanager
    def adding(self, record: CaptureRecord | ScoutingRecord, photo: bytes) -> Iterator[None]:
        """Around the writing of its row."""
        path = self.path(record)
        mark = path.with_name(path.name + PENDING)
        with self._lock:
            try:
                with self._database.naming_failures():
                    mark.touch()
                    write_atomically(path, photo)
                yield
            except Undecided:
                raise  # The next start knows whether it has a row.
            except StoreError:
                with suppress(OSError):
                    path.unlink(missing_ok=True)
                    mark.unlink()
                raise
            with suppress(OSError):
                mark.unlink()

    def tidy(self) -> None:
        """Ends what a power cut has left pending. Any other photo without a row has lost it."""
        with self._lock:
            with self._database.transaction() as db:
                known = names_in(db)
            with suppress(OSError):  # Whoever writes next reports the disk.
                for mark in list(self._folder.glob(f"*{PENDING}")):
                    if mark.stem not in known:
                        mark.with_suffix("").unlink(missing_ok=True)
                    mark.unlink()
                if orphans := [path for path in self._folder.iterdir() if path.name not in known]:
                    self._set_aside(orphans)

    def _set_aside(self, orphans: list[Path]) -> None:
        damage = self._database.recall(DAMAGE_KEY) or ""
        if UNRECORDED not in damage:
            loss = f"{len(orphans)} photos have lost their records, and are kept in {UNRECORDED}/."
            self._database.remember(DAMAGE_KEY, f"{damage} {loss}".strip())
        self._unrecorded.mkdir(exist_ok=True)
        for path in orphans:
            path.replace(self._unrecorded / path.name)

    def note_sent(self, record_id: str, size: str) -> None:
        now = "sent_s = strftime('%s')"
        with self._database.transaction() as db:
            query = f"UPDATE captures SET sent = ?, {now} WHERE id = ? AND sent IS NOT 'full'"
            db.execute(query, (size, record_id))
            db.execute(f"UPDATE scouting SET {now} WHERE id = ?", (record_id,))
