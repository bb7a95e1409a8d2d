"""What waits to be sent. A letter goes only when the other side has confirmed it."""

import secrets
import sqlite3
import threading
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from enum import IntEnum
from typing import Literal

from .database import Database, remember_in
from .enrolment import ENROLMENT_KEY, parted_s

Destination = Literal["broker", "cloud", "photos"]


class Turn(IntEnum):
    """The order after an outage. Each refusal puts a letter one turn further back."""

    ANSWER = -1
    NEWS = 0
    ROUTINE = 1
    REFUSED = 2


# Each is both a table and a topic, with the SQL for a record's turn.
HISTORY = {
    "captures": f"{Turn.NEWS}",
    "scouting": f"{Turn.NEWS}",
    "events": f"iif(json_extract(record, '$.kind') = 'phase', {Turn.ROUTINE}, {Turn.NEWS})",
    "hours": f"{Turn.ROUTINE}",
    "telemetry": f"{Turn.ROUTINE}",
}
# With its history a new fleet server gets so many photos. It can ask for any other.
PHOTOS_INTRODUCED = 50
ANSWERS_REPEATED = 50
ADD = "INSERT INTO outbox (bound_for, topic, payload, turn) SELECT"


@dataclass(frozen=True)
class Letter:
    """For a photo, the topic is its record's, and the payload that record's id."""

    number: int
    topic: str
    payload: str
    turn: int


def skip_numbers(db: sqlite3.Connection) -> None:
    """For a copy of a database, lest a late acknowledgement of the original's fit a new letter."""
    db.execute("DELETE FROM sqlite_sequence WHERE name = 'outbox'")
    query = "INSERT INTO sqlite_sequence SELECT 'outbox', coalesce(max(number), 0) + ? FROM outbox"
    db.execute(query, (10**8 + secrets.randbelow(10**9),))


class Outbox:
    def __init__(self, database: Database) -> None:
        self._database = database
        self.destinations: Collection[Destination] = ()
        # Each reader adds an event of its own, to be woken by.
        self.bells: set[threading.Event] = set()

    def post(self, db: sqlite3.Connection, topic: str, payload: str, turn: Turn) -> None:
        """Within the transaction that stores the record."""
        for destination in set(self.destinations) - {"photos"}:
            self._add(db, destination, topic, payload, turn)

    def post_row(self, db: sqlite3.Connection, table: str, number: int | None) -> None:
        query = f"SELECT record, {HISTORY[table]} FROM {table} WHERE number = ?"
        self.post(db, table, *db.execute(query, (number,)).fetchone())

    def post_photo(self, db: sqlite3.Connection, topic: str, record_id: str) -> None:
        if "photos" in self.destinations:
            self._add(db, "photos", topic, record_id, Turn.NEWS)

    def _add(self, db: sqlite3.Connection, *row: object) -> None:
        db.execute(f"{ADD} ?, ?, ?, ?", row)
        for bell in list(self.bells):
            bell.set()

    def withdraw(self, payloads: Collection[str]) -> None:
        if payloads:
            waiting = self._database.rows("SELECT number, payload FROM outbox")
            self.confirm(number for number, payload in waiting if payload in payloads)

    def backlog(self) -> int:
        query = "SELECT count(*) FROM outbox WHERE bound_for = ?"
        return sum(int(self._database.column(query, to)[0]) for to in self.destinations)

    def first_turn(self, destination: Destination) -> int | None:
        query = "SELECT min(turn) FROM outbox WHERE bound_for = ?"
        turn: int | None = self._database.rows(query, destination)[0][0]
        return turn

    def letters(self, destination: Destination, most: int) -> list[Letter]:
        """In turn. Of photos the newest go first, as they are the ones that people look at."""
        order = f"ORDER BY turn, number {'DESC' if destination == 'photos' else ''}"
        return self._letters(f"bound_for = ? {order} LIMIT ?", destination, most)

    def _letters(self, condition: str, *values: object) -> list[Letter]:
        query = f"SELECT number, topic, payload, turn FROM outbox WHERE {condition}"
        return self._database.parsed(Letter, query, *values)

    def confirm(self, numbers: Iterable[int]) -> None:
        with self._database.transaction() as db:
            db.executemany("DELETE FROM outbox WHERE number = ?", zip(numbers))

    def postpone(self, number: int) -> None:
        query = "UPDATE outbox SET turn = max(turn + 1, ?) WHERE number = ?"
        self._database.rows(query, Turn.REFUSED, number)

    def postponed(self, destination: Destination) -> list[int]:
        query = "SELECT number FROM outbox WHERE bound_for = ? AND turn >= ?"
        return [number for (number,) in self._database.rows(query, destination, Turn.REFUSED)]

    def letter(self, number: int) -> Letter | None:
        return next(iter(self._letters("number = ?", number)), None)

    def serve(self, destinations: Collection[Destination]) -> None:
        self.destinations = destinations
        # The fleet server misses what happens from here on, so it has to be introduced again.
        if "cloud" not in destinations and self._database.recall(ENROLMENT_KEY):
            self._database.remember(ENROLMENT_KEY, None)

    def introduce(self, enrolment: str) -> None:
        """A fleet server that is new, or restored from a backup, gets all the records, once."""
        if (known := self._database.recall(ENROLMENT_KEY)) == enrolment:
            return
        since_s = parted_s(known, enrolment)
        with self._database.transaction() as db:
            db.execute("DELETE FROM outbox WHERE bound_for = 'cloud' AND topic != 'cmd/result'")
            for table, turn in HISTORY.items():
                settled = "WHERE state != 'waiting'" if table == "captures" else ""
                db.execute(
                    f"{ADD} 'cloud', '{table}', record, {turn}"
                    f" FROM {table} {settled} ORDER BY number"
                )
            if since_s is not None:
                db.execute(
                    f"{ADD} 'cloud', 'cmd/result', answer, {Turn.NEWS} FROM commands"
                    " ORDER BY rowid DESC LIMIT ?",
                    (ANSWERS_REPEATED,),
                )
            self._introduce_photos(db, since_s)
            remember_in(db, ENROLMENT_KEY, enrolment)

    def _introduce_photos(self, db: sqlite3.Connection, since_s: int | None) -> None:
        def post(table: str, condition: str, value: int) -> None:
            if "photos" in self.destinations:
                db.execute(
                    f"{ADD} 'photos', '{table}', id, {Turn.NEWS} FROM {table} WHERE {condition}"
                    " AND id NOT IN (SELECT payload FROM outbox WHERE bound_for = 'photos')"
                    " ORDER BY number",
                    (value,),
                )

        if since_s is not None:
            post("captures", "sent_s >= ?", since_s)
            post("scouting", "sent_s >= ?", since_s)
        # Or a full card would drop first, and without a word, what the server no longer has.
        forget = "UPDATE captures SET sent = NULL, sent_s = NULL WHERE sent_s >= ?"
        db.execute(forget, (since_s or 0,))
        newest = "SELECT number FROM captures WHERE state != 'waiting' ORDER BY 1 DESC LIMIT ?"
        post("captures", f"sent IS NULL AND number IN ({newest})", PHOTOS_INTRODUCED)
