"""The routes of the season: nights, advice, visits, the set-up, the report and the exports."""

import os
import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from typing import IO, Annotated
from urllib.parse import quote

from fastapi import APIRouter, HTTPException, Query, Request
from fastapi.responses import HTMLResponse, StreamingResponse
from pydantic import BaseModel, ConfigDict, Field

from station.archive import (
    Day,
    Setup,
    SetupChange,
    nights_of,
    season_of,
    setup_of,
    species_of,
    visits_of,
)
from station.export.archive import Format, exporter
from station.insight.nights import Night
from station.insight.season import Season
from station.insight.species import candidates
from station.records import EventRecord, Visit
from station.words import Language

from .bodies import SmallBody, described, parsed, users_mistakes
from .gate import at_most
from .records import Items, OptionalDay, Records
from .season_page import report_html, season_html

BLOCK_BYTES = 256 * 1024
MOST_THRESHOLDS = 100
routes = APIRouter()


class GivenVisit(BaseModel):
    model_config = ConfigDict(extra="forbid")

    what: Visit
    note: str = Field("", max_length=500)
    day: Day | None = None


@routes.get("/nights")
def nights(archive: Records, first: OptionalDay = None, last: OptionalDay = None) -> Items[Night]:
    """Oldest first, and tonight last. Empty `counts` are a zero only in `counted_hours`."""
    every = nights_of(archive, first, last)
    return Items(items=[replace(night, counts=night.counts or {}) for night in every])


@routes.get("/season")
def season(archive: Records) -> Season:
    return season_of(archive, archive.about().now)


@routes.get("/season/setup")
def setup(archive: Records) -> Setup:
    return setup_of(archive)


@routes.patch("/season/setup", dependencies=[at_most()], openapi_extra=described(SetupChange))
def change_setup(archive: Records, body: SmallBody) -> Setup:
    given, species = parsed(body, SetupChange), species_of(archive)[0]
    for label, key in given.species.items():
        if key and key not in candidates(species).get(label, []):
            raise HTTPException(422, f"{key} is no species of the class {label}.")
    for key, total in given.totals.items():
        if total and (key not in species or total.day > archive.about().now.date()):
            raise HTTPException(422, "A total needs a known species, and a day that has come.")
    if len(setup_of(archive).thresholds | given.thresholds) > MOST_THRESHOLDS:
        raise HTTPException(422, f"There may be {MOST_THRESHOLDS} thresholds at most.")
    archive.note("season", "setup", given.model_dump_json(exclude_defaults=True))
    return setup_of(archive)


@routes.get("/visits")
def visits(archive: Records) -> Items[EventRecord]:
    return Items(items=visits_of(archive))


@routes.post(
    "/visits", status_code=204, dependencies=[at_most()], openapi_extra=described(GivenVisit)
)
def log_visit(archive: Records, body: SmallBody) -> None:
    visit = parsed(body, GivenVisit)
    archive.note("visit", visit.what, visit.note, visit.day or archive.about().now.date())


@routes.get("/view/season", include_in_schema=False)
def season_view(archive: Records, lang: Language = "en") -> HTMLResponse:
    return HTMLResponse(season_html(archive, lang, "#review", may_change=True))


def attachment(name: str) -> dict[str, str]:
    return {"Content-Disposition": f"attachment; filename*=UTF-8''{quote(name, safe='')}"}


@routes.get("/report", response_class=HTMLResponse)
def report(archive: Records, last: OptionalDay = None, lang: Language = "en") -> HTMLResponse:
    """A page to print, of the seven nights up to `last`."""
    name = attachment(f"{archive.about().station}-report.html")
    return HTMLResponse(report_html(archive, last, lang), headers=name)


def _piped(write: Callable[[IO[bytes]], None]) -> Iterator[bytes]:
    """A season's photos fit neither in memory nor, twice, on the card."""
    reading, writing = os.pipe()
    finished = threading.Event()

    def pour() -> None:
        with suppress(BrokenPipeError), os.fdopen(writing, "wb") as file:
            write(file)
            finished.set()

    threading.Thread(target=pour, daemon=True).start()
    with os.fdopen(reading, "rb") as file:
        while block := file.read(BLOCK_BYTES):
            yield block
    if not finished.is_set():  # So the download fails, and does not pass for a whole one.
        raise OSError("The export broke off.")


@routes.get("/data.zip", response_class=StreamingResponse, dependencies=[at_most()])
def download(
    archive: Records,
    request: Request,
    kind: Annotated[Format, Query(alias="format")] = "csv",
    first: OptionalDay = None,
    last: OptionalDay = None,
) -> StreamingResponse:
    with users_mistakes():
        write = exporter(archive, kind, first, last, request.state.user)
    name = attachment(f"{archive.about().station}-{kind}.zip")
    return StreamingResponse(_piped(write), media_type="application/zip", headers=name)
