"""Finds the boxes of one photo again in another, though the whole picture may have shifted."""

import math

import numpy as np

from station.vision.boxes import Floats, Rows, starting_between

# A box's misfit is how far its worst edge has moved, as a share of its longer side.
CLOSE_FIT, LOOSE_FIT = 0.1, 0.3
# Shares of the photo's longer side.
LARGEST_SHIFT, NEIGHBOURHOOD = 0.04, 0.1
# So many boxes settle the shift, which keeps the work in step with the number of insects.
VOTERS, SHIFTS_TRIED = 200, 200
ODDS_BY_CHANCE = 0.002
# Lower, since each box of a photo runs this risk by itself.
LONE_ODDS_BY_CHANCE = 0.0005


def _sizes(boxes: Floats) -> Floats:
    return np.asarray(np.maximum(boxes[:, 2] - boxes[:, 0], boxes[:, 3] - boxes[:, 1]).clip(min=1))


def _neighbours(a: Floats, b: Floats, reach: Floats) -> tuple[Rows, Rows]:
    """Every pair whose top left corners lie within `reach`, which has a value a box of `a`."""
    rows, columns = starting_between(a[:, 0] - reach, a[:, 0] + reach, b)
    near = abs(a[rows, 1] - b[columns, 1]) <= reach[rows]
    return rows[near], columns[near]


def _fitting(a: Floats, b: Floats, most_misfit: float) -> list[int]:
    """Rows of `a` that have a box of `b` to themselves, the best fits first."""
    sizes = _sizes(a)
    rows, columns = _neighbours(a, b, most_misfit * sizes)
    misfits = abs(a[rows] - b[columns]).max(1) / sizes[rows]
    order = np.argsort(misfits, kind="stable")[: np.count_nonzero(misfits <= most_misfit)]
    pairs: dict[int, int] = {}
    taken = set()
    for row, column in zip(rows[order].tolist(), columns[order].tolist(), strict=True):
        if row not in pairs and column not in taken:
            pairs[row] = column
            taken.add(column)
    return list(pairs)


def _odds(found: int, expected: float) -> float:
    """Of finding so many or more by chance (Poisson, bounded from above)."""
    if found <= expected:
        return 1
    exactly = math.exp(found * math.log(expected) - expected - math.lgamma(found + 1))
    return exactly / (1 - expected / (found + 1))


def _shift(now: Floats, before: Floats, side_px: int) -> Floats | None:
    """The shift at which more boxes fit than chance explains. None for unrelated photos."""
    voters = now[:: math.ceil(len(now) / VOTERS)]
    reach = NEIGHBOURHOOD * side_px
    rows, columns = _neighbours(voters, before, np.full(len(voters), reach, np.float32))
    edges = voters[rows] - before[columns]
    moves = (edges[:, :2] + edges[:, 2:]) / 2
    # How far the shift may lie from a pair's own move, with the pair still a close fit.
    slack = CLOSE_FIT * _sizes(voters)[rows, None] - abs(edges[:, :2] - moves)
    alike = (slack > 0).all(1)
    by_chance = float(slack[alike].prod(1).sum()) / reach**2
    possible = alike & (abs(moves) <= LARGEST_SHIFT * side_px).all(1)
    moves, slack = moves[possible], slack[possible]
    if not len(moves):
        return None

    likeliest = np.argsort(-slack.min(1) / _sizes(voters)[rows[possible]])[:SHIFTS_TRIED]
    shifts = np.vstack([np.zeros((1, 2), np.float32), moves[likeliest]])
    across, down = (abs(shifts[:, None, n] - moves[:, n]) <= slack[:, n] for n in (0, 1))
    agree = across & down
    votes = agree.sum(1)
    best = int(votes.argmax())
    # Among the many shifts that a search could settle on, some fit a few boxes by luck.
    searched = max(1, (LARGEST_SHIFT * side_px) ** 2 / float(slack.prod(1).mean()))
    most_of_them = votes[best] > min(len(voters), len(before)) / 2
    if most_of_them or searched * _odds(votes[best], by_chance) < ODDS_BY_CHANCE:
        return np.asarray(np.median(moves[agree[best]], axis=0)) if best else shifts[0]
    return shifts[0] if _odds(votes[0], by_chance) < ODDS_BY_CHANCE else None


def in_place(now: Floats, before: Floats) -> list[int]:
    """Rows of `now` that lie about where a box of `before` lay, be it by chance."""
    return _fitting(now, before, LOOSE_FIT)


def stuck(now: Floats, before: Floats, side_px: int) -> list[int]:
    """Rows of `now` that fit an unshifted box of `before` too tightly for chance, each alone."""
    reach = NEIGHBOURHOOD * side_px
    fitting = np.array(_fitting(now, before, CLOSE_FIT), np.intp)
    rows, columns = _neighbours(now[fitting], before, np.full(len(fitting), reach, np.float32))
    left, top, right, bottom = (now[fitting, n][rows] - before[columns, n] for n in range(4))
    misfit_px = np.full(len(fitting), np.inf, np.float32)
    np.minimum.at(misfit_px, rows, np.abs([left, top, right, bottom]).max(0))
    # The room in which a neighbour of about this size would have fitted as well.
    across, down = (
        (misfit_px[rows] - abs(stretch) / 2).clip(min=0) for stretch in (left - right, top - bottom)
    )
    odds = np.bincount(rows, across * down, len(fitting)) / reach**2
    return [int(row) for row in fitting[odds < LONE_ODDS_BY_CHANCE]]


def found_again(now: Floats, before: Floats, side_px: int) -> list[int]:
    """Rows of `now` that `before` already showed."""
    shift = _shift(now, before, side_px) if len(now) and len(before) else None
    if shift is None:
        return []
    moved = before + np.tile(shift, 2)
    close = _fitting(now, moved, CLOSE_FIT)
    # Where most of the earlier insects have gone, a loose fit is likelier a new one.
    return in_place(now, moved) if len(close) >= len(before) / 3 else close
