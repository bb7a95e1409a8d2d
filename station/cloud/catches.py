"""Stores captures, and keeps the catch of each night in step with them."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import date

from pydantic import TypeAdapter
from sqlalchemy import Connection, and_, delete, or_, select

from station.insight.nights import Batch, Catch, catch_of, night_of
from station.records import CaptureRecord
from station.review import BATCH, as_batch, joined

from .database import upsert
from .tables import captures, catches

CATCH = TypeAdapter(Catch)


def save_captures(db: Connection, records: Sequence[CaptureRecord]) -> None:
    """The caller holds the lock on their stations."""
    if not records:
        return
    query = select(captures.c.record).where(
        captures.c.station.in_({record.station for record in records}),
        captures.c.id.in_({record.id for record in records}),
    )
    known = {
        (c.station, c.id): c for c in map(CaptureRecord.model_validate_json, db.scalars(query))
    }
    batches: dict[tuple[str, date], list[Batch]] = defaultdict(list)
    for record in records:
        if before := known.get((record.station, record.id)):
            batches[before.station, night_of(before.time)] = []
            record = joined(record, before.review)
        known[record.station, record.id] = record
        batches[record.station, night_of(record.time)] = []
    rows = [
        {
            "station": capture.station,
            "id": capture.id,
            "time_s": capture.time.timestamp(),
            "night": night_of(capture.time),
            "record": capture.model_dump_json(),
            "batch": BATCH.dump_json(as_batch(capture)).decode(),
        }
        for capture in known.values()
    ]
    upsert(db, captures, rows)

    touched = or_(*(and_(captures.c.station == s, captures.c.night == n) for s, n in batches))
    for row in db.execute(
        select(captures.c.station, captures.c.night, captures.c.batch).where(touched)
    ):
        batches[row.station, row.night].append(BATCH.validate_json(row.batch))
    rows = [
        {"station": station, "night": night, "catch": CATCH.dump_json(catch_of(own)).decode()}
        for (station, night), own in batches.items()
        if own
    ]
    upsert(db, catches, rows)
    # Its captures have been dated anew. Left behind, it would pass for the season's first night.
    for station, night in (place for place, own in batches.items() if not own):
        db.execute(delete(catches).filter_by(station=station, night=night))
