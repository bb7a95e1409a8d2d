"""Stores and backups as each released format wrote them. These files are never made again."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from station.app import backup as station_backup
from station.cloud import backup as fleet_backup
from station.insight.species import load_species
from station.store import Store

FORMATS = Path(__file__).with_name("formats")


def restore(dump, path):
    path.parent.mkdir(exist_ok=True)
    with closing(sqlite3.connect(path)) as db:
        db.executescript(dump.read_text())


def assert_whole(get):
    [capture] = get("captures")["items"]
    assert (capture["counts"], len(capture["review"]["first"])) == ({"cutworm": 1}, 2)
    [night] = get("nights")["items"]
    assert (night["counts"], night["weather"]["air_c"] > 20) == ({"cutworm": 1}, True)
    assert get("season/setup")["thresholds"] == {"cutworm": 5}
    assert "cleaned" in [visit["value"] for visit in get("visits")["items"]]
    assert get("commands/c1")["capture"] == capture["id"]


@pytest.mark.parametrize("dump", sorted(FORMATS.glob("station-*.sql")), ids=lambda path: path.stem)
def test_a_stations_store_opens_whole(station, dump):
    restore(dump, station.folder / "station.db")
    station.sim(start="2027-06-01T15:00:00+08:00", speed=1)
    assert_whole(station.get)


@pytest.mark.parametrize("dump", sorted(FORMATS.glob("cloud-*.sql")), ids=lambda path: path.stem)
def test_a_fleets_database_opens_whole(cloud, dump):
    restore(dump, cloud.folder / "cloud.db")
    cloud.start()
    assert_whole(lambda path: cloud.get(f"stations/s1/{path}"))


def assert_has_photos(request, prefix=""):
    for kind in ("captures", "scouting"):
        [one] = request("GET", f"{prefix}{kind}").json()["items"]
        assert request("GET", f"{prefix}{kind}/{one['id']}/photo").content[:2] == b"\xff\xd8"


@pytest.mark.parametrize(
    "kept",
    sorted([*FORMATS.glob("folder-*"), *FORMATS.glob("station-backup-*.zip")]),
    ids=lambda path: path.stem,
)
def test_a_stations_data_folder_opens_whole(station, kept):
    if kept.is_dir():
        shutil.copytree(kept, station.folder, dirs_exist_ok=True)
    else:
        station_backup.restore(kept, station.folder)
    with closing(Store(station.folder)) as store:
        assert any("moved" in letter.payload for letter in store.outbox.letters("cloud", 100))
    station.sim(start="2027-06-01T12:59:57+08:00", speed=1)
    assert_whole(station.get)
    assert_has_photos(station.request)
    status = station.status()
    assert (status["faults"], status["health"]["place"]) == ({}, "North field")
    assert status["time"] > station.captures()[0]["time"]
    assert station.request("POST", "pin/check", json={"pin": "2468"}).ok
    assert not station.request("POST", "pin/check", json={"pin": "1111"}).ok
    assert load_species(station.folder)["asian_corn_borer"].base == 10


@pytest.mark.parametrize("kept", sorted(FORMATS.glob("cloud-backup-*.zip")), ids=lambda p: p.stem)
def test_a_fleets_backup_restores_whole(cloud, kept):
    fleet_backup.restore(kept, cloud.folder, None, None)
    cloud.start()
    assert_whole(lambda path: cloud.get(f"stations/s1/{path}"))
    assert_has_photos(cloud.request, "stations/s1/")
