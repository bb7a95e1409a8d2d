"""Commands for stations: queued here until they are answered, or expire."""

import time
from datetime import UTC, datetime, timedelta
from typing import Literal

from pydantic import BaseModel, Json, JsonValue
from sqlalchemy import ColumnElement, Connection, func, select, update

from station.core.commands import MAX_COMMAND_BYTES, Answer, Command, Errand, Power, as_logged
from station.core.operator import only_switches_off
from station.errors import StationError
from station.limits import Limiter, TooMany

from .database import AnyRow, Database, inserting
from .tables import commands, stations

State = Literal["queued", "accepted", "done", "failed", "expired"]
# What moves something must not happen hours after it was meant to.
MOVING_EXPIRES = timedelta(minutes=10)
OTHERS_EXPIRE = timedelta(days=1)
LONGEST_WAIT = timedelta(days=7)
MOST_QUEUED = 50
# Slower than a station takes them, as one that it leaves unanswered is published again and again.
BY_STATION = Limiter(200, 120, "commands")


class Order(BaseModel):
    """A command on its way. One that the station has rejected has `failed`."""

    id: str
    state: State
    command: Json[dict[str, JsonValue]]
    sender: str
    time: datetime
    expires: datetime
    reason: str | None
    capture: str | None
    result: JsonValue


def _order(row: AnyRow) -> Order:
    answer = Answer.model_validate_json(row.answer) if row.answer else None
    overdue = row.state == "queued" and row.expires_s <= time.time()
    return Order(
        id=row.id,
        state="expired" if overdue else row.state,
        command=row.shown,
        sender=row.sender,
        time=row.time_s,
        expires=row.expires_s,
        reason=answer and answer.reason,
        capture=answer and answer.capture,
        result=answer and answer.result,
    )


def orders(database: Database, station: str, limit: int, only: str | None = None) -> list[Order]:
    """Newest first."""
    query = select(commands).where(commands.c.station == station)
    query = query if only is None else query.where(commands.c.id == only)
    return list(map(_order, database.rows(query.order_by(commands.c.number.desc()).limit(limit))))


def queue(database: Database, station: str, command: Command | Errand, sender: str) -> Order:
    """An id that is known gives that command, and queues nothing."""
    now = datetime.now(UTC)
    usual = MOVING_EXPIRES if isinstance(command, Command | Power) else OTHERS_EXPIRE
    expires = min(command.expires or now + usual, now + LONGEST_WAIT)
    command = command.model_copy(update={"expires": expires})
    if len((payload := command.model_dump_json()).encode()) > MAX_COMMAND_BYTES:
        raise StationError(f"A command may have {MAX_COMMAND_BYTES} bytes at most.")
    # A step towards the safe state counts apart from any other, and has places kept for it.
    is_safer = isinstance(command, Command) and only_switches_off(command)
    BY_STATION.admit((station, is_safer and command.model_dump_json(exclude={"id", "expires"})))
    row = {"station": station, "id": command.id, "sender": sender, "state": "queued"}
    times = {"time_s": now.timestamp(), "expires_s": expires.timestamp(), "published_s": 0}
    with database.writing() as db:
        if not db.scalar(select(stations.c.token_hash).where(stations.c.id == station)):
            raise StationError(f"The token of {station} is revoked.")
        waiting = select(func.count()).where(commands.c.station == station, _is_waiting())
        if (db.scalar(waiting) or 0) >= MOST_QUEUED * (1 + is_safer):
            raise TooMany(f"commands are waiting for {station}", 60)
        insert = inserting(db, commands).on_conflict_do_nothing()
        db.execute(insert, row | times | {"payload": payload, "shown": as_logged(command)})
    return orders(database, station, 1, command.id)[0]


def _is_waiting() -> ColumnElement[bool]:
    return (commands.c.state == "queued") & (commands.c.expires_s > time.time())


def waiting(database: Database) -> list[AnyRow]:
    """Of every station whose token holds, oldest first."""
    query = select(commands, stations.c.token_hash).where(
        _is_waiting(), commands.c.station == stations.c.id, stations.c.token_hash.is_not(None)
    )
    return list(database.rows(query.order_by(commands.c.number)))


def claim(database: Database, row: AnyRow) -> bool:
    """Whether this worker is the one to publish it this time."""
    same = (commands.c.number == row.number) & (commands.c.published_s == row.published_s)
    return bool(database.write(update(commands).where(same).values(published_s=time.time())))


def expire(database: Database) -> None:
    overdue = (commands.c.state == "queued") & (commands.c.expires_s <= time.time())
    database.write(update(commands).where(overdue).values(state="expired", payload=None))


def note_answer(db: Connection, station: str, answer: Answer) -> None:
    """Answers may come twice, late, or out of order. What the station did is what counts."""
    if not answer.id or "\0" in answer.id:
        return
    earlier = ["queued", "expired"] + ["accepted"] * (answer.status in ("done", "failed"))
    state = "failed" if answer.status == "rejected" else answer.status
    db.execute(
        update(commands)
        .where(commands.c.station == station, commands.c.id == answer.id)
        .where(commands.c.state.in_(earlier))
        .values(state=state, answer=answer.model_dump_json(), payload=None)
    )
