"""Models and system updates that an operator has put here, for stations to fetch."""

import hashlib
import os
import time
from datetime import datetime
from tempfile import NamedTemporaryFile
from typing import IO, Annotated

from fastapi import APIRouter, HTTPException, Path, Query, Request
from fastapi.concurrency import run_in_threadpool
from pydantic import BaseModel, Json
from sqlalchemy import delete, select

from station.core.commands import SHA256, Install
from station.errors import StationError
from station.vision.bundle import Manifest, for_stations, load_bundle
from station.web.bodies import SmallBody, chunks_up_to, described, described_bytes, parsed
from station.web.gate import at_most
from station.web.records import Items

from . import commands
from .access import Operator, TheFleet
from .database import upsert
from .fleet import Fleet
from .storage import file_key
from .tables import files

MOST_FILE_BYTES = 4 * 10**9
SQUASHFS = b"hsqs"
Sha256 = Annotated[str, Path(pattern=SHA256)]
routes = APIRouter(prefix="/files", tags=["Models and updates"])


class File(BaseModel):
    sha256: str
    name: str
    size: int
    time: datetime
    manifest: Json[Manifest] | None


class Recipients(BaseModel):
    stations: list[str] | None = None
    """All that are not revoked, unless given."""


class Sent(BaseModel):
    queued: list[str]
    refused: dict[str, str]


def listed(fleet: Fleet) -> list[File]:
    rows = fleet.database.rows(select(files).order_by(files.c.time_s.desc()))
    return [File.model_validate({**row._mapping, "time": row.time_s}) for row in rows]


def _find(fleet: Fleet, sha256: str) -> File:
    if file := next((file for file in listed(fleet) if file.sha256 == sha256), None):
        return file
    raise HTTPException(404, "There is no such file.")


def _keep(fleet: Fleet, file: IO[bytes], name: str) -> File:
    manifest = None
    file.seek(0)
    if file.read(len(SQUASHFS)) != SQUASHFS:  # As a RAUC bundle begins.
        try:
            manifest, slim = load_bundle(file.name).manifest, for_stations(file.name)
        except StationError as error:
            raise HTTPException(422, str(error).replace(file.name, name)) from None
        if manifest.subject != "insects":
            raise HTTPException(422, f"That model knows {manifest.subject}, not insects.")
        file.seek(0)
        file.truncate(file.write(slim))
    size = file.seek(0, os.SEEK_END)
    with open(file.name, "rb") as whole:  # noqa: PTH123
        sha256 = hashlib.file_digest(whole, "sha256").hexdigest()
        whole.seek(0)
        fleet.storage.put(file_key(sha256), whole)
    row = {"sha256": sha256, "name": name, "size": size, "time_s": time.time()}
    with fleet.database.writing() as db:
        upsert(db, files, [row | {"manifest": manifest and manifest.model_dump_json()}])
    return _find(fleet, sha256)


@routes.get("")
def all_files(fleet: TheFleet) -> Items[File]:
    return Items(items=listed(fleet))


@routes.post(
    "",
    status_code=201,
    dependencies=[at_most()],
    openapi_extra=described_bytes("application/octet-stream"),
)
async def add_file(
    name: Annotated[str, Query(pattern=r"^[^\x00-\x1f\x7f-\x9f]{1,200}$")],
    request: Request,
    fleet: TheFleet,
) -> File:
    """The body is a model's ZIP, or a system update."""
    with NamedTemporaryFile() as file:
        async for chunk in chunks_up_to(request, MOST_FILE_BYTES, "A file"):
            file.write(chunk)
        return await run_in_threadpool(_keep, fleet, file, name)


@routes.post("/{sha256}/send", status_code=202, openapi_extra=described(Recipients))
def send(sha256: Sha256, body: SmallBody, fleet: TheFleet, user: Operator) -> Sent:
    """Queues a command for each station, which fetches the file, checks it and switches."""
    file, wanted = _find(fleet, sha256), parsed(body, Recipients).stations
    known = [s.id for s in fleet.stations() if not s.revoked]
    sent = Sent(queued=[], refused={})
    for station in dict.fromkeys(known if wanted is None else wanted):
        order = Install(action="install_model" if file.manifest else "update", file=sha256)
        try:
            if station not in known:
                raise StationError("There is no such station, or its token is revoked.")
            commands.queue(fleet.database, station, order, user.name)
            sent.queued.append(station)
        except StationError as error:
            sent.refused[station] = str(error)
    fleet.dispatcher.bell.set()
    return sent


@routes.delete("/{sha256}", status_code=204)
def remove_file(sha256: Sha256, fleet: TheFleet) -> None:
    fleet.database.write(delete(files).where(files.c.sha256 == _find(fleet, sha256).sha256))
    fleet.storage.delete(file_key(sha256))
