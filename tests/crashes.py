"""Kills a process that uses the store as the service does, or fails its writes, and then looks.

`crashes()` runs this file under failing_card.c. Each victim is a fork of that warm process.
"""

import ctypes
import json
import logging
import os
import random
import shutil
import signal
import sqlite3
import subprocess
import sys
import threading
import time
import traceback
from collections import Counter, defaultdict
from contextlib import closing, contextmanager, suppress
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from uuid import uuid4

from station.app.card import drop_photos, look_over
from station.app.journal import Journal
from station.clock import SystemClock
from station.core.commands import Answer
from station.insight.hours import Hour
from station.records import CaptureRecord, HourRecord, ScoutingRecord
from station.store import StoreError, database, photos, recovery, room, take_over
from station.store.room import ALWAYS_KEPT, SCOUTING_KEPT

WAYS = ["death", "one EIO", "one ENOSPC", "EIO then death", "EIO from then", "ENOSPC from then"]
STARTS = ["new", "first format", "full", "spoiled page", "garbled record"]
NEVER = 2**30
COUNTS = {"cutworm": 2}


def crashes(folder, function, **arguments):
    """What `kills` or `failures` returns."""
    shim, source = folder / "failing_card.so", Path(__file__).with_name("failing_card.c")
    subprocess.run(["cc", "-O1", "-shared", "-fPIC", source, "-o", shim, "-ldl"], check=True)
    ran = subprocess.run(
        [sys.executable, __file__, folder, function, json.dumps(arguments)],
        env=os.environ | {"LD_PRELOAD": str(shim), "OPENBLAS_NUM_THREADS": "1"},
        capture_output=True,
        text=True,
    )
    assert ran.returncode == 0, ran.stderr
    return json.loads(ran.stdout)


def card(name):
    return ctypes.c_int.in_dll(ctypes.CDLL(None), name)


def photo_of(name):
    return name.encode() * 300


class Victim:
    """Each method is a turn of one of the service's threads. `say` notes what it was promised."""

    def __init__(self, store, say):
        self.store, self.say = store, say
        self.journal = Journal(store, SystemClock(), "s1", simulated=True)
        store.outbox.serve({"cloud", "photos"})
        look_over(store, self.journal)

    def shoot(self):
        blank = {"command": None, "has_photo": True, "mid_batch": False}
        capture = self.journal.stamp(CaptureRecord, id=uuid4().hex, **blank)
        try:
            self.store.add_capture(capture, photo_of(capture.id))
            self.say("captures", capture.id)
        except StoreError as error:
            capture = capture.model_copy(update={"has_photo": False, "problem": str(error)})
            self.journal.write_when_possible(partial(self.store.add_capture, capture, None))

    def count(self):
        if capture := self.store.oldest_waiting():
            self.store.settle_capture(capture.model_copy(update={"new_counts": COUNTS}))
            self.say("counted", capture.id)

    def scout(self):
        seen = {"width": 1, "height": 1, "detections": [], "counts": {}}
        about = {"id": uuid4().hex, "note": "", "model": "m", "model_sha256": ""}
        scouting = self.journal.stamp(ScoutingRecord, **seen | about)
        self.store.add_scouting(scouting, photo_of(scouting.id))
        self.say("scouting", scouting.id)

    def obey(self):
        self.store.commands.add(answer := Answer(id=uuid4().hex, status="accepted"), "", "", "")
        self.say("commands", answer.id)

    def send(self):
        letters = self.store.outbox.letters("cloud", 20)
        for letter in letters:
            self.say("sent", json.loads(letter.payload).get("id"))
        self.store.outbox.confirm(letter.number for letter in letters)

    def keep_house(self):
        self.store.hours.last()
        look_over(self.store, self.journal)
        drop_photos(self.store, self.journal, 1, 1)
        self.journal.review_disk()

    def do(self, turn):
        with self.journal.surviving_the_disk():
            turn(self)

    TURNS = (keep_house, shoot, count, scout, obey, send, keep_house)


def one_round(folder, say):
    with suppress(StoreError):  # The service would stop, and be started again.
        victim = Victim(take_over(folder), say)
        for turn in Victim.TURNS:
            victim.do(turn)
        victim.store.close()


def all_at_once(folder, say):
    victim = Victim(take_over(folder), say)

    def loop(turn):
        while True:
            victim.do(turn)
            time.sleep(0.001)

    threading.excepthook = lambda failure: say("crashed", repr(failure.exc_value))
    for turn in set(Victim.TURNS):
        threading.Thread(target=loop, args=[turn]).start()
    signal.pause()


def in_a_fork(work, told, kill_after_s=None):
    """Adds to `told` what it says. A pipe takes each line whole or not at all."""
    heard, saying = os.pipe()
    if not (child := os.fork()):

        def say(kind, name):
            os.write(saying, json.dumps([kind, name]).encode() + b"\n")

        try:
            work(say)
        except BaseException:
            say("crashed", traceback.format_exc())
        os._exit(0)
    os.close(saying)
    if kill_after_s is not None:
        time.sleep(kill_after_s)
        os.kill(child, signal.SIGKILL)
    with os.fdopen(heard) as lines:
        for kind, name in map(json.loads, lines):
            told[kind].add(name)
    os.waitpid(child, 0)


def lay_out(folder, start):
    """Returns what has been promised there. The store is left as after a kill, with its log."""
    told, work = defaultdict(set), folder.with_name("work")
    folder.mkdir()
    if start == "new":
        return told
    shutil.rmtree(work, ignore_errors=True)
    work.mkdir()
    victim = Victim(take_over(work), lambda kind, name: told[kind].add(name))
    for _ in range(ALWAYS_KEPT + 2 if start == "full" else 2):
        victim.shoot()
        victim.count()
    victim.store.photos.note_sent(victim.store.captures(100)[-1].id, "full")
    hour = Hour(datetime(2027, 6, 1, tzinfo=UTC), observed_s=1)
    record = victim.journal.stamp(HourRecord, time=hour.start, hour=hour)
    victim.store.hours.keep(record, is_over=False)
    victim.store.close()
    victim = Victim(take_over(work), victim.say)
    victim.shoot()
    victim.count()
    subprocess.run(["cp", "-a", f"{work}/.", folder], check=True)  # Here it would end the locks.
    victim.store.close()
    path = folder / "station.db"
    if start == "garbled record":
        path.write_bytes(path.read_bytes().replace(b'"hour":', b'"h#ur":'))
    with closing(sqlite3.connect(work / path.name)) as db:
        if start == "spoiled page":
            query = "SELECT rootpage FROM sqlite_master WHERE name = 'events_by_kind'"
            with path.open("r+b") as file:
                file.seek((db.execute(query).fetchone()[0] - 1) * 4096)
                file.write(b"\xff" * 4096)
        if start == "first format":
            for part in folder.glob("station.db*"):
                part.unlink()
            db.execute("ATTACH ? AS old", (str(path),))
            with closing(sqlite3.connect(path)) as old:
                old.executescript(f"{database.MIGRATIONS[0]} PRAGMA user_version = 1;")
            db.executescript(
                "INSERT INTO old.captures SELECT number, id, state, record FROM captures"
            )
            told["sent"] |= told["counted"]
    return told


def wrongs(folder, told, start):
    """Starts as the service does, and yields what is not as promised."""
    yield from (f"crashed: {why}" for why in told["crashed"])
    yield from (f"unsynced: {what}" for what in told["unsynced"])
    try:
        store = Victim(take_over(folder), None).store
    except StoreError as error:
        yield f"does not open: {error}"
        return
    with closing(store), closing(sqlite3.connect(folder / "station.db")) as db:
        store.hours.last()
        look_over(store, Journal(store, SystemClock(), "s1", simulated=True))
        if not recovery.is_sound(db):
            yield "damaged: the database"
        yield from _lost(store, told)
        yield from _unmatched(folder, store, db, start)
        reported = any(event.value == "store" for event in store.events("fault", 1000))
        if reported != (start in STARTS[3:]):
            yield f"misreported: damage is {'' if reported else 'not '}told of"


def _lost(store, told):
    captures = {c.id: c for c in map(CaptureRecord.model_validate_json, store.history("captures"))}
    counted = {name for name, capture in captures.items() if capture.new_counts == COUNTS}
    scouted = {scouting.id for scouting in store.latest_scouting(NEVER)}
    kept = {"captures": captures, "counted": counted, "scouting": scouted}
    for kind, names in (kept | {"commands": store.commands.open()}).items():
        yield from (f"lost: {kind} {name}" for name in told[kind].difference(names))
    waiting = store.outbox.letters("cloud", NEVER)
    letters = Counter(json.loads(letter.payload).get("id") for letter in waiting)
    for name in counted | scouted:
        if letters[name] > 1 or not (letters[name] or name in told["sent"]):
            yield f"lost or doubled: {letters[name]} letters for {name}"


def _unmatched(folder, store, db, start):
    captures = list(map(CaptureRecord.model_validate_json, store.history("captures")))
    expected = {folder / f"station.db{ending}" for ending in ("", "-wal", "-shm")}
    if start in STARTS[3:]:
        expected |= set(folder.glob("station.damaged-1.db*"))
    scouted = store.latest_scouting(NEVER)
    gone = [old for old in scouted[SCOUTING_KEPT:] if not store.photo_path(old).exists()]
    for record in [c for c in captures if c.has_photo] + [s for s in scouted if s not in gone]:
        expected.add(path := store.photo_path(record))
        if not path.exists() or path.read_bytes() != photo_of(record.id):
            yield f"no photo: {path.name}"
    # A start marks whatever is missing as dropped, so only what a full card may take is excused.
    dropped = db.execute("SELECT number, sent FROM captures WHERE dropped").fetchall()
    yield from (f"no photo: row {n}" for n, _ in dropped if n > len(captures) - ALWAYS_KEPT)
    reported = sum(int(event.value.split()[0]) for event in store.events("photos_dropped", NEVER))
    if reported != (unsent := len(gone) + sum(sent != "full" for _, sent in dropped)):
        yield f"misreported: {reported} of {unsent} dropped photos"
    yield from (f"stray: {p.name}" for p in set(folder.rglob("*")) - expected if p.is_file())


@contextmanager
def copy_of(folder, name):
    yield shutil.copytree(folder, folder.with_name(name))
    shutil.rmtree(folder.with_name(name))


def failures(home, starts=STARTS, ways=WAYS, share=1.0, seed=0):
    """At each call in turn, or at a share of them. A run without failure counts the calls."""
    chance, result = random.Random(seed), {"calls": {}, "runs": 0, "wrongs": []}
    for start in starts:
        before = lay_out(base := home / start, start)

        def run(way, at, base=base, before=before, start=start):
            def work(say):
                def checking(kind, name):
                    if at == NEVER and card("unsynced").value:
                        say("unsynced", kind)
                    say(kind, name)

                card("way").value, card("failing_at").value = WAYS.index(way), at
                one_round(folder, checking)
                say("calls", card("calls").value)

            told = defaultdict(set, {kind: set(names) for kind, names in before.items()})
            with copy_of(base, "trial") as folder:
                in_a_fork(work, told)
                found = list(wrongs(folder, told, start))
            if way == "death" and at < NEVER and told["calls"] and max(told["calls"]) >= at:
                found.append("survived: its death")
            result["wrongs"] += [f"{wrong} ({start}, {way} at call {at})" for wrong in found]
            return told

        [result["calls"][start]] = run("death", NEVER)["calls"]
        for way in ways:
            for at in range(1, result["calls"][start] + 1):
                if chance.random() < share:
                    run(way, at)
                    result["runs"] += 1
    return result


def kills(home, times, seed=0):
    """Ten in a row on each folder, so that they also hit the recovery from the one before."""
    chance, result = random.Random(seed), {"runs": 0, "promises": 0, "early": 0, "wrongs": []}
    for chain in range(times // 10):
        start = STARTS[chain % len(STARTS)]
        told = lay_out(folder := home / str(chain), start)
        with copy_of(folder, "trial") as trial:  # The moments follow the machine's speed.
            began_s = time.monotonic()
            in_a_fork(partial(one_round, trial), defaultdict(set))
            round_s = time.monotonic() - began_s
        for n in range(10):
            promises = sum(map(len, told.values()))
            in_a_fork(partial(all_at_once, folder), told, chance.uniform(0, (n + 1) / 3 * round_s))
            promises = sum(map(len, told.values())) - promises
            with copy_of(folder, "trial") as trial:
                result["wrongs"] += [f"{w} ({start}, kill {n})" for w in wrongs(trial, told, start)]
            result["runs"] += 1
            result["promises"] += promises
            result["early"] += not promises
        shutil.rmtree(folder)
    return result


def _in_place(path, content):
    path.write_bytes(content)


def _quietly(room, db, note_gone=room.Room.note_gone):
    note_gone(room, db)


FLAWS = {
    "photos are not synced": (photos, "write_atomically", _in_place),
    "a failed commit is taken for undone": (database, "AFTER_WRITING", ()),
    "nothing is tidied": (photos.Photos, "tidy", lambda _: None),
    "nothing is salvaged": (recovery, "_copy", lambda *_: None),
    "drops are not told": (room.Room, "note_gone", _quietly),
}


def flawed(home, trials):
    """The kinds of wrong that show with each flaw put into the store."""
    kinds = {}
    for flaw, arguments in trials.items():
        owner, name, broken = FLAWS[flaw]
        whole = getattr(owner, name)
        setattr(owner, name, broken)
        (home / flaw).mkdir()
        found = failures(home / flaw, **arguments)["wrongs"]
        kinds[flaw] = sorted({wrong.split(":")[0] for wrong in found})
        setattr(owner, name, whole)
    return kinds


if __name__ == "__main__":
    logging.disable()
    print(json.dumps(globals()[sys.argv[2]](Path(sys.argv[1]), **json.loads(sys.argv[3]))))
