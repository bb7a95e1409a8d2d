"""Which of a paper's modules earn their place: every combination, repeated, against the base."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from rich.table import Table
from scipy import stats

from . import runs
from .dataset import Dataset
from .design import LEAF_SWITCHES, PEST_SWITCHES, Design
from .mixture import Mixture
from .recipe import Recipe
from .weights import load_weights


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


def ablation(
    designs: list[Design],
    seeds: range,
    recipe: Recipe,
    mixture: Mixture,
    validated: list[Dataset],
    out: Path,
    *,
    scratch: bool,
) -> Table:
    """The first design is the base."""
    table, base = Table("network", "from", "mAP50 ± 95%", "gain", "paired p", box=None), None
    for design in designs:
        start, scores = "scratch" if scratch else runs.usual_start(design), []
        for seed in seeds:
            own, folder = replace(recipe, design=design, seed=seed), out / f"{design}-{seed}"
            trained = load_weights(runs.run(own, start, mixture, validated, folder))
            scores.append(runs.val_map50(trained, validated))
        base = base or scores
        found = verdict(scores, base)
        mean = f"{found.mean:.3f} ± {found.margin:.3f}"
        table.add_row(str(design), start, mean, f"{found.gain:+.3f}", f"{found.p_value:.3f}")
    return table
