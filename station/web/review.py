"""The routes of the review."""

import heapq
from collections import Counter
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from functools import cache, partial
from typing import Annotated

from fastapi import APIRouter, HTTPException, Query, Request, Response
from pydantic import BaseModel, Field

from station.archive import Archive
from station.insight.nights import added, night_of
from station.records import CaptureRecord
from station.review import MOST_BOXES, Box, Verdict, boxes_in, judged, spelled_as
from station.spelling import as_key
from station.vision.bundle import UNNAMED, load_bundle

from .bodies import body_up_to, described, parsed, users_mistakes
from .gate import at_most
from .pictures import crop
from .records import Items, OptionalDay, Records, find_capture, photo_of

WEEK = timedelta(days=6)
MOST_VERDICT_BYTES = 500_000
LABELS_SINCE = timedelta(days=400)
routes = APIRouter()


@dataclass(frozen=True)
class Crop(Box):
    capture: str
    time: datetime


class Crops(Items[Crop]):
    first: date
    last: date
    unreviewed: dict[str, int]
    labels: list[str]


class Verdicts(BaseModel):
    verdicts: list[Verdict] = Field(max_length=MOST_BOXES)


@cache
def _shipped_labels() -> list[str]:
    manifest = load_bundle("pests").manifest
    return sorted({*manifest.classes, UNNAMED} - {*manifest.flightless})


def _crops(capture: CaptureRecord) -> list[Crop]:
    return [Crop(**vars(box), capture=capture.id, time=capture.time) for box in boxes_in(capture)]


def _labels_for(given: list[Verdict], capture: CaptureRecord, archive: Archive) -> list[str]:
    """The photo's own last. A year's catches take a while, so only for a name that it lacks."""
    own = [box.found.label for box in boxes_in(capture)]
    if {verdict.label for verdict in given} <= {None, *map(as_key, own)}:
        return own
    night = night_of(capture.time)
    catches = archive.catches(night - LABELS_SINCE, night + LABELS_SINCE)
    return [*reversed(added(catch.counts for catch in catches.values())), *own]


@routes.get("/crops")
def crops(
    archive: Records,
    first: OptionalDay = None,
    label: str | None = None,
    limit: Annotated[int, Query(ge=1, le=200)] = 24,
) -> Crops:
    """The new insects of seven nights that nobody has reviewed, the least certain first.

    Without `first`, those are the latest nights that have any.
    """
    tonight = night_of(archive.about().now)
    asked = first or tonight
    catches = archive.catches(min(asked, tonight - LABELS_SINCE), max(asked + WEEK, tonight))
    undone = [n for n, c in catches.items() if (label in c.unreviewed if label else c.unreviewed)]
    first = first or max((n for n in undone if n <= tonight), default=tonight) - WEEK
    waiting = [n for n, c in catches.items() if c.unreviewed and first <= n <= first + WEEK]
    left, chosen = Counter[str](), list[Crop]()
    for night in waiting:
        photos = (capture for capture in archive.captures_of(night) if capture.has_photo)
        found = [c for photo in photos for c in _crops(photo) if c.is_new and not c.is_reviewed]
        left.update(c.found.label for c in found)
        wanted = (c for c in found if label in (None, "", c.found.label))
        chosen = heapq.nsmallest(limit, [*chosen, *wanted], key=lambda c: c.found.score)
    caught = added(catch.counts for catch in catches.values())
    labels = list(dict.fromkeys([*_shipped_labels(), *sorted(caught)]))
    return Crops(items=chosen, first=first, last=first + WEEK, unreviewed=left, labels=labels)


@routes.get("/captures/{capture_id}/crops")
def crops_of_a_photo(archive: Records, capture_id: str) -> Items[Crop]:
    return Items(items=_crops(find_capture(archive, capture_id)))


@routes.get("/captures/{capture_id}/crops/{place}", response_class=Response)
def picture(archive: Records, capture_id: str, place: int) -> Response:
    capture = find_capture(archive, capture_id)
    if box := next((box for box in boxes_in(capture) if box.place == place), None):
        return crop(partial(photo_of, archive, capture), capture, box.found)
    raise HTTPException(404, "That photo has no such box.")


@routes.post(
    "/captures/{capture_id}/review",
    dependencies=[at_most(1000, 1)],
    openapi_extra=described(Verdicts),
)
def review(
    archive: Records,
    capture_id: str,
    body: Annotated[bytes, body_up_to(MOST_VERDICT_BYTES)],
    request: Request,
) -> CaptureRecord:
    """Confirms, renames, deletes and adds boxes. The counts follow."""
    given = parsed(body, Verdicts, MOST_VERDICT_BYTES).verdicts
    capture = find_capture(archive, capture_id)
    given = spelled_as(_labels_for(given, capture, archive), given)
    judge = partial(judged, given=given, by=request.state.user, time=datetime.now(UTC))
    with users_mistakes():
        return archive.amend_capture(capture.id, judge)
