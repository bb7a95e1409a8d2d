"""The local API and the phone page. Everything under /api needs the token."""

from pathlib import Path

from fastapi import APIRouter, Depends, FastAPI, HTTPException, Request, Response
from fastapi.responses import FileResponse, JSONResponse
from fastapi.staticfiles import StaticFiles

from station import words
from station.core.commands import Answer, AnyCommand
from station.errors import StationError
from station.limits import TooMany
from station.records import Status
from station.worker import Stopping

from . import records, review, season
from .backend import Backend
from .bodies import SmallBody, described, sender
from .gate import Gate, Pace, Refusal
from .photos import photo_routes
from .secrets import Login
from .upkeep import upkeep_routes
from .views import tap_routes, view_routes

STATIC = Path(__file__).with_name("static")
ARCHIVE_ROUTES = records.routes, review.routes, season.routes
STATUS_CODES = {"malformed": 422, "too_large": 413, "unrecordable": 503}
HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' blob: data:; "
    "frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
}


def _command_routes(backend: Backend) -> APIRouter:
    routes = APIRouter()

    @routes.post(
        "/commands", response_model_exclude_defaults=True, openapi_extra=described(AnyCommand)
    )
    def command(body: SmallBody, request: Request, response: Response) -> Answer:
        receipt = backend.submit(body, sender(request))
        response.status_code = 429 if receipt.wait_s else STATUS_CODES.get(receipt.kind, 200)
        if receipt.wait_s:
            response.headers["Retry-After"] = str(receipt.wait_s)
        return receipt.answer

    return routes


def _status_routes(backend: Backend) -> APIRouter:
    routes = APIRouter()

    @routes.get("/status")
    async def status() -> Status:
        return backend.status()

    @routes.get("/commands/{command_id:path}", response_model_exclude_defaults=True)
    def command_result(command_id: str) -> Answer:
        if answer := backend.store.commands.answer(command_id):
            return answer
        raise HTTPException(404, "There is no command with that id.")

    return routes


def as_http(error: Exception) -> HTTPException:
    if isinstance(error, HTTPException):
        return error
    if isinstance(error, TooMany):
        return HTTPException(429, str(error), {"Retry-After": str(error.wait_s)})
    return HTTPException(503, str(error) or "The station is stopping.")


async def refusal(request: Request, error: Exception) -> JSONResponse:
    """In the language of `?lang=`, if there is one."""
    error = as_http(error)
    detail = words.translated(error.detail, request.query_params.get("lang", "en"))
    return JSONResponse({"detail": detail}, error.status_code, error.headers)


def bare_app(title: str, refuse: Refusal = refusal) -> FastAPI:
    """What the station's server and the fleet's share: scripts, words, and how they refuse."""
    # FastAPI's own documentation pages load scripts from the internet.
    app = FastAPI(title=title, docs_url=None, redoc_url=None)
    app.mount("/static", StaticFiles(directory=STATIC))
    for error in (HTTPException, StationError, Stopping):
        app.add_exception_handler(error, refuse)
    app.add_middleware(Gate, refuse)

    @app.get("/words/{language}", include_in_schema=False)
    async def catalogue(language: words.Language) -> dict[str, str]:
        return words.catalogue(language)

    return app


def build_api(backend: Backend, extra_routes: APIRouter | None) -> FastAPI:
    app = bare_app("Corn pest station")

    async def own_records(request: Request) -> None:
        request.state.archive, request.state.user = backend.archive, "local"

    login = [Depends(Login(backend.token)), Depends(own_records)]
    # Commands have limits of their own, so that no flood of other calls keeps a heater on.
    for routes in (_command_routes(backend), tap_routes(backend)):
        app.include_router(routes, prefix="/api", dependencies=login)
    paced = [*login, Depends(Pace())]
    for routes in (
        _status_routes(backend),
        view_routes(backend),
        *ARCHIVE_ROUTES,
        photo_routes(backend),
        upkeep_routes(backend),
        extra_routes or APIRouter(),
    ):
        app.include_router(routes, prefix="/api", dependencies=paced)

    @app.get("/", include_in_schema=False)
    async def page() -> FileResponse:
        return FileResponse(STATIC / "index.html", headers=HEADERS)

    return app
