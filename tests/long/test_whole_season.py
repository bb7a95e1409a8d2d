"""120 nights of seeded faults. SEED and NIGHTS choose another season."""

import os
from collections import Counter

import pytest
from soak.checks import *  # noqa: F403
from soak.faults import seeded
from soak.season import run_season

SEED, NIGHTS = int(os.environ.get("SEED", "1")), int(os.environ.get("NIGHTS", "120"))


@pytest.fixture(scope="module")
def season(tmp_path_factory, firmware_program):
    plan = seeded(SEED, NIGHTS)
    season = run_season(tmp_path_factory.mktemp("soak"), firmware_program, NIGHTS, plan, SEED)
    print(Counter(fault.do.__name__ for fault in plan), Counter(n["state"] for n in season.nights))
    print(len(season.field.swept), "batches,", len(season.captures), "captures")
    return season
