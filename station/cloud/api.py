"""The routes for stations and their commands. Those for their records are the station's own."""

import json
from collections.abc import Iterator
from datetime import timedelta
from itertools import dropwhile
from typing import Annotated, Literal

from fastapi import APIRouter, Depends, HTTPException, Query
from fastapi.responses import StreamingResponse
from pydantic import BaseModel, JsonValue

from station.archive import nights_of
from station.core.commands import AnyCommand
from station.export.tables import StationNights, nights_csv
from station.insight.nights import night_of
from station.web.bodies import SmallBody, described, parsed, users_mistakes
from station.web.common import ARCHIVE_ROUTES
from station.web.records import Items, Limit, OptionalDay
from station.web.season import attachment

from . import commands
from .access import OneStation, Operator, TheFleet, archive_of
from .archive import nights_across
from .commands import Order
from .enrolment import Card
from .overview import Station

routes = APIRouter(tags=["Stations"])
one = APIRouter(prefix="/stations/{station}", dependencies=[Depends(archive_of)])


class NewStation(BaseModel):
    id: str


def _csv(name: str, stations: Iterator[StationNights]) -> StreamingResponse:
    return StreamingResponse(nights_csv(stations), media_type="text/csv", headers=attachment(name))


@routes.get("/stations")
def stations(fleet: TheFleet) -> Items[Station]:
    """Those that need a visit first."""
    return Items(items=fleet.stations())


@routes.post("/stations", status_code=201, openapi_extra=described(NewStation))
def add_station(body: SmallBody, fleet: TheFleet) -> Card:
    with users_mistakes():
        return fleet.enrolment.add(parsed(body, NewStation).id.strip())


@routes.get("/nights.csv", response_class=StreamingResponse)
def all_nights(
    fleet: TheFleet, count: Annotated[int, Query(alias="nights", ge=1, le=3660)] = 366
) -> StreamingResponse:
    """Each station's last nights, from its first with a record, without the weather."""

    def each() -> Iterator[StationNights]:
        for station in fleet.stations():
            last = night_of(station.local_time)
            [nights] = nights_across(
                fleet.database, [station], last - timedelta(count - 1), last
            ).values()
            known = dropwhile(lambda night: night.state == "did_not_run", nights)
            yield StationNights(
                station.id, bool(station.status and station.status.simulated), known
            )

    return _csv("nights.csv", each())


@one.get("")
def station(archive: OneStation) -> Station:
    return archive.station


@one.post("/token")
def renew_token(archive: OneStation, fleet: TheFleet) -> Card:
    """The old one stops working."""
    return fleet.enrolment.renew(archive.station.id)


@one.delete("/token", status_code=204)
def revoke_token(archive: OneStation, fleet: TheFleet) -> None:
    fleet.enrolment.revoke(archive.station.id)


@one.post("/commands", status_code=202, openapi_extra=described(AnyCommand))
def command(body: SmallBody, archive: OneStation, fleet: TheFleet, user: Operator) -> Order:
    """It waits for the station until `expires`."""
    with users_mistakes():
        given = parsed(body, AnyCommand)  # type: ignore[arg-type, var-annotated]
        order = commands.queue(fleet.database, archive.station.id, given, user.name)
    fleet.dispatcher.bell.set()
    return order


@one.get("/commands")
def orders(archive: OneStation, fleet: TheFleet, limit: Limit = 50) -> Items[Order]:
    return Items(items=commands.orders(fleet.database, archive.station.id, limit))


@one.get("/commands/{command_id:path}")
def order(command_id: str, archive: OneStation, fleet: TheFleet) -> Order:
    if command_id.isprintable():
        for found in commands.orders(fleet.database, archive.station.id, 1, command_id):
            return found
    raise HTTPException(404, "There is no command with that id.")


@one.get("/nights.csv", response_class=StreamingResponse)
def nights(
    archive: OneStation, first: OptionalDay = None, last: OptionalDay = None
) -> StreamingResponse:
    about = archive.about()
    own = StationNights(about.station, about.simulated, nights_of(archive, first, last))
    return _csv(f"{about.station}-nights.csv", iter([own]))


for shared in ARCHIVE_ROUTES:
    one.include_router(shared)


@one.get("/{table}")
def log(
    table: Literal["telemetry", "events"], archive: OneStation, limit: Limit = 50
) -> Items[JsonValue]:
    """Newest first."""
    return Items(items=[json.loads(record) for record in archive.latest(table, limit)])


routes.include_router(one)
