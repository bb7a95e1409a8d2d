"""Single files, read within a limit, and written so that a power cut leaves none half done."""

import fcntl
import os
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from station.errors import StationError, explain

UNFINISHED = ".tmp"
MOST_TOML_BYTES = 64 * 1024

Model = TypeVar("Model", bound=BaseModel)


def start_of(path: Path, most_bytes: int) -> bytes:
    with path.open("rb") as file:
        return file.read(most_bytes)


def read_toml(path: Path, model: type[Model]) -> tuple[Model, bytes]:
    """What it says, and the bytes that said so."""
    try:
        content = start_of(path, MOST_TOML_BYTES + 1)
        if len(content) > MOST_TOML_BYTES:
            raise StationError(f"{path} is past the limit of {MOST_TOML_BYTES // 1024} KB.")
        return model.model_validate(tomllib.loads(content.decode("utf-8-sig"))), content
    except OSError as error:
        raise StationError(f"{path} cannot be read: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise StationError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        advice = "Text and times need straight quotes, and true and false lower case."
        raise StationError(f"{path} is not valid TOML: {error}. {advice}") from None
    except ValidationError as error:
        raise StationError(f"{path}: {explain(error)}") from None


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
