"""The routes. Everything under /api needs the token."""

import secrets
from collections.abc import Callable
from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, Depends, FastAPI, HTTPException, Query, Request, Response
from fastapi.responses import FileResponse, JSONResponse
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from fastapi.staticfiles import StaticFiles
from pydantic import BaseModel

from station.core.commands import MAX_COMMAND_BYTES, Answer, Receipt
from station.errors import StationError
from station.records import CaptureRecord, Status
from station.store import Store
from station.vision.draw import annotated
from station.vision.photo import Photo, jpeg_bytes, read_photo, resized

ANNOTATED_PX = 1600
STATUS_CODES = {"malformed": 422, "too_large": 413, "unrecordable": 503}
HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' blob: data:; "
    "frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
}


class Captures(BaseModel):
    items: list[CaptureRecord]


async def small_body(request: Request) -> bytes:
    """Stops reading just past the limit."""
    body = b""
    async for chunk in request.stream():
        body += chunk
        if len(body) > MAX_COMMAND_BYTES:
            break
    return body


def _capture_routes(store: Store) -> APIRouter:
    routes = APIRouter(prefix="/captures")

    def find(capture_id: str) -> CaptureRecord:
        if capture := store.capture(capture_id):
            return capture
        raise HTTPException(404, "There is no capture with that id.")

    def photo_of(capture: CaptureRecord) -> Path:
        if (path := store.photo_path(capture)).is_file():
            return path
        raise HTTPException(404, "That capture has no photo.")

    @routes.get("")
    def captures(
        limit: Annotated[int, Query(ge=1, le=500)] = 50, before: str | None = None
    ) -> Captures:
        return Captures(items=store.captures(limit, before and find(before).id))

    @routes.get("/{capture_id}")
    def capture(capture_id: str) -> CaptureRecord:
        return find(capture_id)

    @routes.get("/{capture_id}/photo")
    def photo(capture_id: str) -> FileResponse:
        return FileResponse(photo_of(find(capture_id)), media_type="image/jpeg")

    @routes.get("/{capture_id}/annotated")
    def annotated_photo(capture_id: str) -> Response:
        capture = find(capture_id)
        try:
            photo = read_photo(photo_of(capture), ANNOTATED_PX)
        except StationError:
            raise HTTPException(404, "That capture's photo cannot be read.") from None
        shown = Photo(resized(photo.picture, ANNOTATED_PX), photo.width, photo.height)
        jpeg = jpeg_bytes(annotated(shown, capture.detections or []), quality=80)
        return Response(jpeg, media_type="image/jpeg")

    return routes


def build_api(
    token: str,
    status: Callable[[], Status],
    submit: Callable[[bytes, str], Receipt],
    store: Store,
    extra_routes: APIRouter | None,
) -> FastAPI:
    async def logged_in(
        given: Annotated[
            HTTPAuthorizationCredentials | None, Depends(HTTPBearer(auto_error=False))
        ],
    ) -> None:
        if not given or not secrets.compare_digest(given.credentials.encode(), token.encode()):
            raise HTTPException(
                401,
                "Send 'Authorization: Bearer' with the token from the data folder's file 'token'.",
                {"WWW-Authenticate": "Bearer"},
            )

    api = APIRouter(prefix="/api", dependencies=[Depends(logged_in)])
    api.include_router(_capture_routes(store))
    if extra_routes:
        api.include_router(extra_routes)

    @api.get("/status")
    async def current_status() -> Status:
        return status()

    @api.post("/commands", response_model_exclude_defaults=True)
    def command(
        body: Annotated[bytes, Depends(small_body)], request: Request, response: Response
    ) -> Answer:
        receipt = submit(body, f"api {request.client.host if request.client else ''}")
        response.status_code = STATUS_CODES.get(receipt.kind, 200)
        return receipt.answer

    @api.get("/commands/{command_id:path}", response_model_exclude_defaults=True)
    def command_result(command_id: str) -> Answer:
        if answer := store.answer(command_id):
            return answer
        raise HTTPException(404, "There is no command with that id.")

    # FastAPI's own documentation pages load scripts from the internet.
    app = FastAPI(title="Corn pest station", docs_url=None, redoc_url=None)
    app.include_router(api)
    static = Path(__file__).with_name("static")
    app.mount("/static", StaticFiles(directory=static))

    @app.get("/", include_in_schema=False)
    async def page() -> FileResponse:
        return FileResponse(static / "index.html", headers=HEADERS)

    @app.exception_handler(StationError)
    async def failed(_: Request, error: StationError) -> JSONResponse:
        return JSONResponse({"detail": str(error)}, 503)

    return app
