"""The routes of photos: the trap's, the scout's, and the camera's live picture."""

from pathlib import Path
from typing import Annotated

import cv2
from fastapi import APIRouter, Depends, HTTPException, Query, Response
from fastapi.responses import FileResponse
from pydantic import BaseModel

from station.errors import StationError
from station.records import CaptureRecord, ScoutingRecord
from station.store import Store, StoreError
from station.vision.bundle import Subject
from station.vision.detection import Detection
from station.vision.draw import annotated
from station.vision.photo import Photo, Picture, jpeg_bytes, read_photo, resized

from .backend import Backend
from .bodies import body_up_to

MOST_SCOUTING_MB = 30
PREVIEW_PX = 1000
Pixels = Annotated[int, Query(ge=100, le=2400, description="The longer side.")]


class Captures(BaseModel):
    items: list[CaptureRecord]


class Scoutings(BaseModel):
    items: list[ScoutingRecord]


def _jpeg(picture: Picture, **headers: str) -> Response:
    return Response(jpeg_bytes(picture, quality=80), media_type="image/jpeg", headers=headers)


def _annotated(path: Path, detections: list[Detection], px: int) -> Response:
    try:
        photo = read_photo(path, px)
    except StationError:
        raise HTTPException(404, "That photo cannot be read.") from None
    return _jpeg(
        annotated(Photo(resized(photo.picture, px), photo.width, photo.height), detections)
    )


def sharpness(picture: Picture) -> int:
    """Fine detail in the middle third, in proportion to its brightness. It peaks in focus."""
    height, width = picture.shape[:2]
    middle = picture[height // 3 : height - height // 3, width // 3 : width - width // 3]
    grey = cv2.GaussianBlur(cv2.cvtColor(middle, cv2.COLOR_BGR2GRAY), (3, 3), 0)
    return round(float(1000 * cv2.Laplacian(grey, cv2.CV_32F).std() / (grey.mean() + 10)))


def capture_routes(store: Store) -> APIRouter:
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
    def annotated_photo(capture_id: str, px: Pixels = 1600) -> Response:
        capture = find(capture_id)
        return _annotated(photo_of(capture), capture.detections or [], px)

    return routes


def scouting_routes(backend: Backend) -> APIRouter:
    routes, store = APIRouter(prefix="/scouting"), backend.store

    def find(scouting_id: str) -> ScoutingRecord:
        if scouting := store.scouting(scouting_id):
            return scouting
        raise HTTPException(404, "There is no scouting photo with that id.")

    @routes.post("")
    def scout(
        photo: Annotated[bytes, Depends(body_up_to(MOST_SCOUTING_MB * 10**6))],
        subject: Subject,
        note: Annotated[str, Query(max_length=500)] = "",
    ) -> ScoutingRecord:
        if len(photo) > MOST_SCOUTING_MB * 10**6:
            raise HTTPException(413, f"A photo may have {MOST_SCOUTING_MB} MB at most.")
        try:
            return backend.scout(photo, subject, note)
        except StoreError:
            raise
        except StationError as error:
            raise HTTPException(422, str(error)) from None

    @routes.get("")
    def latest(limit: Annotated[int, Query(ge=1, le=500)] = 50) -> Scoutings:
        return Scoutings(items=store.latest_scouting(limit))

    @routes.get("/{scouting_id}/photo")
    def photo(scouting_id: str) -> FileResponse:
        return FileResponse(store.scouting_path(find(scouting_id).id))

    @routes.get("/{scouting_id}/annotated")
    def annotated_photo(scouting_id: str, px: Pixels = 1600) -> Response:
        scouting = find(scouting_id)
        return _annotated(store.scouting_path(scouting.id), scouting.detections, px)

    return routes


def preview_routes(backend: Backend) -> APIRouter:
    routes = APIRouter()

    @routes.get("/preview")
    def preview() -> Response:
        picture = read_photo(backend.preview(), 2 * PREVIEW_PX).picture
        return _jpeg(resized(picture, PREVIEW_PX), Sharpness=str(sharpness(picture)))

    return routes
