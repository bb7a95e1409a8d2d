"""A station's data folder, into a backup and out of one."""

import os
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from station.config import SettingsFile
from station.errors import StationError
from station.export.backup import blocks_of, reading, writing
from station.files import UNFINISHED
from station.store import DATABASE_FILE
from station.store.copies import adopt, snapshot
from station.store.photos import PHOTOS
from station.system.hotspot import LOGIN_FILE

from .controller import UNFINISHED_KEY
from .folder import LOCK_FILE, database_in, occupied
from .logbook import BATCH_KEY

# What a station or its card makes anew, and the caches of a user whose home this folder is.
LEFT_OUT = (LOCK_FILE, "url", "downloads", "sim-firmware-*", "*.mended", ".*", LOGIN_FILE)
OF_THE_SNAPSHOT = (f"{DATABASE_FILE}*", PHOTOS)
# The batch of that moment has long been counted, and its lamp's hours must not count twice.
FORGOTTEN = [UNFINISHED_KEY, BATCH_KEY]


def back_up(folder: Path, out: Path) -> None:
    database = database_in(folder)
    with writing(out, "station", folder) as backup:
        photos = snapshot(database, copy := backup.scratch / DATABASE_FILE)
        backup.add(DATABASE_FILE, blocks_of(copy))
        kept = [p for p in folder.iterdir() if not any(map(p.match, LEFT_OUT + OF_THE_SNAPSHOT))]
        paths = [*kept, *(path for top in kept if top.is_dir() for path in top.rglob("*"))]
        for path in sorted(paths + [folder / PHOTOS / name for name in photos]):
            if path.is_file() and not path.name.endswith(UNFINISHED):
                with suppress(FileNotFoundError):  # A full card has just dropped it.
                    backup.add(str(path.relative_to(folder)), [path.read_bytes()])


def _move_paths(draft: Path, was: Path, folder: Path) -> None:
    """Settings name a model that was sent, or a certificate, by its whole path."""
    file = SettingsFile(draft)
    for section, values in file.current.values().items():
        for key, value in values.items():
            if isinstance(value, str) and Path(value).is_relative_to(was) and was != folder:
                file.change({section: {key: str(folder / Path(value).relative_to(was))}})


def restore(path: Path, folder: Path) -> None:
    if folder.is_dir() and {p.name for p in folder.iterdir()} - {LOCK_FILE, "lost+found"}:
        raise StationError(f"{folder} is not empty. Move it away, or name a new folder.")
    with reading(path, "station", DATABASE_FILE) as backup:
        folder.mkdir(0o700, parents=True, exist_ok=True)
        with occupied(folder), TemporaryDirectory(prefix="restoring-", dir=folder) as scratch:
            draft, was = Path(scratch), backup.contents.folder
            backup.unpack(backup.contents.sizes, draft)
            adopt(draft / DATABASE_FILE, FORGOTTEN, (was, folder.absolute()))
            _move_paths(draft, was, folder.absolute())
            if os.geteuid() == 0:  # The service is not root.
                owner = folder.stat()
                for file in [folder / LOCK_FILE, *draft.rglob("*")]:
                    os.chown(file, owner.st_uid, owner.st_gid)
            os.sync()
            for top in sorted(draft.iterdir(), key=lambda top: top.name == DATABASE_FILE):
                top.rename(folder / top.name)
            os.sync()
