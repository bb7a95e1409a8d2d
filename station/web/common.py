"""What the station's server and the fleet's have in common."""

from pathlib import Path

from fastapi import FastAPI, HTTPException, Request
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles

from station import words
from station.errors import StationError
from station.limits import TooMany
from station.worker import Stopping

from . import records, review, season
from .gate import Gate, Refusal

STATIC = Path(__file__).with_name("static")
ARCHIVE_ROUTES = records.routes, review.routes, season.routes
HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' blob: data:; "
    "frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
}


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
    """With the scripts, the words, and how it refuses."""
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
