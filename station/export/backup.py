"""A backup is one ZIP, which lists its own files so that none can be missing unnoticed."""

import os
import shutil
import time
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal

from pydantic import BaseModel, Field

from station.errors import StationError
from station.files import sync

FORMAT = 1
CONTENTS = "backup.json"
MOST_CONTENTS_BYTES = 2**30
BLOCK_BYTES = 2**20
OWNER_ONLY = 0o600

Kind = Literal["station", "fleet server"]


class _Format(BaseModel):
    format: int


class Contents(_Format):
    kind: Kind
    # When it was begun, in seconds since 1970.
    time_s: float = Field(ge=0, lt=1e11)
    folder: Path
    sizes: dict[str, int] = {}


def blocks_of(path: Path) -> Iterator[bytes]:
    with path.open("rb") as file:
        yield from iter(lambda: file.read(BLOCK_BYTES), b"")


def _is_inside(name: str) -> bool:
    return "\0" not in name and not {"", ".", ".."} & set(name.split("/"))


class Writer:
    def __init__(self, zipped: zipfile.ZipFile, contents: Contents, scratch: Path) -> None:
        self._zipped, self._contents, self.scratch = zipped, contents, scratch

    def add(self, name: str, blocks: Iterable[bytes]) -> None:
        entry = zipfile.ZipInfo(name)
        entry.external_attr = OWNER_ONLY << 16  # For those who unpack it with another program.
        entry.compress_type = zipfile.ZIP_DEFLATED if name.endswith(".db") else zipfile.ZIP_STORED
        with self._zipped.open(entry, "w", force_zip64=True) as file:
            self._contents.sizes[name] = sum(map(file.write, blocks))


@contextmanager
def writing(out: Path, kind: Kind, folder: Path) -> Iterator[Writer]:
    """`out` appears only when it is whole, and only its owner can read it."""
    if os.path.lexists(out):
        raise StationError(f"{out} is there already. Name a new file.")
    if out.resolve().is_relative_to(folder.resolve()):
        raise StationError(f"{out} would be lost with the data. Name a file outside {folder}.")
    contents = Contents(format=FORMAT, kind=kind, time_s=time.time(), folder=folder.absolute())
    out.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=f".{out.name}-", dir=out.parent) as scratch:
        (draft := Path(scratch) / "draft").touch(OWNER_ONLY)
        with zipfile.ZipFile(draft, "w") as zipped:
            yield Writer(zipped, contents, Path(scratch))
            zipped.writestr(CONTENTS, contents.model_dump_json())
        sync(draft)
        draft.rename(out)
    sync(out.parent)


class Reader:
    def __init__(self, zipped: zipfile.ZipFile, contents: Contents) -> None:
        self.open, self.contents = zipped.open, contents

    def unpack(self, names: Iterable[str], folder: Path) -> None:
        """As plain files for their owner alone, whatever the ZIP says that they are."""
        sizes = {name: self.contents.sizes[name] for name in names}
        if (needed_bytes := sum(sizes.values())) > shutil.disk_usage(folder).free:
            raise StationError(f"{folder.parent} has no room for {needed_bytes // 10**6} MB.")
        for name in sizes:
            (path := folder / name).parent.mkdir(0o700, parents=True, exist_ok=True)
            path.touch(OWNER_ONLY, exist_ok=False)
            with self.open(name) as packed, path.open("wb") as file:
                shutil.copyfileobj(packed, file)


def _checked(zipped: zipfile.ZipFile, path: Path, kind: Kind, database: str) -> Contents:
    with zipped.open(CONTENTS) as file:
        text = file.read(MOST_CONTENTS_BYTES)
    if _Format.model_validate_json(text).format > FORMAT:
        raise StationError(f"{path} was written by a newer version. Update, and then restore it.")
    contents = Contents.model_validate_json(text)
    if contents.kind != kind:
        raise StationError(f"{path} is the backup of a {contents.kind}, not of a {kind}.")
    if outside := [name for name in zipped.namelist() if not _is_inside(name)]:
        raise StationError(f"{path} is refused: {outside[0]!r:.80} leads out of the data folder.")
    found = [(entry.filename, entry.file_size) for entry in zipped.infolist()]
    if found[:-1] != list(contents.sizes.items()) or database not in contents.sizes:
        raise zipfile.BadZipFile
    # zipfile notices a packed size that is too large only with some sizes of read.
    entries = pairwise(zipped.infolist())
    overlap = any(a.header_offset + a.compress_size > b.header_offset for a, b in entries)
    if overlap or zipped.testzip():
        raise zipfile.BadZipFile
    return contents


@contextmanager
def reading(path: Path, kind: Kind, database: str) -> Iterator[Reader]:
    """Every file in it has been read and checked before anything is done with one."""
    with path.open("rb") as file:
        try:
            zipped = zipfile.ZipFile(file)
            contents = _checked(zipped, path, kind, database)
        # What zipfile raises, according to the byte that is wrong.
        except (
            zipfile.BadZipFile,
            zlib.error,
            KeyError,
            EOFError,
            OSError,
            RuntimeError,
            ValueError,
        ):
            raise StationError(f"{path} is damaged, or is no backup. Nothing is changed.") from None
        yield Reader(zipped, contents)
