"""The routes of photos that only the station can make: the scout's, and the live picture."""

from typing import Annotated

from fastapi import APIRouter, Query, Response

from station.records import ScoutingRecord
from station.vision.bundle import Subject
from station.vision.photo import read_photo, resized

from .backend import Backend
from .bodies import body_up_to, described_bytes, users_mistakes
from .gate import at_most
from .pictures import jpeg, sharpness

MOST_SCOUTING_BYTES = 30_000_000
PREVIEW_PX = 1000


def photo_routes(backend: Backend) -> APIRouter:
    routes = APIRouter()

    @routes.post("/scouting", dependencies=[at_most()], openapi_extra=described_bytes("image/*"))
    def scout(
        photo: Annotated[bytes, body_up_to(MOST_SCOUTING_BYTES, "A photo")],
        subject: Subject,
        note: Annotated[str, Query(max_length=500)] = "",
    ) -> ScoutingRecord:
        with users_mistakes():
            return backend.scout(photo, subject, note)

    @routes.get("/preview")
    def preview() -> Response:
        picture = read_photo(backend.preview(), 2 * PREVIEW_PX).picture
        return jpeg(resized(picture, PREVIEW_PX), Sharpness=str(sharpness(picture)))

    return routes
