"""One worker: its routes, and its loops."""

import gc
import logging
import signal
import threading
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from functools import partial
from pathlib import Path
from types import FrameType
from urllib.parse import quote

from fastapi import Depends, FastAPI, Request, Response
from fastapi.responses import RedirectResponse
from fastapi.staticfiles import StaticFiles
from sqlalchemy import select

from station.errors import StationError
from station.logs import log_to_stderr
from station.signals import STOP_SIGNALS
from station.uplink.messages import json_schema
from station.web.common import as_http, bare_app, refusal

from . import api, files, pages, people
from .access import by_role
from .broker_passwords import keep_broker_passwords
from .fleet import Fleet
from .options import Options
from .uplink import uplink_routes
from .watch import Watch

log = logging.getLogger("station")

RETRY_S = 1


def _keep_at(step: Callable[[], None], stopping: threading.Event, pause_s: float = 0) -> None:
    """A database or a broker that is away is waited for, and told of once."""

    def loop() -> None:
        told = None
        while not stopping.wait(pause_s):
            try:
                step()
                told = None
            except StationError as error:
                if str(error) != told and not stopping.is_set():
                    log.warning("%s", told := str(error))
                stopping.wait(RETRY_S)
            except Exception:
                log.exception("A part of the fleet server has failed, and starts again.")
                stopping.wait(RETRY_S)

    threading.Thread(target=loop, daemon=True).start()


def _stop_with_the_server(stopping: threading.Event) -> None:
    """uvicorn waits for every reply to end, and those with commands never do by themselves."""
    for number in STOP_SIGNALS:
        if callable(theirs := signal.getsignal(number)):

            def handler(
                number: int, frame: FrameType | None, theirs: Callable[..., object] = theirs
            ) -> None:
                stopping.set()
                theirs(number, frame)

            signal.signal(number, handler)


@asynccontextmanager
async def _running(app: FastAPI) -> AsyncIterator[None]:
    fleet: Fleet = app.state.fleet
    _stop_with_the_server(fleet.stopping)
    pages.prepare()
    gc.freeze()  # Or now and then a page would wait while all that was imported is looked through.
    _keep_at(fleet.dispatcher.round, fleet.stopping)
    _keep_at(Watch(fleet).round, fleet.stopping)
    if fleet.bridge:
        _keep_at(fleet.bridge.serve, fleet.stopping)
    if path := fleet.options.broker_passwords:
        keep = partial(keep_broker_passwords, path, fleet.database, fleet.options.mqtt.url)
        _keep_at(keep, fleet.stopping, pause_s=1)
    yield
    fleet.stopping.set()


async def _refusal(request: Request, error: Exception) -> Response:
    """A page for a person, and JSON for a program."""
    if request.url.path.startswith(("/api/", "/uplink/")):
        return await refusal(request, error)
    if (error := as_http(error)).status_code == 503:
        log.warning("%s", error.detail)
    if error.status_code == 401:
        wanted = request.url.path + (request.url.query and f"?{request.url.query}")
        return RedirectResponse(f"/login?next={quote(wanted, safe='')}", 303)
    page = pages.page("refusal.html", None, error.status_code, reason=error.detail)
    page.headers.update(error.headers or {})
    return page


def worker() -> FastAPI:
    log_to_stderr()
    app = bare_app("Corn pest fleet", _refusal)
    app.state.fleet = fleet = Fleet(Options.handed_down())
    app.router.lifespan_context = _running
    app.include_router(uplink_routes(fleet))
    app.include_router(people.routes, prefix="/api")
    for routes in (api.routes, files.routes):
        app.include_router(routes, prefix="/api", dependencies=[Depends(by_role)])
    app.include_router(pages.routes)
    app.mount("/fleet", StaticFiles(directory=Path(__file__).with_name("static")))

    @app.get("/health", status_code=204)
    def health() -> None:
        """For a load balancer: the worker runs, and reaches its database."""
        fleet.database.rows(select(1))

    @app.get("/messages.schema.json")
    def schema() -> Response:
        return Response(json_schema(), media_type="application/schema+json")

    return app
