"""Three nights with each main kind of fault. tests/long/test_whole_season.py has 120."""

import pytest
from soak.checks import *  # noqa: F403
from soak.faults import each_kind_once
from soak.season import run_season


@pytest.fixture(scope="module")
def season(tmp_path_factory, firmware_program):
    return run_season(tmp_path_factory.mktemp("soak"), firmware_program, 3, each_kind_once())
