"""1,000 stations on two workers and PostgreSQL. Run it with `make bench-fleet`.

The stations, the broker and the database share the machine with the server.
"""

import asyncio
import json
import os
import resource
import tempfile
import time
from collections.abc import Awaitable, Callable, Iterator
from datetime import date
from itertools import count
from pathlib import Path

import inputs
import psutil
import psycopg
from fleet import Cloud, Postgres, capture, record, status, telemetry
from running import Broker, eventually
from timing import show, timed

from station.cloud.database import Database
from station.cloud.enrolment import Enrolment
from station.sim.season import NIGHTS

STATIONS = int(os.environ.get("STATIONS", "1000"))
SECONDS, ANSWER_S = 30, 5
# What a station collects in the half hour between two requests.
BATCH = 16
LAST_NIGHT = date(2027, 9, 1)
BOXES = inputs.boxes(30)
# Each station holds a connection for commands too.
LISTENING: list[object] = []
Message = tuple[int, str, str]
Send = Callable[[list[Message]], Awaitable[None]]


def messages(name: str, boot: str) -> Iterator[Message]:
    """As a night gives them: one capture of 30 insects to six of telemetry and nine events."""
    for n in count(1):
        stamp = {"uptime_s": n, "boot_id": boot, "time": f"{LAST_NIGHT}T22:00:00Z"}
        if n % BATCH == 0:
            message = (
                "captures",
                capture(name, f"{boot}-{n}", {"other_insect": 30}, **stamp, **BOXES),
            )
        elif n % BATCH <= 6:
            message = "telemetry", telemetry(name, **stamp, **inputs.STATE)
        else:
            message = "events", record(name, **stamp, kind="phase", value="lure")
        yield n, message[0], json.dumps(message[1])


def _text(text: str) -> bytes:
    return len(text).to_bytes(2) + text.encode()


def _packet(kind: int, body: bytes) -> bytes:
    size = len(body)
    return bytes([kind, size] if size < 128 else [kind, size % 128 + 128, size // 128]) + body


async def by_mqtt(name: str, port: int) -> Send:
    """The few packets of MQTT 5 that it takes. A thousand paho clients would be the load."""
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    writer.write(_packet(0x10, _text("MQTT") + b"\x05\x02\x00\x00\x00" + _text(name)))
    writer.write(_packet(0x82, b"\x00\x01\x00" + _text(f"stations/{name}/ack") + b"\x00"))

    async def send(batch: list[Message]) -> None:
        [(number, topic, payload)] = batch
        asking = b"\x09" + _text(str(number))
        head = _text(f"stations/{name}/{topic}") + b"\x00\x01" + bytes([len(asking)]) + asking
        writer.write(_packet(0x32, head + payload.encode()))
        heard = b""
        while b'"stored":[%d]' % number not in heard:
            heard += await reader.readuntil(b"}")

    return send


async def by_http(token: str, port: int) -> Send:
    line: list[tuple[asyncio.StreamReader, asyncio.StreamWriter]] = []
    login = f"HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {token}"
    commands = await asyncio.open_connection("127.0.0.1", port)
    commands[1].write(f"GET /uplink/commands {login}\r\n\r\n".encode())
    LISTENING.append(commands)

    async def send(batch: list[Message]) -> None:
        reader, writer = line.pop() if line else await asyncio.open_connection("127.0.0.1", port)
        numbered = [{"number": n, "topic": topic, "payload": text} for n, topic, text in batch]
        body = json.dumps({"messages": numbered})
        head = f"POST /uplink/messages {login}"
        writer.write(f"{head}\r\nContent-Length: {len(body)}\r\n\r\n{body}".encode())
        if not (await reader.readuntil(b"}")).endswith(b'"refused":{}'):
            raise ConnectionError
        await reader.readexactly(1)
        line.append((reader, writer))

    return send


async def load(cloud: Cloud, way: str, lines: dict[str, Awaitable[Send]], patience_s: float) -> int:
    """Each station sends as fast as it is answered, and again what is not. Returns how many."""
    sends, sent = {name: await line for name, line in lines.items()}, [0]
    started = time.monotonic()

    async def station(name: str) -> None:
        own = messages(name, way)
        while time.monotonic() < started + SECONDS:
            batch = [next(own) for _ in range(BATCH if way == "HTTP" else 1)]
            while True:
                try:
                    await asyncio.wait_for(sends[name](batch), patience_s)
                    break
                except (OSError, EOFError):
                    await asyncio.sleep(0.5)
            sent[0] += len(batch)

    async def kill_a_worker() -> None:
        await asyncio.sleep(SECONDS / 2)
        children = psutil.Process(cloud.process.pid).children()
        next(child for child in children if "spawn_main" in str(child.cmdline())).kill()

    await asyncio.gather(kill_a_worker(), *map(station, sends))
    print(f"{way}: {sent[0] / (time.monotonic() - started):.0f} messages a second, a worker killed")
    return sent[0]


def give_each_a_season(cloud: Cloud, db: psycopg.Connection, tokens: dict[str, str]) -> None:
    """One station reports its season, and the others get copies, stored hour by hour."""
    first, token = next(iter(tokens.items()))
    past = list(inputs.past(first, LAST_NIGHT, NIGHTS))
    for at in range(0, len(past), 200):
        assert not cloud.tell(token, *past[at : at + 200]).json()["refused"]
    for table, columns in {
        "captures": "t.id, time_s, night, replace(record, t.station, s.id), batch",
        "catches": "night, catch",
        "hours": "night, time_s, lamp_s, record",
    }.items():
        db.execute(
            f"INSERT INTO {table} SELECT s.id, {columns}"
            f" FROM (SELECT * FROM {table} ORDER BY night) t,"
            " LATERAL (SELECT id FROM stations WHERE id != t.station OFFSET 0) s"
        )
    db.execute("VACUUM ANALYZE")
    db.execute("CHECKPOINT")
    for n, (name, token) in enumerate(tokens.items()):
        faults = {"lamp_dead": "The lamp draws no current."} if n % 50 == 0 else {}
        cloud.tell(
            token,
            ("status", status(name, time=f"{LAST_NIGHT}T23:00Z", faults=faults, **inputs.STATE)),
        )


def main(home: Path, postgres: Postgres, broker: Broker, cloud: Cloud) -> None:
    url = postgres.new_database()
    enrolment = Enrolment(Database(home, url).migrate())
    tokens = {f"s{n:04}": enrolment.add(f"s{n:04}").token for n in range(STATIONS)}
    cloud.start("--database", url, "--workers", 2, "--mqtt", broker.url)
    db = psycopg.connect(url, autocommit=True)
    give_each_a_season(cloud, db, tokens)
    for n, (way, connect, patience_s) in enumerate(
        [
            ("MQTT", lambda name: by_mqtt(name, broker.port), ANSWER_S),
            ("HTTP", lambda name: by_http(tokens[name], cloud.port), 60),
        ]
    ):
        eventually(lambda n=n: cloud.log.count("is connected") >= 2 + n)
        sent = asyncio.run(load(cloud, way, {name: connect(name) for name in tokens}, patience_s))
        stored = sum(
            db.execute(
                f"SELECT count(*) FROM {table} WHERE {late} AND strpos(record, %s) > 0", [way]
            ).fetchone()[0]
            for table, late in [
                ("captures", f"night = '{LAST_NIGHT}'"),
                ("telemetry", "true"),
                ("events", "true"),
            ]
        )
        print(f"{way}: {sent} sent, {stored} stored", flush=True)

    names = iter(list(tokens) * 99)  # Another each time, so that none is fresh in a cache.
    for path in ["/", "/?skip=400&label=corn_borer", "/files", "/people", "/api/stations"] + [
        f"{api}/stations/{{}}{page}"
        for api, pages in [
            ("", ["", "/photos", "/review", "/control"]),
            ("/api", ["/nights", "/crops", "/report", "/nights.csv"]),
        ]
        for page in pages
    ]:

        def get(path: str = path) -> None:
            cloud.request("GET", path.format(next(names))).raise_for_status()

        show(f"GET {path}", [timed(get) for _ in range(21)])


if __name__ == "__main__":
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    with tempfile.TemporaryDirectory() as scratch, Postgres() as server:
        mosquitto, fleet = Broker(Path(scratch)), Cloud(Path(scratch))
        mosquitto.start(watching="none")
        try:
            main(Path(scratch), server, mosquitto, fleet)
        finally:
            fleet.stop()
            mosquitto.close()
