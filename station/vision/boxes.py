"""Candidate insects as arrays, and the geometry that compares them."""

from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np
from numpy.typing import NDArray

from .detection import Detection

Floats = NDArray[np.float32]
Rows = NDArray[np.intp]

# Shares of the smaller box's area, and of the larger's.
NESTED = 0.85
LIKE_SIZE = 0.2
# Fainter cells have no say, so the boxes are the same whether or not faint ones are asked for.
VOTING_SCORE = 0.1


@dataclass(frozen=True)
class Candidates:
    """A row each: the box (x1, y1, x2, y2), that it is an insect, and the odds of each class."""

    boxes: Floats
    found: Floats
    odds: Floats

    @classmethod
    def none(cls, classes: int) -> Self:
        return cls(*(np.empty(shape, np.float32) for shape in [(0, 4), 0, (0, classes)]))

    @classmethod
    def joined(cls, parts: list[Self]) -> Self:
        return cls(
            np.concatenate([part.boxes for part in parts]),
            np.concatenate([part.found for part in parts]),
            np.concatenate([part.odds for part in parts]),
        )

    def __getitem__(self, rows: NDArray[np.bool_] | NDArray[np.intp]) -> "Candidates":
        return Candidates(self.boxes[rows], self.found[rows], self.odds[rows])

    def __len__(self) -> int:
        return len(self.found)

    @property
    def sizes(self) -> Floats:
        return np.asarray((self.boxes[:, 2:] - self.boxes[:, :2]).max(1))

    def with_boxes(self, boxes: NDArray[np.floating]) -> "Candidates":
        return Candidates(boxes.astype(np.float32), self.found, self.odds)

    def without_repeats(self, overlap: float) -> "Candidates":
        """Non-maximum suppression across classes: one insect is never two species."""
        rectangles = np.hstack([self.boxes[:, :2], self.boxes[:, 2:] - self.boxes[:, :2]])
        kept = cv2.dnn.NMSBoxes(rectangles.tolist(), self.found.tolist(), 0, overlap)
        return self[np.asarray(kept, np.intp)]

    def without_the_few_repeats(self, overlap: float) -> "Candidates":
        """The same, where most boxes stand alone: only those that touch are compared."""
        rows, columns = starting_between(self.boxes[:, 0], self.boxes[:, 2], self.boxes)
        a, b = self.boxes[rows], self.boxes[columns]
        touch = (rows != columns) & (a[:, 1] < b[:, 3]) & (b[:, 1] < a[:, 3])
        contested = np.isin(np.arange(len(self)), [rows[touch], columns[touch]])
        return Candidates.joined([self[~contested], self[contested].without_repeats(overlap)])

    def without_nested(self, sure: float) -> "Candidates":
        """Of two sure boxes, one inside the other, such as a moth and its wing, the surer."""
        rows = np.flatnonzero(self.found >= sure)
        boxes, found = self.boxes[rows], self.found[rows]
        smaller, larger = (pick.outer(*[areas(boxes)] * 2) for pick in (np.minimum, np.maximum))
        nested = (shared_areas(boxes, boxes) > NESTED * smaller) & (smaller > LIKE_SIZE * larger)
        kept = np.ones(len(self), bool)
        kept[rows] = ~(nested & (found[:, None] < found)).any(1)
        return self[kept]


def voted(looks: list[Candidates], overlap: float) -> Candidates:
    """One candidate an insect, from the cells of one or more looks at the same picture.

    Its box and odds are the mean of its cells', and its score is the mean of each look's best.
    """
    cells = Candidates.joined(looks)
    best = cells.without_repeats(overlap)
    votes, elected = cells.found >= VOTING_SCORE, best[best.found >= VOTING_SCORE]
    faint = best[best.found < VOTING_SCORE]
    faint = Candidates(faint.boxes, faint.found / np.float32(len(looks)), faint.odds)
    if not len(elected):
        return faint
    voters, look = cells[votes], np.repeat(np.arange(len(looks)), list(map(len, looks)))[votes]
    # For the box that suppressed it. A nearer, fainter one would become a second insect.
    choice = np.minimum(overlaps(elected.boxes, voters.boxes), overlap).argmax(0)
    scores = np.zeros((len(looks), len(elected)), np.float32)
    np.maximum.at(scores, (look, choice), voters.found)
    weights = voters.found**2
    totals = np.bincount(choice, weights, len(elected)) + 1e-9

    def mean(rows: Floats) -> Floats:
        sums = [np.bincount(choice, weights * column, len(elected)) for column in rows.T]
        return (np.column_stack(sums) / totals[:, None]).astype(np.float32)

    return Candidates.joined(
        [Candidates(mean(voters.boxes), scores.mean(0), mean(voters.odds)), faint]
    )


def starting_between(lows: Floats, highs: Floats, boxes: Floats) -> tuple[Rows, Rows]:
    """Every pair of a range and a box whose left edge lies in it, without trying all pairs."""
    order = np.argsort(boxes[:, 0])
    first, last = (np.searchsorted(boxes[order, 0], edges) for edges in (lows, highs))
    many = last - first
    rows = np.repeat(np.arange(len(lows)), many)
    return rows, order[np.arange(len(rows)) + np.repeat(last - many.cumsum(), many)]


def areas(boxes: Floats) -> Floats:
    return (boxes[:, 2] - boxes[:, 0]) * (boxes[:, 3] - boxes[:, 1])


def shared_areas(a: Floats, b: Floats) -> Floats:
    """A row for each box of `a`, a column for each of `b`."""
    width = np.minimum(a[:, None, 2], b[:, 2]) - np.maximum(a[:, None, 0], b[:, 0])
    height = np.minimum(a[:, None, 3], b[:, 3]) - np.maximum(a[:, None, 1], b[:, 1])
    return np.asarray(width.clip(min=0) * height.clip(min=0))


def overlaps(a: Floats, b: Floats) -> Floats:
    """Intersection over union, laid out as `shared_areas` is."""
    shared = shared_areas(a, b)
    return np.asarray(shared / (areas(a)[:, None] + areas(b) - shared + 1e-6))


def box_array(detections: list[Detection]) -> Floats:
    return np.array([detection.box for detection in detections], np.float32).reshape(-1, 4)


def pair_up(a: Floats, b: Floats, least_overlap: float) -> dict[int, int]:
    """Rows of `a` to rows of `b`, one to one, the best fits first."""
    fit = overlaps(a, b)
    rows, columns = np.nonzero(fit >= least_overlap)
    pairs: dict[int, int] = {}
    taken = set()
    for n in np.argsort(-fit[rows, columns], kind="stable"):
        if rows[n] not in pairs and columns[n] not in taken:
            pairs[int(rows[n])] = int(columns[n])
            taken.add(columns[n])
    return pairs
