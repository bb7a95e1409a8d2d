"""The station's data as a ZIP of CSV files, which a spreadsheet opens as they are."""

import csv
import io
import json
import zipfile
from collections.abc import Iterable, Iterator
from dataclasses import fields
from typing import Any

from station.core.machine import Sensors
from station.store import Store

STAMP = ["station", "simulated", "time"]
Row = dict[str, Any]


def _as_text(value: object) -> object:
    """A spreadsheet would run text that begins like a formula."""
    formula = isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{value}" if formula else value


def _by_species(record: Row) -> Iterator[Row]:
    """An empty photo has one row with 0, and one that was not counted has one with no number."""
    counts, new = record["counts"], record.get("new_counts") or {}
    if counts is None:
        yield record
    for label, count in ({"": 0} if counts == {} else counts or {}).items():
        yield record | {"species": label, "count": count, "new": new.get(label, 0)}


def _write(archive: zipfile.ZipFile, name: str, columns: list[str], rows: Iterable[Row]) -> None:
    with io.TextIOWrapper(archive.open(f"{name}.csv", "w"), "utf-8-sig", newline="") as file:
        table = csv.writer(file)
        table.writerow(STAMP + columns)
        table.writerows([_as_text(row.get(key)) for key in STAMP + columns] for row in rows)


def data_zip(store: Store) -> bytes:
    captures, scouting, telemetry, events = (
        map(json.loads, store.history(table))
        for table in ("captures", "scouting", "telemetry", "events")
    )
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, records, columns in [
            ("captures", captures, ["species", "count", "new", "problem"]),
            ("scouting", scouting, ["species", "count", "note"]),
        ]:
            rows = (row for record in records for row in _by_species(record))
            _write(archive, name, ["id", "model", *columns], rows)
        columns = ["mode", "phase", "rain_sleep", *(field.name for field in fields(Sensors))]
        _write(archive, "telemetry", columns, (row | row["sensors"] for row in telemetry))
        _write(archive, "events", ["kind", "value", "message"], events)
    return content.getvalue()
