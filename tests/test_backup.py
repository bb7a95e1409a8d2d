"""Backups taken while the programs run, and restored in other folders."""

import json
import sqlite3
import stat
import zipfile
from contextlib import closing

import pytest
from fleet import Cloud, capture, record
from running import NOON, Station, cli, eventually

from station.app.backup import back_up, restore
from station.cloud import backup as fleet_backup
from station.cloud import tables
from station.cloud.accounts import Accounts
from station.cloud.database import Database
from station.cloud.enrolment import Enrolment
from station.cloud.storage import Storage
from station.config import SettingsFile
from station.errors import StationError
from station.records import CaptureRecord, HourRecord
from station.sim.drawing import draw_belt
from station.sim.world import Insect
from station.store import Store
from station.vision.photo import jpeg_bytes, resized

LATER = NOON.replace("T12", "T14")


def ran(*arguments):
    result = cli(*arguments)
    assert result.returncode == 0, result.stderr
    return result.stdout


def files_in(folder):
    return {str(p.relative_to(folder)): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


def rows_in(folder, url=None):
    with closing(Database(folder, url)) as database:
        every = tables.metadata.sorted_tables
        return {t.name: sorted(database.rows(t.select()), key=repr) for t in every}


@pytest.fixture
def elsewhere(tmp_path):
    """A station and a fleet server on another machine."""
    (home := tmp_path / "elsewhere").mkdir()
    station, cloud = Station(home), Cloud(home)
    yield station, cloud
    station.stop()
    cloud.stop()
    assert "Traceback" not in station.log + cloud.log


@pytest.fixture
def small(tmp_path):
    """A data folder with three photos, and its backup."""
    (folder := tmp_path / "small").mkdir()
    with closing(Store(folder)) as store:
        for n in range(3):
            store.add_capture(CaptureRecord(**capture(id=f"c{n}")), b"photo %d" % n)
        store.remember("model_fallback", json.dumps({f"{folder}/models/new.zip": "pests"}))
        store.remember("batch_lamp_s", "900")
    (folder / "models").mkdir()
    for name in ("token", "pin", "species.toml", "models/new.zip"):
        (folder / name).write_text(f"# {name}")
    SettingsFile(folder).change({"station": {"model": f"{folder}/models/new.zip", "place": "Hill"}})
    back_up(folder, tmp_path / "small.zip")
    return folder, tmp_path / "small.zip"


def test_a_station_restores_whole_and_private_and_finds_its_model(small, tmp_path):
    (folder, backup), new = small, tmp_path / "new"
    restore(backup, new)
    before, after = files_in(folder), files_in(new)
    assert after.keys() - {"lock"} == before.keys()
    rewritten = {"station.db", "settings.toml", "settings.last-good.toml"}
    assert {name for name in before if before[name] != after[name]} == rewritten
    settings = SettingsFile(new).current.station
    assert (settings.model, settings.place) == (f"{new}/models/new.zip", "Hill")
    with closing(Store(new)) as store:
        assert json.loads(store.recall("model_fallback")) == {settings.model: "pests"}
        assert (len(list(store.history("captures"))), store.recall("batch_lamp_s")) == (3, None)
    for path in (backup, new, new / "token", new / "pin", new / "settings.toml"):
        assert stat.S_IMODE(path.stat().st_mode) & 0o077 == 0


def test_nothing_is_overwritten_and_nothing_is_made_of_no_data(small, tmp_path):
    folder, backup = small
    before = files_in(tmp_path)
    for refused, words in [
        (lambda: restore(backup, folder), "not empty"),
        (lambda: back_up(folder, backup), "there already"),
        (lambda: back_up(folder, folder / "b.zip"), "outside"),
        (lambda: back_up(tmp_path, tmp_path / "b.zip"), "not a station's data folder"),
        (lambda: fleet_backup.restore(backup, tmp_path / "c", None, None), "backup of a station"),
        (lambda: fleet_backup.back_up(backup, folder, None, None, with_storage=True), "no fleet"),
    ]:
        with pytest.raises(StationError, match=words):
            refused()
    assert files_in(tmp_path) == before


def test_a_backup_with_a_wrong_byte_or_cut_short_is_refused_unless_it_is_still_whole(
    small, tmp_path
):
    whole, refusals = small[1].read_bytes(), 0
    restore(small[1], new := tmp_path / "new")
    expected = {name: content for name, content in files_in(new).items() if "/" in name}
    packed_size = whole.index(b"PK\x01\x02") + 20  # The database's, in the ZIP's directory.
    places = [*range(0, len(whole), 97), *range(packed_size, packed_size + 4)]
    spoiled = [whole[:at] + bytes([whole[at] ^ 0x55]) + whole[at + 1 :] for at in places]
    for n, content in enumerate([*spoiled, whole[:-1], whole[:3000], b""]):
        (path := tmp_path / "spoiled.zip").write_bytes(content)
        try:
            restore(path, new := tmp_path / str(n))
        except StationError:
            refusals += 1
            assert not new.exists()
        else:
            assert expected.items() <= files_in(new).items()
    assert refusals > 0.8 * len(spoiled)


@pytest.mark.parametrize(
    ("name", "version", "words"),
    [
        ("../escaped", 1, "leads out"),
        ("photos/../../escaped", 1, "leads out"),
        ("{home}/escaped", 1, "leads out"),
        ("more", 2, "newer version"),
        ("station.db", 1, "malformed|not a database"),
    ],
)
def test_a_backup_that_is_not_ours_is_refused(small, tmp_path, name, version, words):
    with zipfile.ZipFile(small[1]) as ours:
        files = {one: ours.read(one) for one in ours.namelist()}
    contents = json.loads(files.pop("backup.json"))
    files[name.format(home=tmp_path)] = b"x" * 600
    contents |= {"format": version, "sizes": {one: len(text) for one, text in files.items()}}
    with zipfile.ZipFile(path := tmp_path / "theirs.zip", "w") as theirs:
        for one, text in (files | {"backup.json": json.dumps(contents)}).items():
            theirs.writestr(one, text)
    with pytest.raises(StationError, match=words):
        restore(path, tmp_path / "new")
    assert not list(tmp_path.rglob("escaped"))
    assert set(files_in(tmp_path / "new")) <= {"lock"}


def drawn():
    return jpeg_bytes(resized(draw_belt([Insect(0.3, 0.4, seed=1), Insect(0.7, 0.6, seed=2)]), 640))


def test_a_fleet_restores_whole_from_sqlite_into_postgresql_and_on(cloud, postgres, tmp_path):
    token = cloud.start().add()
    cloud.tell(token, ("captures", capture(counts={"mite": 3})))
    cloud.tell(token, ("events", record(kind="visit", value="cleaned")))
    assert cloud.request("PUT", "/uplink/captures/c1/full", token, data=drawn()).ok
    assert cloud.request("POST", "files?name=update", data=b"hsqs" + bytes(3_000_000)).ok
    assert cloud.request("POST", "stations/s1/commands", json={"action": "self_test"}).ok
    (cloud.folder / "species.toml").write_text("# Ours")
    ran("cloud", "backup", tmp_path / "0.zip", "--data-dir", cloud.folder)
    cloud.stop()

    def essence(folder, url):
        rows = rows_in(folder, url)
        rows["stations"] = [(row.id, *row[2:]) for row in rows["stations"]]
        rows["facts"] = [row for row in rows["facts"] if row.name != "watch"]
        return rows, files_in(folder / "storage"), (folder / "species.toml").read_text()

    expected = essence(cloud.folder, None)
    for n, url in enumerate([postgres.new_database(), None, postgres.new_database()]):
        fleet_backup.restore(tmp_path / f"{n}.zip", folder := tmp_path / str(n), url, None)
        assert essence(folder, url) == expected
        with pytest.raises(StationError, match="not empty"):
            fleet_backup.restore(tmp_path / f"{n}.zip", folder, url, None)
        fleet_backup.back_up(tmp_path / f"{n + 1}.zip", folder, url, None, with_storage=True)
    with pytest.raises(StationError, match="not in that storage"):
        fleet_backup.back_up(tmp_path / "no.zip", tmp_path / "other", url, None, with_storage=True)
    cloud.folder = folder
    cloud.start("--database", url)
    assert cloud.request("GET", "stations/s1/captures/c1/photo").content == drawn()
    assert cloud.request("POST", "stations/s1/commands", json={"action": "self_test"}).ok


def test_a_restore_names_whoever_can_get_in_again(tmp_path):
    with closing(Database(old := tmp_path / "old", None).migrate()) as database:
        stations = Enrolment(database)
        for name in ("sold", "stolen"):
            stations.add(name)
        stations.revoke("sold")
        Accounts(database).add("ann", "operator")
        fleet_backup.back_up(out := tmp_path / "b.zip", old, None, None, with_storage=True)
        stations.revoke("stolen")
    printed = ran("cloud", "restore", out, "--data-dir", tmp_path / "new")
    assert "revoked or replaced since then holds again" in printed
    assert printed.endswith("Stations with a token: stolen\nUsers: ann\n")


def test_a_bucket_can_be_left_out_of_a_backup(tmp_path):
    Database(tmp_path / "old", None).migrate().close()
    Storage(tmp_path, bucket := str(tmp_path / "bucket")).put("files/1", b"kept")
    fleet_backup.back_up(
        out := tmp_path / "b.zip", tmp_path / "old", None, bucket, with_storage=False
    )
    assert zipfile.ZipFile(out).namelist() == ["cloud.db", "backup.json"]
    fleet_backup.restore(out, tmp_path / "new", None, bucket)
    assert files_in(tmp_path / "bucket") == {"files/1": b"kept"}


def test_a_station_and_its_server_go_on_together_whichever_backup_is_older(
    station, cloud, elsewhere, postgres, tmp_path
):
    (photos := tmp_path / "photos").mkdir()
    (photos / "belt.jpg").write_bytes(drawn())
    options = "--cloud", cloud.start().address(cloud.add()), "--photos", photos
    taken = []

    def shoot(station):
        taken.append(station.command(action="capture")["capture"])

    def has_all(cloud):
        paths = [f"stations/s1/captures/{name}/photo" for name in taken]
        eventually(lambda: all(cloud.request("GET", path).ok for path in paths))
        assert sorted(one["id"] for one in cloud.captures()) == sorted(taken)

    def noon_hour_s(cloud, *database):
        hours = (
            json.loads(row.record)["hour"] for row in rows_in(cloud.folder, *database)["hours"]
        )
        return sum(hour["observed_s"] for hour in hours if hour["start"] == NOON)

    def sent_all(station):
        with closing(sqlite3.connect(station.folder / "station.db")) as db:
            eventually(lambda: not db.execute("SELECT 1 FROM outbox WHERE turn < 2").fetchall())

    with closing(Store(station.folder)) as store:  # So that the backup has an hour's beginning.
        begun = HourRecord(**record(time=NOON, hour={"start": NOON, "observed_s": 1}))
        store.hours.keep(begun, is_over=False)
    station.sim(*options, start=NOON, speed=1)
    shoot(station)
    has_all(cloud)
    ran("cloud", "backup", tmp_path / "cloud.zip", "--data-dir", cloud.folder)
    shoot(station)
    has_all(cloud)
    # The station's backup holds a letter that the server gets afterwards.
    cloud.stop()
    shoot(station)
    ran("backup", tmp_path / "station.zip", "--data-dir", station.folder)

    # The server is restored, and is older than the station.
    new_station, new_cloud = elsewhere
    new_cloud.port, new_cloud.token, url = cloud.port, cloud.token, postgres.new_database()
    ran(
        "cloud",
        "restore",
        tmp_path / "cloud.zip",
        "--data-dir",
        new_cloud.folder,
        "--database",
        url,
    )
    station.stop()
    new_cloud.start("--database", url)
    station.sim(*options, start=LATER, speed=1)
    shoot(station)
    has_all(new_cloud)
    station.stop()
    whole_s = eventually(lambda: noon_hour_s(new_cloud, url))

    # The station is restored, and is older than the server.
    ran("restore", tmp_path / "station.zip", "--data-dir", new_station.folder)
    new_station.sim(*options, start=LATER.replace("T14", "T15"), speed=1)
    assert (new_station.token, new_station.status()["faults"]) == (station.token, {})
    assert [one["id"] for one in new_station.captures()] == taken[2::-1]
    assert all(new_station.request("GET", f"captures/{name}/photo").ok for name in taken[:3])
    taken.append(new_cloud.command(action="capture")["capture"])
    has_all(new_cloud)
    sent_all(new_station)
    [night] = new_cloud.get("stations/s1/nights")["items"]
    caught = sum(sum(one["new_counts"].values()) for one in new_cloud.captures())
    assert sum(night["counts"].values()) == caught > 0
    assert noon_hour_s(new_cloud, url) == whole_s > 1
