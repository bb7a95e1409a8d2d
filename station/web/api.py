"""The local API and the phone page. Everything under /api needs the token."""

from fastapi import APIRouter, Depends, FastAPI, HTTPException, Request, Response
from fastapi.responses import FileResponse

from station.core.commands import Answer, AnyCommand
from station.records import Status

from .backend import Backend
from .bodies import SmallBody, described, sender
from .common import ARCHIVE_ROUTES, HEADERS, STATIC, bare_app
from .gate import Pace
from .login import Login
from .photos import photo_routes
from .upkeep import upkeep_routes
from .views import tap_routes, view_routes

STATUS_CODES = {"malformed": 422, "too_large": 413, "unrecordable": 503}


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
