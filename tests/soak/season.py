"""Runs a season, and gathers what the servers have of it."""

import json
import sqlite3
import time
from contextlib import ExitStack, closing
from dataclasses import dataclass
from datetime import datetime

from fleet import Cloud
from running import Broker, Station

from soak.field import Field
from soak.lines import Way
from soak.surroundings import HOUR, START
from station.sim.firmware import HostFirmware

DRAINS_WITHIN_S = 300


@dataclass
class Season:
    field: Field
    # The fleet server's rows, each with its `time_s` since the season's start.
    captures: list
    events: list
    telemetry: list
    hours: list
    nights: list
    with_photo: set
    at_broker: list
    # What the station itself shows at the end.
    own_captures: list
    own_nights: list
    logs: str


def _rows(database, query):
    with closing(sqlite3.connect(f"file:{database}?mode=ro", uri=True, timeout=60)) as db:
        return [value for (value,) in db.execute(query)]


def _records(database, table):
    records = list(map(json.loads, _rows(database, f"SELECT record FROM {table}")))
    for record in records:
        record["time_s"] = (datetime.fromisoformat(record["time"]) - START).total_seconds()
    return sorted(records, key=lambda record: record["time_s"])


def _drain(field):
    station, deadline_s = field.station, time.monotonic() + DRAINS_WITHIN_S
    unsent = "SELECT topic FROM outbox UNION ALL SELECT state FROM captures WHERE state = 'waiting'"
    field.run_until(field.now_s + 2 * HOUR)  # So that the last night is over for the station too.
    left = ["anything"]
    while left:
        assert time.monotonic() < deadline_s, f"Never sent: {left[:20]}"
        # Or the last telemetry would wait its half hour.
        station.request("POST", "visits", json={"what": "other"})
        until_s = time.monotonic() + 1
        while time.monotonic() < until_s:
            field.turn()
        left = _rows(station.folder / "station.db", unsent)


def set_up(stack, home, program, plan=(), seed=0, settings=""):
    """A station that boots in its field, and its fleet server."""
    station, cloud = Station(home), Cloud(home)
    stack.callback(cloud.stop)
    token, way = cloud.start().add(), stack.enter_context(Way(cloud.port))
    field = Field(station, stack.enter_context(HostFirmware(program)), [way], plan, seed)
    stack.callback(field.cable.close)
    station.configure(
        f'station.id = "s1"\nweb.port = 0\nweb.host = "127.0.0.1"\n{settings}\n'
        f'mcu.port = "{field.cable.port}"\ncloud.url = "{cloud.address(token, way.port)}"'
    )
    field.boot_pi()
    stack.callback(lambda: station.process and field.kill_pi())
    return field, cloud


def run_season(home, program, nights, plan, seed=0):
    with ExitStack() as stack:
        (broker := Broker(home)).start(watching="stations/s1/captures")
        stack.callback(broker.close)
        way = stack.enter_context(Way(broker.port))
        settings = f'trap.interval_minutes = 90\nmqtt.url = "mqtt://127.0.0.1:{way.port}"'
        field, cloud = set_up(stack, home, program, plan, seed, settings)
        field.ways.append(way)
        for night in range(nights):
            if night:
                field.visit()
            field.run_night()
            field.measure()
        (home / "usage.json").write_text(json.dumps(field.usage))
        _drain(field)
        [database] = cloud.folder.glob("*.db")
        tables = ("captures", "events", "telemetry", "hours")
        return Season(
            field,
            *(_records(database, table) for table in tables),
            nights=cloud.get("stations/s1/nights")["items"],
            with_photo=set(_rows(database, "SELECT id FROM captures WHERE photo IS NOT NULL")),
            at_broker=broker.heard("captures"),
            own_captures=_records(field.station.folder / "station.db", "captures"),
            own_nights=field.station.get("nights")["items"],
            logs=field.station.log + cloud.log,
        )
