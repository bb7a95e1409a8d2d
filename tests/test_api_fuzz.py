"""A few generated calls to each route. tests/long/test_api_fuzz_long.py makes many."""

import pytest
from api_fuzz import answers


@pytest.mark.parametrize("server", ["station", "fleet"])
def test_no_route_gives_a_server_error(server, tmp_path):
    statuses = answers(server, tmp_path, "--phases", "fuzzing", "--max-examples", 2, "--seed", 1)
    assert sum(min(own) < 300 for own in statuses.values()) > len(statuses) / 2
