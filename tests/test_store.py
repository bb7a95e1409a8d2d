import json
import sqlite3
import subprocess
import sys
from contextlib import closing
from datetime import UTC, date, datetime, timedelta
from functools import partial
from pathlib import Path

import pytest
from fleet import capture, record
from running import NOON, eventually

from station.app.card import drop_photos, look_over, make_room_for
from station.app.journal import Journal
from station.clock import SystemClock
from station.errors import StationError
from station.insight.hours import Hour
from station.records import CaptureRecord, HourRecord, Review, ScoutingRecord
from station.store import Store, take_over
from station.store.database import MIGRATIONS
from station.store.enrolment import gone_back
from station.store.room import ALWAYS_KEPT, SCOUTING_KEPT

REVIEW = Review(first=[], verdicts={}, by="ann", time=NOON)


def test_a_store_from_a_newer_version_opens_only_if_that_version_says_it_may(tmp_path):
    Store(tmp_path).close()
    sqlite3.connect(tmp_path / "station.db").execute("PRAGMA user_version = 99").close()
    Store(tmp_path).remember("oldest_reader", "99")
    with pytest.raises(StationError, match="newer version"):
        Store(tmp_path)


def fill(folder, photos, size=1000):
    store = Store(folder)
    for n in range(photos):
        counted = CaptureRecord(**capture(id=f"c{n}", counts={"mite": 1}))
        store.add_capture(counted, bytes(size))
        store.settle_capture(counted)
    return store


def started(folder):
    """As the service does."""
    journal = Journal(store := take_over(folder), SystemClock(), "s1", simulated=True)
    look_over(store, journal)
    return store, journal


def losses(store):
    return [event.value for event in reversed(store.events("photos_dropped", 100))]


def caught(store):
    return sum(sum(c.counts.values()) for c in store.catches(date.min, date.max).values())


def test_a_file_that_is_no_database_is_set_aside_and_the_station_traps(station):
    fill(station.folder, 2).close()
    (station.folder / "station.db").write_text(junk := "not a database" * 100)
    station.sim(start=NOON, speed=1)
    assert "0 captures were saved" in station.status()["faults"]["store"]
    assert station.command(action="capture")["status"] == "done"
    assert (station.folder / "station.damaged-1.db").read_text() == junk
    assert sorted(path.name for path in (station.folder / "unrecorded").iterdir()) == [
        "c0.jpg",
        "c1.jpg",
    ]


def test_whichever_page_is_spoiled_the_store_opens_with_the_rest(tmp_path):
    (whole := tmp_path / "whole").mkdir()
    fill(whole, 100).close()
    content, saved = (whole / "station.db").read_bytes(), []
    for at in range(0, len(content), 4096):
        (folder := tmp_path / str(at)).mkdir()
        (folder / "station.db").write_bytes(content[:at] + b"\xff" * 4096 + content[at + 4096 :])
        store, journal = started(folder)
        assert "set aside" in journal.faults["store"]
        saved.append(caught(store))
        store.close()
        assert started(folder)[1].faults == {}
    # Only the file's first page and the root of the captures hold the way to all of them.
    assert sorted(saved)[2] >= 90


def test_damage_that_shows_while_it_runs_is_mended_then_and_there(station):
    fill(station.folder, 3).close()
    path = station.folder / "station.db"
    # Within a value, where no check of SQLite's can see it.
    path.write_bytes(path.read_bytes().replace(b'"id":"c1","command"', b'"id":"c1","c#mmand"'))
    station.sim(start=NOON, speed=1)
    assert station.status()["faults"] == {}
    assert [one["id"] for one in station.captures()] == ["c2", "c0"]
    told = eventually(lambda: station.status()["faults"].get("store"))
    assert "2 captures were saved from it. 1 photos have lost their records" in told
    assert b"c#mmand" in (station.folder / "station.damaged-1.db").read_bytes()
    assert station.command(action="capture")["status"] == "done"


def test_a_photo_that_meets_a_spoiled_page_is_kept_and_no_letter_takes_an_old_number(tmp_path):
    fill(tmp_path, 2).close()
    store, journal = started(tmp_path)
    store.outbox.serve({"cloud"})
    store.outbox.introduce("e")
    on_their_way = [letter.number for letter in store.outbox.letters("cloud", 10)]
    store.outbox.confirm(on_their_way)
    with closing(sqlite3.connect(tmp_path / "station.db")) as db:
        db.executescript(
            "PRAGMA writable_schema = ON; PRAGMA schema_version = 99;"
            "UPDATE sqlite_master SET rootpage = 999 WHERE name = 'captures_by_night'"
        )
    store.add_capture(record := CaptureRecord(**capture(id="new", counts={"mite": 1})), b"jpeg")
    store.settle_capture(record)
    look_over(store, journal)
    assert "2 captures were saved" in journal.faults["store"]
    assert (caught(store), store.photo_path(record).read_bytes()) == (3, b"jpeg")
    assert store.outbox.letters("cloud", 1)[0].number > max(on_their_way)
    store.outbox.introduce("e")
    assert [x.topic for x in store.outbox.letters("cloud", 10)].count("captures") == 3


def test_an_index_that_disagrees_with_its_table_is_damage(tmp_path):
    fill(tmp_path, 3).close()
    with closing(sqlite3.connect(path := tmp_path / "station.db")) as db:
        query = "SELECT rootpage FROM sqlite_master WHERE name = 'captures_by_night'"
        at = (db.execute(query).fetchone()[0] - 1) * 4096
    content = path.read_bytes()
    path.write_bytes(content[:at] + content[at:].replace(b"2027-06-01", b"2027-06-02", 1))
    store, journal = started(tmp_path)
    assert "3 captures were saved" in journal.faults["store"]
    assert list(store.catches(date.min, date.max)) == [date(2027, 6, 1)]


def test_a_database_that_has_become_empty_is_reported(tmp_path):
    fill(tmp_path, 2).close()
    (tmp_path / "station.db").write_bytes(b"")
    assert "2 photos have lost their records" in started(tmp_path)[1].faults["store"]


def next_to_go(folder, store, journal, most_bytes=1):
    before = set(folder.glob("*/*"))
    drop_photos(store, journal, 1, most_bytes)
    return "".join(path.stem for path in before - set(folder.glob("*/*")))


def test_a_full_card_loses_first_what_the_server_has_and_never_a_count(tmp_path):
    fill(tmp_path, ALWAYS_KEPT + 5).close()
    (tmp_path / "photos" / "rowless.jpg").write_bytes(bytes(1000))
    store, journal = started(tmp_path)
    store.photos.note_sent("c3", "full")
    store.photos.note_sent("c2", "preview")
    store.amend_capture("c0", lambda c: c.model_copy(update={"review": REVIEW}))
    to_go = partial(next_to_go, tmp_path, store, journal)
    assert (to_go(most_bytes=10**9), losses(store)) == ("c3", [])
    assert [to_go() for _ in range(6)] == ["rowless", "c2", "c1", "c4", "c0", ""]
    assert losses(store) == [f"1 old photos, {n} of them sent as previews" for n in "01000"]
    assert caught(store) == ALWAYS_KEPT + 5
    assert {c.id for c in store.captures(100) if not c.has_photo} == {f"c{n}" for n in range(5)}
    assert not store.amend_capture("c1", lambda same: same).has_photo


def test_a_download_that_could_never_fit_costs_no_photo(tmp_path):
    fill(tmp_path, ALWAYS_KEPT + 5).close()
    store, journal = started(tmp_path)
    with pytest.raises(StationError, match="no room for"):
        make_room_for(store, journal, 2 * store.room.free_bytes())
    assert len(list(tmp_path.glob("photos/*.jpg"))) == ALWAYS_KEPT + 5


def test_scouting_photos_go_last_and_cannot_keep_the_card_full(tmp_path):
    fill(tmp_path, ALWAYS_KEPT + 1).close()
    store, journal = started(tmp_path)
    seen = {"note": "", "model": "m", "model_sha256": "", "width": 1, "height": 1, "counts": {}}
    for n in range(SCOUTING_KEPT + 2):
        store.add_scouting(ScoutingRecord(**record(id=f"s{n}", detections=[], **seen)), bytes(1000))
    store.photos.note_sent("s1", "preview")
    gone = [next_to_go(tmp_path, store, journal) for _ in range(4)]
    assert gone == ["c0", "scouting-s1", "scouting-s0", ""]
    assert [loss.split()[0] for loss in losses(store)] == ["1", "1", "1"]
    assert len(store.latest_scouting(100)) == SCOUTING_KEPT + 2


ON_A_FULL_CARD = """
import sys
from contextlib import suppress
from pathlib import Path
from test_store import ALWAYS_KEPT, caught, fill, losses, started

card = Path(sys.argv[1])
store = fill(card, ALWAYS_KEPT + 10, size=1_000_000)
store.photos.note_sent("c9", "full")
store.close()
with suppress(OSError):
    (card / "something else").write_bytes(bytes(10_000_000))
store, journal = started(card)
print(caught(store), store.capture("c9").has_photo, store.capture("c8").has_photo, *losses(store))
"""


def test_a_card_with_no_byte_left_does_not_keep_the_store_shut(tmp_path):
    script = 'mount -t tmpfs -o size=64M card "$1" && "$2" -c "$3" "$1"'
    own_card = ["unshare", "--map-root-user", "--mount", "sh", "-c", script, "sh", tmp_path]
    ran = subprocess.run(
        [*own_card, sys.executable, ON_A_FULL_CARD],
        cwd=Path(__file__).parent,
        capture_output=True,
        text=True,
    )
    assert ran.stdout == "60 False True 8 old photos, 0 of them sent as previews\n", ran.stderr


def test_only_what_this_server_still_has_counts_as_sent(tmp_path):
    store = fill(tmp_path, ALWAYS_KEPT + 2)
    store.outbox.serve({"cloud", "photos"})

    def photos_for(enrolment):
        for one in store.captures(100):
            store.photos.note_sent(one.id, "full")
        store.outbox.confirm(x.number for x in store.outbox.letters("photos", 100))
        store.outbox.introduce(enrolment)
        return len(store.outbox.letters("photos", 100))

    now_s = datetime.now(UTC).timestamp()
    assert photos_for("first") == ALWAYS_KEPT
    assert photos_for(gone_back("first", now_s + 10**6)) == 0
    assert photos_for(gone_back("first", now_s - 60)) == ALWAYS_KEPT + 2
    assert photos_for("second") == ALWAYS_KEPT
    drop_photos(store, Journal(store, SystemClock(), "s1", simulated=True), 1, 1)
    assert losses(store) == ["1 old photos, 0 of them sent as previews"]


def test_the_log_shrinks_again_after_a_large_transaction(tmp_path):
    store = Store(tmp_path)
    store.remember("large", "x" * 20_000_000)
    store.remember("small", "x")
    assert (tmp_path / "station.db-wal").stat().st_size <= 8_000_000


def test_captures_of_the_first_format_get_their_nights(tmp_path):
    with closing(sqlite3.connect(tmp_path / "station.db")) as db:
        db.executescript(f"{MIGRATIONS[0]} PRAGMA user_version = 1;")
        for time, new in [("02T11:59", {"mite": 2}), ("02T12:00", {}), ("02T13:00", None)]:
            record = json.dumps({"time": f"2027-06-{time}:00+08:00", "new_counts": new})
            db.execute("INSERT INTO captures VALUES (NULL, ?, 'counted', ?)", (time, record))
        db.commit()
    first, second = date(2027, 6, 1), date(2027, 6, 2)
    catches = Store(tmp_path).catches(first, second)
    assert {night: (c.counts, c.not_counted) for night, c in catches.items()} == {
        first: ({"mite": 2}, 0),
        second: ({}, 1),
    }


def test_hours_from_a_wrong_clock_move_to_their_night_and_the_others_stay(tmp_path):
    store, booted = Store(tmp_path), datetime(2027, 6, 4, 21, tzinfo=UTC)
    for boot_id, start, uptime_s in [
        ("before", datetime(2027, 5, 30, 21, tzinfo=UTC), 3599),
        ("this", datetime(2027, 6, 1, 21, tzinfo=UTC), 3599),
        ("this", datetime(2027, 6, 4, 22, tzinfo=UTC), 7199),
    ]:
        stamp = {"station": "s", "simulated": False, "boot_id": boot_id, "uptime_s": uptime_s}
        hour = Hour(start, observed_s=3599, lamp_s=100)
        store.hours.keep(HourRecord(**stamp, time=start, hour=hour), is_over=True)
    store.correct_times("this", booted, timedelta(seconds=30))
    assert store.hours.lamp_s(date.min, date.max) == {date(2027, 5, 30): 100, booted.date(): 200}
