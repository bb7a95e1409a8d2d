"""The data folder: one station at a time, and its token."""

import fcntl
import secrets
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from station.config import PRIVATE
from station.errors import StationError
from station.files import write_atomically
from station.store import DATABASE_FILE

LOCK_FILE = "lock"


class Occupied(StationError):
    pass


@contextmanager
def occupied(folder: Path) -> Iterator[None]:
    with ExitStack() as stack:
        try:
            folder.mkdir(parents=True, exist_ok=True)
            lock = stack.enter_context((folder / LOCK_FILE).open("w"))
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise Occupied(f"A station is already running on {folder}. Stop it first.") from None
        except OSError as error:
            raise StationError(f"{folder} cannot be the data folder: {error.strerror}.") from None
        yield


def database_in(folder: Path) -> Path:
    if not (folder / DATABASE_FILE).is_file():
        raise StationError(f"{folder} is not a station's data folder. Name one with --data-dir.")
    return folder / DATABASE_FILE


def leave_address(folder: Path, url: str) -> None:
    """For the touchscreen and `station doctor`."""
    with suppress(OSError):  # The store reports a full disk.
        (folder / "url").write_text(url)


def token_of(folder: Path) -> str:
    path = folder / "token"
    if not path.exists() or not path.read_bytes().strip():
        write_atomically(path, secrets.token_urlsafe(24).encode(), PRIVATE)
    return path.read_text("utf-8-sig").strip()
