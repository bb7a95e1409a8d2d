"""Photos and files for stations, in a folder or in object storage."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO
from urllib.parse import urlsplit

from obstore.exceptions import BaseError
from obstore.store import LocalStore, from_url

from station.errors import Unavailable
from station.files import sync
from station.store.enrolment import original


@contextmanager
def _naming_failures() -> Iterator[None]:
    try:
        yield
    except (BaseError, OSError) as error:
        raise Unavailable(f"The storage fails: {str(error).splitlines()[0]:.300}") from None


class Storage:
    """A bucket's keys and endpoint come from the environment, as AWS_ACCESS_KEY_ID and its kin."""

    def __init__(self, folder: Path, url: str | None) -> None:
        with _naming_failures():
            if url and urlsplit(url).scheme:
                self._store = from_url(url)
            else:
                self._store = LocalStore(url or folder / "storage", mkdir=True)

    def put(self, key: str, content: bytes | IO[bytes]) -> None:
        with _naming_failures():
            self._store.put(key, content)
            # obstore does not sync, and a station drops first the photos that are acknowledged.
            if isinstance(self._store, LocalStore):
                for part in (Path(key), *Path(key).parents):
                    sync(Path(self._store.prefix or "/") / part)

    def sizes(self) -> dict[str, int]:
        """Of everything, by key."""
        with _naming_failures():
            return {one["path"]: one["size"] for some in self._store.list() for one in some}

    def get(self, key: str) -> bytes | None:
        with _naming_failures():
            try:
                return bytes(self._store.get(key).bytes())
            except FileNotFoundError:
                return None

    def stream(self, key: str, start: int, end: int) -> Iterator[bytes]:
        """Piece by piece, as a slow station would outlast the time-out of a single request."""
        for at in range(start, end, 2**20):
            with _naming_failures():
                yield bytes(self._store.get_range(key, start=at, end=min(at + 2**20, end)))

    def delete(self, key: str) -> None:
        with _naming_failures():
            self._store.delete(key)


def photo_key(enrolment: str, topic: str, record_id: str, size: str) -> str:
    return f"{topic}/{original(enrolment)}/{record_id}.{size}"


def file_key(sha256: str) -> str:
    return f"files/{sha256}"
