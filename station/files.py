"""Writes that a power cut cannot leave half done."""

import os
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
    folder = os.open(path.parent, os.O_RDONLY)
    try:
        os.fsync(folder)
    finally:
        os.close(folder)
