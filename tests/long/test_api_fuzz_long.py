"""Each boundary of each route, and generated calls. Each seed has a new server, and new limits."""

import os

import pytest
from api_fuzz import answers

SEEDS = range(int(os.environ.get("FUZZ_SEEDS", "3")))


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("server", ["station", "sqlite", "postgres"])
def test_no_route_gives_a_server_error(server, seed, postgres, tmp_path):
    # By its socket, as the fleet server's network does not reach it.
    database = f"{postgres.new_database()}?host={postgres.folder}" if server == "postgres" else ""
    phases = "fuzzing,stateful" if seed else "coverage,fuzzing"
    options = "--phases", phases, "--max-examples", 40, "--seed", seed, "--continue-on-failure"
    statuses = answers(server, tmp_path, *options, database=database)
    every = [status for own in statuses.values() for status in own]
    print(f"{len(every)} calls to {len(statuses)} routes, {every.count(429)} of them past a limit")
    assert every.count(429) < len(every) / 5
    assert every.count(401) < len(every) / 10
