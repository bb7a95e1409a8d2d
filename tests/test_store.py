import sqlite3

import pytest

from station.errors import StationError
from station.store import Store


def test_a_store_from_a_newer_version_is_left_alone(tmp_path):
    Store(tmp_path, reporting=False).close()
    sqlite3.connect(tmp_path / "station.db").execute("PRAGMA user_version = 99").close()
    with pytest.raises(StationError, match="newer version"):
        Store(tmp_path, reporting=False)


def test_a_file_that_is_no_database_is_named_and_kept(tmp_path):
    (tmp_path / "station.db").write_text("not a database" * 100)
    with pytest.raises(StationError, match="not a database"):
        Store(tmp_path, reporting=False)
    assert (tmp_path / "station.db").read_text() == "not a database" * 100
