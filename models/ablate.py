"""Which of a paper's modules earn their place: every combination, repeated, against the base."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import stats

from .design import LEAF_SWITCHES, PEST_SWITCHES, Design


@dataclass(frozen=True)
class Verdict:
    mean: float
    margin: float
    """Half the width of the mean's 95% interval."""
    gain: float
    p_value: float
    """Of a t-test against the base, with runs paired by their seed."""


def combinations(full: Design, *, ends_only: bool) -> list[Design]:
    """From none of its paper's three switches to all. Its other switches stay as they are."""
    switches = LEAF_SWITCHES if set(LEAF_SWITCHES) & full.switches else PEST_SWITCHES
    return [
        replace(full, switches=full.switches.difference(switches).union(chosen))
        for count in ((0, 3) if ends_only else range(4))
        for chosen in itertools.combinations(switches, count)
    ]


def verdict(scores: Sequence[float], base: Sequence[float]) -> Verdict:
    gains = np.subtract(scores, base)
    return Verdict(
        mean=float(np.mean(scores)),
        margin=float(stats.t.ppf(0.975, len(scores) - 1) * stats.sem(scores)),
        gain=float(gains.mean()),
        p_value=float(stats.ttest_rel(scores, base).pvalue) if gains.any() else 1.0,
    )
