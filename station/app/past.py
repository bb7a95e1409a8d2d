"""Gives a new simulated station a season behind it, so that there is something to look at."""

from datetime import UTC, datetime, timedelta
from uuid import uuid4

from station.archive import SetupChange
from station.insight.hours import rounded
from station.insight.nights import night_of
from station.records import CaptureRecord, HourRecord
from station.sim.season import LOCAL_SPECIES, simulated_season
from station.store import Store

from .journal import Journal

MODEL = "simulated season"


def seed_season(now: datetime, photo: bytes, store: Store, journal: Journal) -> None:
    """Its captures have counts, but neither photos nor boxes. One real photo follows them."""
    if store.last_record():
        return
    past = simulated_season(night_of(now) - timedelta(days=1), zone=now.tzinfo or UTC)
    blank = {"command": None, "has_photo": False, "mid_batch": False}
    captures = (
        journal.stamp(
            CaptureRecord,
            id=str(uuid4()),
            time=batch.time,
            lamp_s=batch.lamp_s,
            model=MODEL,
            problem="The camera did not answer." if batch.counts is None else None,
            counts=batch.counts,
            new_counts=batch.counts,
            **blank,
        )
        for batch in past.batches
    )
    hours = (journal.stamp(HourRecord, time=hour.start, hour=rounded(hour)) for hour in past.hours)
    store.add_past(captures, hours)
    journal.note("season", "setup", SetupChange(species={**LOCAL_SPECIES}).model_dump_json())
    journal.note("visit", "lamp_changed", "", max(past.downtime) + timedelta(days=1))
    latest = journal.stamp(CaptureRecord, id=str(uuid4()), **blank | {"has_photo": True})
    store.add_capture(latest, photo)
