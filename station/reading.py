"""Reads a file that someone else has made, within a limit."""

import tomllib
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from station.errors import StationError, explain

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
