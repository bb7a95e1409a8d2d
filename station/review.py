"""A capture's boxes as the model and then a person have left them, and the counts that follow."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Annotated

from pydantic import AfterValidator, BaseModel, ConfigDict, TypeAdapter

from station.errors import StationError
from station.insight.nights import Batch
from station.records import CaptureRecord, Label, Review
from station.spelling import as_key
from station.vision.detection import Detection, Finding, tally

BATCH = TypeAdapter(Batch)
MOST_BOXES = 5000
SMALLEST_BOX_PX = 2


def as_label(typed: str) -> str:
    """`Corn borer` is `corn_borer`, so that one species does not come to have two names."""
    if 0 < len(label := as_key(typed).strip("_")) <= 64:
        return label
    raise ValueError("should be the name of a species")


TypedLabel = Annotated[Label, AfterValidator(as_label)]


class Verdict(BaseModel):
    """With a `place`: its `label`, or null to delete it. With a `box` instead: one that is new."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    place: int | None = None
    label: TypedLabel | None
    box: tuple[float, float, float, float] | None = None


@dataclass(frozen=True)
class Box:
    place: int
    found: Detection
    is_new: bool
    is_reviewed: bool
    is_deleted: bool


def boxes_in(capture: CaptureRecord) -> list[Box]:
    """The model's in their places, and after them those that were drawn."""
    review, old = capture.review, set(capture.not_new)
    first = dict(enumerate(review.first if review else capture.detections or []))
    verdicts = review.verdicts if review else {}
    return [
        Box(
            place,
            found,
            is_new=place not in old and not capture.mid_batch,
            is_reviewed=place in verdicts,
            is_deleted=place in verdicts and not verdicts[place],
        )
        for place in sorted(first.keys() | verdicts.keys())
        if (found := verdicts.get(place) or first.get(place))
    ]


def finding_in(capture: CaptureRecord) -> Finding:
    """The model's own answer."""
    if capture.detections is None or not capture.width or not capture.height:
        raise StationError("That photo was not counted.")
    first = capture.review.first if capture.review else capture.detections
    return Finding(capture.width, capture.height, first)


def all_seen_in(capture: CaptureRecord) -> Finding:
    """For the photos after it: whatever lay there, by the model's word or a person's."""
    return replace(finding_in(capture), detections=[box.found for box in boxes_in(capture)])


def recounted(capture: CaptureRecord) -> CaptureRecord:
    kept = [box for box in boxes_in(capture) if not box.is_deleted]
    detections, new = [box.found for box in kept], [box.found for box in kept if box.is_new]
    counts = {"detections": detections, "counts": tally(detections), "new_counts": tally(new)}
    return capture.model_copy(update=counts)


def _drawn(box: tuple[float, float, float, float], photo: Finding) -> Detection:
    xs = sorted(round(min(max(x, 0), photo.width), 1) for x in box[0::2])
    ys = sorted(round(min(max(y, 0), photo.height), 1) for y in box[1::2])
    if min(xs[1] - xs[0], ys[1] - ys[0]) < SMALLEST_BOX_PX:
        raise StationError("That box is too small, or outside the photo.")
    return Detection("", 1, (xs[0], ys[0], xs[1], ys[1]))


def spelled_as(labels: Iterable[str], given: Sequence[Verdict]) -> list[Verdict]:
    """A user's own model may call its class `Corn borer`, and then that is its one name."""
    known = {as_key(label): label for label in labels}
    return [v.model_copy(update={"label": known.get(v.label or "", v.label)}) for v in given]


def judged(
    capture: CaptureRecord, given: Sequence[Verdict], by: str, time: datetime
) -> CaptureRecord:
    photo = finding_in(capture)
    verdicts: dict[int, Detection | None] = {}
    known = {box.place: box.found for box in boxes_in(capture)}
    for verdict in given:
        if (place := verdict.place) is None:
            # By the time, so that boxes drawn on the station and in the cloud get no same place.
            place = max(round(1000 * time.timestamp()), *known, -1) + 1
        if verdict.box and (verdict.place is None or place in known):
            known[place] = _drawn(verdict.box, photo)
        if place not in known or len(known) > MOST_BOXES:
            raise StationError("That photo has no such box. Give a place that it has, or a box.")
        verdicts[place] = replace(known[place], label=verdict.label) if verdict.label else None
    times = dict.fromkeys(verdicts, time)
    review = Review(first=photo.detections, verdicts=verdicts, by=by, time=time, times=times)
    return _with(capture, [capture.review, review], lambda *_: 0)


def joined(capture: CaptureRecord, other: Review | None) -> CaptureRecord:
    """With another review of the same photo. For each box, the later verdict holds."""
    if not other or capture.detections is None:
        return capture
    reviews = sorted(filter(None, [other, capture.review]), key=lambda review: review.time)
    return _with(
        capture, reviews, lambda review, place: review.times.get(place, review.time).timestamp()
    )


def _with(
    capture: CaptureRecord, reviews: Sequence[Review | None], rank: Callable[[Review, int], float]
) -> CaptureRecord:
    given = [review for review in reviews if review]
    ranked = sorted(((r, place) for r in given for place in r.verdicts), key=lambda x: rank(*x))
    verdicts = {place: review.verdicts[place] for review, place in ranked}
    times = {place: review.times.get(place, review.time) for review, place in ranked}
    review = given[-1].model_copy(update={"verdicts": verdicts, "times": times})
    return recounted(capture.model_copy(update={"review": review}))


def as_batch(capture: CaptureRecord) -> Batch:
    unreviewed = capture.new_counts or {}
    if capture.review:
        unreviewed = tally(b.found for b in boxes_in(capture) if b.is_new and not b.is_reviewed)
    return Batch(
        capture.time, capture.lamp_s, capture.new_counts, unreviewed, bool(capture.warning)
    )
