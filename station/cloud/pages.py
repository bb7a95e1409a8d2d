"""The dashboard. Its buttons and forms call the API."""

import json
import time
from collections import Counter
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, Query
from fastapi.responses import HTMLResponse

from station.config import Settings
from station.core.machine import Actuator
from station.insight.nights import added, dates, night_of, total_of
from station.web.common import HEADERS
from station.web.records import find_capture
from station.web.season_page import season_html, templates
from station.web.wording import photo_view, trap_view
from station.words import speaking

from . import commands, files, tables
from .access import Anyone, OneStation, TheFleet
from .accounts import User
from .archive import nights_across
from .overview import ago

TEMPLATES = Path(__file__).with_name("templates")
STATIONS_A_PAGE = 40
NIGHTS_ACROSS = 14
PHOTOS_A_PAGE = 6
ORDERS_SHOWN = 20
SHADES = 4
say = speaking("en")
routes = APIRouter(include_in_schema=False, default_response_class=HTMLResponse)


def page(name: str, user: User | None, status_code: int = 200, **facts: object) -> HTMLResponse:
    html = (
        templates(TEMPLATES)
        .get_template(name)
        .render(
            facts,
            user=user,
            may_change=bool(user and user.role == "operator"),
            since=lambda then: ago(time.time() - then.timestamp()),
            pretty=lambda value: json.dumps(value, indent=1, ensure_ascii=False),
        )
    )
    return HTMLResponse(html, status_code, HEADERS | {"Cache-Control": "no-store"})


def prepare() -> None:
    """So that the first page is as quick as the others."""
    for environment in (templates(), templates(TEMPLATES)):
        for name in environment.list_templates():
            environment.get_template(name)


@routes.get("/login")
async def login() -> HTMLResponse:
    return page("login.html", None)


@routes.get("/")
def fleet_page(
    user: Anyone,
    fleet: TheFleet,
    find: str = "",
    label: str = "",
    skip: Annotated[int, Query(ge=0)] = 0,
) -> HTMLResponse:
    everyone = fleet.stations()
    wanted = find.strip().casefold()
    found = [
        s for s in everyone if wanted in f"{s.id} {s.place} {' '.join(s.needs_visit)}".casefold()
    ]
    shown = found[skip : skip + STATIONS_A_PAGE]
    # The commonest, so that one wrong clock does not move the table for all.
    tonights = Counter(night_of(s.local_time) for s in everyone if s.status and not s.is_silent)
    last = max(tonights, key=lambda n: (tonights[n], n), default=datetime.now(UTC).date())
    first = last - timedelta(days=NIGHTS_ACROSS - 1)
    nights = nights_across(fleet.database, shown, first, last)
    counts = [night.counts for own in nights.values() for night in own if night.counts]
    most = max([1, *(total_of(own, label) for own in counts)])
    return page(
        "fleet.html",
        user,
        total=sum(not s.revoked for s in everyone),
        to_visit=sum(bool(s.needs_visit) for s in everyone),
        stations=shown,
        days=dates(first, last),
        nights=nights,
        labels=sorted({*added(counts), label} - {""}),
        shade=lambda c: -(-SHADES * total_of(c, label) // most),
        asked={"find": find, "label": label},
        earlier=max(0, skip - STATIONS_A_PAGE) if skip else None,
        later=skip + STATIONS_A_PAGE if skip + STATIONS_A_PAGE < len(found) else None,
    )


@routes.get("/stations/{station}")
def station_page(user: Anyone, archive: OneStation) -> HTMLResponse:
    station = archive.station
    return page(
        "station.html",
        user,
        station=station,
        trap=station.status and trap_view(station.status, say),
        season=season_html(
            archive, "en", f"{station.path}/review", may_change=user.role == "operator"
        ),
    )


@routes.get("/stations/{station}/photos")
def photos_page(user: Anyone, archive: OneStation, before: str | None = None) -> HTMLResponse:
    captures = archive.captures(PHOTOS_A_PAGE + 1, before and find_capture(archive, before).id)
    scouting = [] if before else archive.latest_scouting(PHOTOS_A_PAGE)
    sizes = archive.photo_sizes(tables.captures, [capture.id for capture in captures])
    sizes |= archive.photo_sizes(tables.scouting, [record.id for record in scouting])
    return page(
        "photos.html",
        user,
        station=archive.station,
        captures=[(c, photo_view(c, say)) for c in captures[:PHOTOS_A_PAGE]],
        scouting=[(record, photo_view(record, say)) for record in scouting],
        sizes=sizes,
        more=len(captures) > PHOTOS_A_PAGE,
    )


@routes.get("/stations/{station}/review")
def review_page(user: Anyone, archive: OneStation) -> HTMLResponse:
    return page("review.html", user, station=archive.station)


@routes.get("/stations/{station}/control")
def control_page(user: Anyone, archive: OneStation, fleet: TheFleet) -> HTMLResponse:
    station = archive.station
    settings = {
        f"{name}.{key}": type(getattr(Settings(), name)).model_fields[key].description
        for name, values in Settings().values().items()
        for key in values
    }
    return page(
        "control.html",
        user,
        station=station,
        trap=station.status and trap_view(station.status, say),
        orders=commands.orders(fleet.database, station.id, ORDERS_SHOWN),
        settings=settings,
        actuators=list(Actuator),
    )


@routes.get("/files")
def files_page(user: Anyone, fleet: TheFleet) -> HTMLResponse:
    stations = fleet.stations()
    names = sorted(station.id for station in stations if not station.revoked)
    return page("files.html", user, files=files.listed(fleet), names=names)


@routes.get("/people")
def people_page(user: Anyone, fleet: TheFleet) -> HTMLResponse:
    return page(
        "people.html", user, users=fleet.accounts.everyone() if user.role == "operator" else []
    )
