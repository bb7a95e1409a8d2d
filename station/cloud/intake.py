"""Stores what stations send, by either way. A message that comes again is stored once."""

import hashlib
import json
import time
from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

from pydantic import ValidationError
from sqlalchemy import Connection, Table, bindparam, delete, select, update

from station.core.commands import Answer
from station.errors import explain
from station.insight.hours import HOUR_S
from station.insight.nights import night_of
from station.records import (
    CaptureRecord,
    EventRecord,
    HourRecord,
    Offline,
    Record,
    ScoutingRecord,
    Status,
    Telemetry,
)
from station.uplink.messages import MOST_MESSAGE_BYTES, TOPICS, Acknowledgement

from . import tables
from .catches import save_captures
from .commands import note_answer
from .database import Database, upsert

YEARS = range(1969, 2200)
BY_BROKER = "mqtt"


class Arrival(NamedTuple):
    station: str
    number: int
    topic: str
    payload: str | bytes


class Unfit(Exception):
    pass


def _key(*facts: object) -> int:
    return int.from_bytes(hashlib.sha256(repr(facts).encode()).digest()[:8], signed=True)


def event_row(event: EventRecord) -> dict[str, Any]:
    key = _key(event.boot_id, event.uptime_s, event.kind, event.value, event.message)
    return _row(event) | {"key": key, "kind": event.kind}


def _row(record: Record) -> dict[str, Any]:
    time_s = record.time.timestamp()
    return {"station": record.station, "time_s": time_s, "record": record.model_dump_json()}


class _Intake:
    """One transaction's worth. It holds the lock on its stations' rows."""

    def __init__(self, db: Connection, names: set[str], *, by_broker: bool) -> None:
        self._db, self._by_broker, table = db, by_broker, tables.stations
        query = select(table).where(table.c.id.in_(names), table.c.token_hash.is_not(None))
        # In order, so that two workers never wait for each other.
        rows = db.execute(query.order_by(table.c.id).with_for_update()).mappings()
        self.stations = {row["id"]: dict(row) for row in rows}
        self._rows: dict[Table, list[dict[str, Any]]] = defaultdict(list)
        self._captures: list[CaptureRecord] = []
        self._taken_back: list[dict[str, Any]] = []

    def _read(self, arrival: Arrival) -> Record | Offline | Answer:
        if arrival.topic not in TOPICS:
            raise Unfit(f"{arrival.topic!r:.40} is not a known topic.")
        if len(arrival.payload) > MOST_MESSAGE_BYTES:
            raise Unfit(f"A message may have {MOST_MESSAGE_BYTES} bytes at most.")
        try:
            message: Record | Offline | Answer = TOPICS[arrival.topic].validate_json(
                arrival.payload
            )
        except ValidationError as error:
            raise Unfit(explain(error)) from None
        if isinstance(message, Record) and message.time.year not in YEARS:
            raise Unfit(f"The year {message.time.year} cannot be right.")
        if isinstance(message, Answer) or message.station == arrival.station:
            return message
        # A record from before the station got its name is its own. One under another's is not.
        theirs = select(tables.stations.c.id).where(tables.stations.c.id == message.station)
        if arrival.topic == "status" or self._db.scalar(theirs):
            raise Unfit(f"The token is that of {arrival.station}, and station.id is not.")
        return message.model_copy(update={"station": arrival.station})

    def add(self, arrival: Arrival) -> None:
        message, station = self._read(arrival), self.stations[arrival.station]
        if isinstance(message, Offline):
            station["link"] = None if station["link"] == BY_BROKER else station["link"]
            return
        station["heard_s"] = time.time()
        if self._by_broker:
            station["link"] = BY_BROKER
        match message:
            case Answer():
                note_answer(self._db, arrival.station, message)
            case Status():
                self._note_status(station, message)
            case Telemetry():
                row = _row(message) | {"key": _key(message.boot_id, message.uptime_s)}
                self._rows[tables.telemetry].append(row)
                if row["time_s"] > (station["latest_s"] or 0):
                    station.update(latest=row["record"], latest_s=row["time_s"])
            case CaptureRecord():
                self._captures.append(message)
                station["has_news"] = True
                if message.counts is not None:
                    # One that lies ahead of the station's present came from a wrong clock.
                    known_s = station["counted_s"] or 0
                    is_ahead = known_s > (station["latest_s"] or known_s) + HOUR_S
                    station["counted_s"] = max(0 if is_ahead else known_s, message.time.timestamp())
            case ScoutingRecord():
                self._rows[tables.scouting].append(_row(message) | {"id": message.id})
            case EventRecord():
                self._rows[tables.events].append(event_row(message))
            case HourRecord() if self._knows_more_of(message):
                pass
            case HourRecord(hour=hour):
                about = {"night": night_of(message.time), "lamp_s": hour.lamp_s}
                self._rows[tables.hours].append(row := _row(message) | about)
                # At noon a night is over, and only a finished night can start a flight.
                station["has_news"] |= message.time.hour == 12
                if not hour.observed_s:
                    self._taken_back.append(row)

    def _knows_more_of(self, told: HourRecord) -> bool:
        """A station restored from a backup sends the start of an hour that is here whole."""
        if self._taken_back or not told.hour.observed_s:
            return False
        own = select(tables.hours.c.record).filter_by(
            station=told.station, night=night_of(told.time), time_s=told.time.timestamp()
        )
        if not (known := self._db.scalar(own)):
            return False
        return told.hour.observed_s < HourRecord.model_validate_json(known).hour.observed_s

    def _note_status(self, station: dict[str, Any], status: Status) -> None:
        # Two workers may get two statuses in the wrong order.
        before = json.loads(station["status"] or "{}")
        if before.get("boot_id") != status.boot_id or before["uptime_s"] <= status.uptime_s:
            text = status.model_dump_json()
            station.update(status=text, latest=text, latest_s=status.time.timestamp())

    def save(self) -> None:
        for table, rows in self._rows.items():
            upsert(self._db, table, rows)
        save_captures(self._db, self._captures)
        hours = tables.hours.c
        for row in self._taken_back:
            same = (hours[key] == row[key] for key in ("station", "night", "time_s", "record"))
            self._db.execute(delete(tables.hours).where(*same))
        kept = ("heard_s", "link", "status", "latest", "latest_s", "counted_s", "has_news")
        rows = [{"name": n} | {key: row[key] for key in kept} for n, row in self.stations.items()]
        if rows:
            by_name = tables.stations.c.id == bindparam("name")
            self._db.execute(update(tables.stations).where(by_name), rows)


def take_in(
    database: Database, arrivals: Sequence[Arrival], *, by_broker: bool
) -> dict[str, Acknowledgement]:
    """Returns when they are safe. A station that is unknown or revoked gets no answer."""
    with database.writing() as db:
        intake = _Intake(db, {arrival.station for arrival in arrivals}, by_broker=by_broker)
        replies = {n: Acknowledgement(enrolment=s["enrolment"]) for n, s in intake.stations.items()}
        for arrival in arrivals:
            if reply := replies.get(arrival.station):
                try:
                    intake.add(arrival)
                    reply.stored.append(arrival.number)
                except Unfit as unfit:
                    reply.refused[arrival.number] = str(unfit)
        intake.save()
    return replies
