"""The local API and the phone page. Everything under /api needs the token."""

from pathlib import Path

from fastapi import APIRouter, Depends, FastAPI, HTTPException, Request, Response
from fastapi.responses import FileResponse, JSONResponse
from fastapi.staticfiles import StaticFiles

from station import words
from station.core.commands import Answer
from station.errors import StationError
from station.records import Status
from station.worker import Stopping

from .backend import Backend
from .bodies import SmallBody, sender
from .photos import capture_routes, preview_routes, scouting_routes
from .secrets import Login, Pin
from .upkeep import upkeep_routes
from .views import view_routes

STATIC = Path(__file__).with_name("static")
STATUS_CODES = {"malformed": 422, "too_large": 413, "unrecordable": 503}
HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' blob: data:; "
    "frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
}


def _command_routes(backend: Backend) -> APIRouter:
    routes = APIRouter()

    @routes.get("/status")
    async def status() -> Status:
        return backend.status()

    @routes.post("/commands", response_model_exclude_defaults=True)
    def command(body: SmallBody, request: Request, response: Response) -> Answer:
        receipt = backend.submit(body, sender(request))
        response.status_code = STATUS_CODES.get(receipt.kind, 200)
        return receipt.answer

    @routes.get("/commands/{command_id:path}", response_model_exclude_defaults=True)
    def command_result(command_id: str) -> Answer:
        if answer := backend.store.answer(command_id):
            return answer
        raise HTTPException(404, "There is no command with that id.")

    return routes


async def _refusal(request: Request, error: Exception) -> JSONResponse:
    """In the language of `?lang=`, if there is one."""
    if not isinstance(error, HTTPException):
        error = HTTPException(503, str(error) or "The station is stopping.")
    detail = words.translated(error.detail, request.query_params.get("lang", "en"))
    return JSONResponse({"detail": detail}, error.status_code, error.headers)


def build_api(backend: Backend, extra_routes: APIRouter | None) -> FastAPI:
    # FastAPI's own documentation pages load scripts from the internet.
    app, pin = (
        FastAPI(title="Corn pest station", docs_url=None, redoc_url=None),
        Pin(backend.folder),
    )
    login = [Depends(Login(backend.token))]
    for routes in (
        _command_routes(backend),
        view_routes(backend, pin),
        capture_routes(backend.store),
        scouting_routes(backend),
        preview_routes(backend),
        upkeep_routes(backend, pin),
        extra_routes or APIRouter(),
    ):
        app.include_router(routes, prefix="/api", dependencies=login)
    app.mount("/static", StaticFiles(directory=STATIC))
    for error in (HTTPException, StationError, Stopping):
        app.add_exception_handler(error, _refusal)

    @app.get("/", include_in_schema=False)
    async def page() -> FileResponse:
        return FileResponse(STATIC / "index.html", headers=HEADERS)

    @app.get("/words/{language}", include_in_schema=False)
    async def catalogue(language: words.Language) -> dict[str, str]:
        return words.catalogue(language)

    return app
