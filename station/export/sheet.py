"""One CSV file in a ZIP."""

import csv
import io
import shutil
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from tempfile import TemporaryFile
from typing import IO
from zipfile import ZipFile

Row = Mapping[str, object]
AddRow = Callable[[Row], None]
# A spreadsheet would run text that begins like this.
FORMULA = ("=", "+", "-", "@")


def cells(row: Row, columns: Sequence[str]) -> list[object]:
    return [
        f"'{value}" if isinstance(value, str) and value.lstrip().startswith(FORMULA) else value
        for value in map(row.get, columns)
    ]


def _entry(archive: ZipFile, name: str) -> IO[bytes]:
    return archive.open(f"{name}.csv", "w", force_zip64=True)


@contextmanager
def _table(file: IO[bytes], columns: Sequence[str], encoding: str) -> Iterator[AddRow]:
    text = io.TextIOWrapper(file, encoding, "replace", newline="")
    table = csv.writer(text)
    table.writerow(columns)
    yield lambda row: table.writerow(cells(row, columns))
    text.detach()


@contextmanager
def sheet(archive: ZipFile, name: str, columns: Sequence[str], encoding: str) -> Iterator[AddRow]:
    """Gives the function that adds a row."""
    with _entry(archive, name) as entry, _table(entry, columns, encoding) as add:
        yield add


@contextmanager
def waiting_sheet(archive: ZipFile, name: str, columns: Sequence[str]) -> Iterator[AddRow]:
    """Its rows wait on disk while other files are added, since a ZIP takes one at a time."""
    with TemporaryFile() as file:
        with _table(file, columns, "utf-8") as add:
            yield add
        file.seek(0)
        with _entry(archive, name) as entry:
            shutil.copyfileobj(file, entry)
