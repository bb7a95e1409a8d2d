"""Every feature through every interface, on a small input and on ten times the usual one.

`make bench-features`, or with some of the GROUPS as arguments.
"""

import itertools
import json
import shutil
import sqlite3
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from uuid import uuid4

import inputs
import peer
from finger import Finger
from fleet import Cloud, status
from running import Broker, Station, cli, eventually
from timing import Work, median_ms

from station.cloud.database import Database
from station.cloud.enrolment import Enrolment
from station.records import CaptureRecord, HourRecord
from station.store import DATABASE_FILE, Store

LAST_NIGHT, NOW = date(2027, 9, 1), "2027-09-02T13:00:00+00:00"
Rows = Iterator[tuple[str, Work]]


@dataclass(frozen=True)
class Size:
    pixels: tuple[int, int]
    insects: int
    nights: int
    stations: int
    training_photos: int
    lesson_photos: int


# The usual is 12 MP with 30 insects, 120 nights, 100 stations, 200 photos to train and 30 to teach.
SMALL = Size((640, 480), 3, 7, 3, 60, 10)
TENFOLD = Size((12_600, 9_450), 300, 1200, 1000, 2000, 300)


def command(*arguments: object) -> Work:
    return lambda: cli(*arguments).check_returncode()


def called(server: Station | Cloud, method: str, path: str, **options: object) -> Work:
    return lambda: server.request(method, path, **options).raise_for_status()


def records(server: Station | Cloud, at: str, capture: str) -> Rows:
    """What a station and the fleet server both answer."""
    for path in ("captures", "nights", "season", "report", "crops", "data.zip"):
        yield f"GET {path}", called(server, "GET", at + path)
    for path in ("photo", "annotated", "crops", "crops/0"):
        yield f"GET captures/ID/{path}", called(server, "GET", f"{at}captures/{capture}/{path}")
    verdicts = {"verdicts": [{"place": 0, "label": "cutworm"}]}
    yield "POST a review", called(server, "POST", f"{at}captures/{capture}/review", json=verdicts)
    yield "POST a visit", called(server, "POST", f"{at}visits", json={"what": "cleaned"})


def give_a_past(folder: Path, size: Size) -> None:
    by_topic: dict[str, list[str]] = {}
    for topic, message in inputs.past("s1", LAST_NIGHT, size.nights, size.insects):
        by_topic.setdefault(topic, []).append(json.dumps(message))
    captures = map(CaptureRecord.model_validate_json, by_topic["captures"])
    with closing(Store(folder)) as store:
        store.add_past(captures, map(HourRecord.model_validate_json, by_topic["hours"]))
    with closing(sqlite3.connect(folder / DATABASE_FILE)) as db, db:
        db.executemany("INSERT INTO telemetry (record) VALUES (?)", zip(by_topic["telemetry"]))
        db.execute("DELETE FROM outbox")


def on_the_panel(station: Station) -> Rows:
    station.request("PUT", "pin", json={"pin": "2468"})
    with Finger(station.url, station.folder / "token", (1280, 720)).leaving() as finger:
        for tab in ("Photos", "Status", "Manual", "System"):
            yield f"Panel: {tab} and back", lambda t=tab: (finger.tap(t), finger.tap("Home"))


def on_the_station(home: Path, size: Size, stack: ExitStack) -> Rows:
    station, broker, photo = Station(home), Broker(home), home / "photos/belt.jpg"
    photo.parent.mkdir()
    photo.write_bytes(inputs.belt(size.insects, size.pixels))
    give_a_past(station.folder, size)
    yield "Command: --help", command("--help")
    yield "Command: detect", command("detect", photo)
    yield "Command: detect --draw", command("detect", photo, "--draw", home / "drawn")

    broker.start()
    stack.callback(broker.close)
    stack.callback(station.stop)

    def start() -> None:
        station.stop()
        station.sim("--mqtt", broker.url, "--photos", photo.parent, speed=1, start=NOW)

    yield "Command: sim, stopped and started", start
    eventually(lambda: broker.heard("status")[-1]["online"])
    manual, hours = {"action": "set_mode", "mode": "manual"}, itertools.cycle([7, 8])
    for name, order in [("set_mode", manual), ("capture", {"action": "capture"})]:
        yield f"API: {name}, until done", lambda o=order: station.command(**o)
        yield f"MQTT: {name}, until done", lambda o=order: broker.command(id=str(uuid4()), **o)
    yield "MQTT: diagnostics", lambda: broker.command(id=str(uuid4()), action="diagnostics")
    for path in ("status", "preview", "view/season", "view/nights"):
        yield f"API: GET {path}", called(station, "GET", path)
    for name, work in records(station, "", station.captures()[0]["id"]):
        yield f"API: {name}", work
    change = lambda: station.request("PATCH", "settings", json={"trap": {"hours": next(hours)}})  # noqa: E731
    yield "API: PATCH settings", lambda: change().raise_for_status()
    yield "API: POST self-test", called(station, "POST", "self-test")
    scouting = "scouting?subject=insects"
    yield "API: POST scouting", called(station, "POST", scouting, data=photo.read_bytes())
    yield from on_the_panel(station)
    folder = ["--data-dir", station.folder]
    for kind in ("csv", "camtrap", "yolo", "report"):
        out = home / ("export.html" if kind == "report" else "export.zip")
        yield f"Export: {kind}", command("export", *folder, "--format", kind, "--out", out)
    yield "Command: backup", lambda: command("backup", home / f"{uuid4()}.zip", *folder)()


def in_the_cloud(home: Path, size: Size, stack: ExitStack) -> Rows:
    cloud = Cloud(home)
    cloud.folder.mkdir()
    enrolment = Enrolment(Database(cloud.folder, None).migrate())
    tokens = {f"s{n}": enrolment.add(f"s{n}").token for n in range(1, size.stations + 1)}
    stack.callback(cloud.start().stop)

    def tell(name: str, *messages: inputs.Message) -> None:
        assert not eventually(lambda: cloud.tell(tokens[name], *messages)).json()["refused"]

    past = inputs.past("s1", LAST_NIGHT, size.nights, size.insects)
    # No page reads more than the latest telemetry.
    kept = [message for message in past if message[0] != "telemetry"]
    for at in range(0, len(kept), 20):
        tell("s1", *kept[at : at + 20])
    with closing(sqlite3.connect(cloud.folder / "cloud.db")) as db, db:
        db.execute(
            "INSERT INTO catches SELECT id, night, catch FROM catches, stations"
            " WHERE id != 's1' AND night > date(?, '-120 days')",
            [str(LAST_NIGHT)],
        )
    for name in tokens:
        tell(name, ("status", status(name, time=NOW, **inputs.STATE)))
    latest = cloud.captures()[0]
    photo = inputs.belt(size.insects)
    upload = f"/uplink/captures/{latest['id']}/full"
    yield "Cloud: a photo arrives", called(cloud, "PUT", upload, token=tokens["s1"], data=photo)
    yield (
        "Cloud: a capture arrives",
        lambda: tell("s1", ("captures", latest | {"id": str(uuid4())})),
    )
    for page in ("", "stations/s1", "stations/s1/photos", "stations/s1/control"):
        yield f"Cloud: page /{page}", called(cloud, "GET", f"/{page}")
    yield "Cloud: GET nights.csv of all", called(cloud, "GET", "nights.csv")
    for name, work in records(cloud, "stations/s1/", latest["id"]):
        yield f"Cloud: {name}", work


def training(home: Path, size: Size, _: ExitStack) -> Rows:
    photos, run = inputs.close_ups(home / "photos", size.training_photos), home / "run"
    lesson = inputs.close_ups(home / "lesson", size.lesson_photos, "new_moth")

    def train() -> None:
        shutil.rmtree(run, ignore_errors=True)
        options = ["--from", "pests", "--epochs", 1, "--px", 320, "--no-teacher", "--out", run]
        command("model", "train", photos, *options)()

    recipe = {"data": str(photos / "data.yaml"), "project": str(home), "imgsz": 320, "epochs": 1}
    # It finds look-alikes across the splits, and says so by its exit status.
    yield "Model: check", lambda: cli("model", "check", photos).stdout.index("Problems:")
    yield "Model: train, one epoch", train
    yield "Ultralytics: the same", lambda: peer.run("train.py", json.dumps(recipe))
    yield "Model: export", command("model", "export", "pests", photos, "--margin", 1, "--out", run)
    yield "Model: evaluate", command("model", "evaluate", photos)
    yield "Model: teach", command("model", "teach", lesson, "--out", home / "taught.zip")


Group = Callable[[Path, Size, ExitStack], Rows]
GROUPS: dict[str, Group] = {"station": on_the_station, "cloud": in_the_cloud, "training": training}


def measured(group: Group, size: Size) -> dict[str, float]:
    with ExitStack() as stack:
        home = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        return {name: median_ms(work) for name, work in group(home, size, stack)}


if __name__ == "__main__":
    print(f"{'Milliseconds':<38}{'small':>9}{'tenfold':>9}")
    for chosen in sys.argv[1:] or GROUPS:
        small, large = (measured(GROUPS[chosen], size) for size in (SMALL, TENFOLD))
        for row in small:
            print(f"{row:<38}{small[row]:9,.0f}{large[row]:9,.0f}", flush=True)
