"""The routes that stations call. The token alone says whose data it is."""

import asyncio
import re
import secrets
import time
import zlib
from collections.abc import AsyncIterator
from contextlib import suppress
from typing import Annotated, Literal

import anyio
from fastapi import APIRouter, Depends, Header, HTTPException, Path, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import StreamingResponse
from sqlalchemy import select, update

from station.errors import Unavailable
from station.limits import Limiter, Share
from station.records import ID
from station.uplink.messages import (
    HEARTBEAT_S,
    MOST_BATCH_BYTES,
    MOST_PHOTO_BYTES,
    Acknowledgement,
    Batch,
    PhotoSize,
)
from station.vision.photo import read_photo
from station.web.bodies import body_up_to, described, described_bytes, parsed, users_mistakes
from station.web.gate import MOST_UNDER_WAY, let_in
from station.web.login import Bearer

from . import tables
from .accounts import token_hash
from .files import Sha256
from .fleet import Fleet
from .intake import Arrival, take_in
from .storage import file_key, photo_key

LOOK_S = 1
# A request counts once more for each so many bytes that it brings.
REQUEST_BYTES = 100_000


def _unknown() -> HTTPException:
    return HTTPException(401, "No station has that token.", {"WWW-Authenticate": "Bearer"})


def _unpacked(body: bytes) -> bytes:
    """Stops just past the limit."""
    try:
        return zlib.decompressobj(zlib.MAX_WBITS | 16).decompress(body, MOST_BATCH_BYTES + 1)
    except zlib.error:
        raise HTTPException(400, "The body is not gzip.") from None


async def _commands(fleet: Fleet, station: str, token: str) -> AsyncIterator[str]:
    loop, link, stations = asyncio.get_running_loop(), secrets.token_hex(6), tables.stations
    waiting, sent = asyncio.Queue[str](), set[int]()

    def hear(number: int, command: str) -> None:
        if number not in sent:
            sent.add(number)
            loop.call_soon_threadsafe(waiting.put_nowait, command)

    own = update(stations).where(stations.c.id == station)
    try:
        with suppress(Unavailable), fleet.dispatcher.listening(token_hash(token), hear) as hears:
            await run_in_threadpool(fleet.database.write, own.values(link=link))
            spoke_s = time.monotonic()
            while hears() and not fleet.stopping.is_set():
                with anyio.move_on_after(LOOK_S) as quiet:
                    command = await waiting.get()
                if not quiet.cancelled_caught:
                    yield f"data: {command}\n\n"
                elif time.monotonic() - spoke_s >= HEARTBEAT_S:
                    if not await run_in_threadpool(fleet.enrolment.owner, token):
                        return
                    spoke_s = time.monotonic()
                    yield ":\n\n"
    finally:
        with anyio.CancelScope(shield=True), suppress(Unavailable):
            gone = own.where(stations.c.link == link).values(link=None)
            await run_in_threadpool(fleet.database.write, gone)


def uplink_routes(fleet: Fleet) -> APIRouter:
    routes, database = APIRouter(prefix="/uplink", tags=["For stations"]), fleet.database

    limiter, under_way = Limiter(10_000, 0.1), Share(MOST_UNDER_WAY)

    def caller(given: Bearer, request: Request) -> str:
        if not (station := given and fleet.enrolment.owner(given.credentials)):
            raise _unknown()
        request.state.user = f"station {station}"
        let_in(request, request.state.user)
        limiter.admit(station)
        return station

    async def sender(station: Annotated[str, Depends(caller)]) -> AsyncIterator[str]:
        with under_way.holding(station):
            yield station

    @routes.post("/messages", openapi_extra=described(Batch))
    async def messages(
        station: Annotated[str, Depends(sender)],
        body: Annotated[bytes, body_up_to(MOST_BATCH_BYTES)],
        request: Request,
    ) -> Acknowledgement:
        """The body may be gzipped. The reply comes when the messages are in the database."""

        def store() -> Acknowledgement:
            packed = request.headers.get("content-encoding") == "gzip"
            content = _unpacked(body) if packed else body
            limiter.count(station, max(len(body), len(content)) // REQUEST_BYTES)
            batch = parsed(content, Batch, MOST_BATCH_BYTES)
            arrivals = [Arrival(station, m.number, m.topic, m.payload) for m in batch.messages]
            if reply := take_in(database, arrivals, by_broker=False).get(station):
                return reply
            raise _unknown()

        return await run_in_threadpool(store)

    @routes.get("/commands", response_class=StreamingResponse)
    async def commands(
        station: Annotated[str, Depends(caller)], given: Bearer
    ) -> StreamingResponse:
        """Server-sent events, one for each command."""
        assert given
        return StreamingResponse(
            _commands(fleet, station, given.credentials),
            media_type="text/event-stream",
            headers={"X-Accel-Buffering": "no"},
        )

    @routes.put(
        "/{topic}/{record_id}/{size}", status_code=204, openapi_extra=described_bytes("image/*")
    )
    def photo(
        station: Annotated[str, Depends(sender)],
        topic: Literal["captures", "scouting"],
        record_id: Annotated[str, Path(pattern=ID)],
        size: PhotoSize,
        content: Annotated[bytes, body_up_to(MOST_PHOTO_BYTES, "A photo")],
    ) -> None:
        """The body is the photo. Its record must have come first."""
        limiter.count(station, len(content) // REQUEST_BYTES)
        table = tables.metadata.tables[topic]
        own = (table.c.station == station) & (table.c.id == record_id)
        enrolment = select(tables.stations.c.enrolment, table.c.photo)
        if not (row := database.row(enrolment.where(own, tables.stations.c.id == table.c.station))):
            raise HTTPException(404, "This station has no record with that id.")
        with users_mistakes():
            read_photo(content, 100)
        fleet.storage.put(photo_key(row.enrolment, topic, record_id, size), content)
        no_better = table.c.photo.is_distinct_from("full")
        database.write(update(table).where(own, no_better).values(photo=size))

    @routes.get("/files/{sha256}", dependencies=[Depends(sender)], response_class=StreamingResponse)
    def file(
        sha256: Sha256,
        wanted: Annotated[str, Header(alias="Range")] = "",
    ) -> StreamingResponse:
        """A model or a system update. `Range: bytes=N-` goes on with one."""
        if not (row := database.row(select(tables.files).where(tables.files.c.sha256 == sha256))):
            raise HTTPException(404, "There is no such file.")
        rest = re.fullmatch(r"bytes=(\d{1,15})-", wanted)
        if (start := int(rest[1]) if rest else 0) >= row.size:
            raise HTTPException(416, "The file is not that long.")
        headers = {"Content-Length": str(row.size - start)}
        if rest:
            headers["Content-Range"] = f"bytes {start}-{row.size - 1}/{row.size}"
        content = fleet.storage.stream(file_key(sha256), start, row.size)
        return StreamingResponse(content, 206 if rest else 200, headers, "application/octet-stream")

    return routes
