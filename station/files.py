"""Writes files so that neither a power cut nor another process leaves one half done."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

UNFINISHED = ".tmp"


def write_atomically(path: Path, content: bytes, mode: int = 0o644) -> None:
    temporary = path.with_name(path.name + UNFINISHED)
    try:
        with open(temporary, "wb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)
    sync(path.parent)


@contextmanager
def _opened(path: Path) -> Iterator[int]:
    """A folder too."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


def sync(path: Path) -> None:
    """A file's content, or the names in a folder."""
    with _opened(path) as descriptor:
        os.fsync(descriptor)


@contextmanager
def turn_in(folder: Path) -> Iterator[None]:
    """Waits while another process has its turn there. One that dies gives it up."""
    with _opened(folder) as descriptor:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
