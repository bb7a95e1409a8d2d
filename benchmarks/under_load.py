"""The detector on full belts, and the service's answers, memory and idle load. `make bench`."""

import json
import sqlite3
import statistics
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack, closing
from pathlib import Path

import inputs
import psutil
from fleet import Cloud
from running import NOON, Broker, Station, cli, eventually
from timing import show, timed

IDLE_S = 30


def scaling(photo: Path) -> None:
    def ms(threads: int) -> tuple[float, int]:
        printed = cli("detect", "--json", "--threads", threads, *[photo] * 6).stdout
        lines = list(map(json.loads, printed.splitlines()[1:]))
        return statistics.median(line["ms"] for line in lines), len(lines[0]["detections"])

    for size, insects in [
        *(((4056, 3040), insects) for insects in (0, 30, 250, 500, 1000, 2000)),
        *(((4056 * n // 4, 3040 * n // 4), 500) for n in (1, 2, 8, 12)),
    ]:
        photo.write_bytes(inputs.belt(insects, size))
        turns = [(ms(1), ms(2)) for _ in range(3)]
        one, two = (statistics.median(turn[n][0] for turn in turns) for n in (0, 1))
        print(
            f"{size[0] * size[1] / 1e6:4.0f} MP, {turns[0][0][1]:4} of {insects:4} insects: "
            f"{one:4.0f} ms on one thread, {two:4.0f} on two, {one / two:.2f}x",
            flush=True,
        )


def rain_to_dark_ms(station: Station) -> float:
    """From the request that starts the rain to the MCU's report that all three are off."""
    eventually(lambda: not station.status()["rain_sleep"])
    for name in ("lamp", "kill_heater", "dry_heater"):
        assert station.command(action="actuator", name=name, on=True)["status"] == "done"
    started = time.perf_counter()
    station.weather(rain=True)
    while station.on() != {"rain_flap"}:
        pass
    ms = 1000 * (time.perf_counter() - started)
    station.weather(rain=False)
    return ms


def answers_while_counting(station: Station, broker: Broker, cloud: Cloud) -> None:
    """From sending a command to its first answer, with 12 MP photos counted without a pause."""
    manual, done = {"action": "set_mode", "mode": "manual"}, threading.Event()

    def photograph() -> None:
        while not done.is_set():
            station.command(action="capture")

    def by_mqtt() -> None:
        heard = len(broker.messages)
        broker.send(manual | {"id": (name := str(time.time()))})
        while not any(
            name.encode() in m.payload and m.topic.endswith("result")
            for m in broker.messages[heard:]
        ):
            time.sleep(0.001)

    def by_cloud() -> None:
        order = cloud.request("POST", "stations/s1/commands", json=manual).json()
        with closing(sqlite3.connect(cloud.folder / "cloud.db")) as db:
            query = "SELECT 1 FROM commands WHERE id = ? AND state = 'queued'"
            while db.execute(query, [order["id"]]).fetchall():
                time.sleep(0.001)

    with ThreadPoolExecutor() as pool:
        photographers = [pool.submit(photograph) for _ in range(2)]
        for way, work in [
            ("the API", lambda: station.request("POST", "commands", json=manual)),
            ("MQTT", by_mqtt),
            ("the fleet server", by_cloud),
        ]:
            show(
                f"first answer by {way}, while counting",
                [time.sleep(0.1) or timed(work) for _ in range(50)],
            )
        done.set()
    for photographer in photographers:
        photographer.result()


def peak_memory(station: Station) -> None:
    """While 12 MP photos are taken, counted, sent, drawn and reviewed."""

    def use() -> None:
        for _ in range(8):
            capture = station.command(action="capture")["capture"]
            for part in ("annotated", "crops/0"):
                station.request("GET", f"captures/{capture}/{part}").raise_for_status()

    processes, at_once = [psutil.Process(int(p.name)) for p in station.processes()], 0
    with ThreadPoolExecutor() as pool:
        using = pool.submit(use)
        while not wait([using], 0.001).done:
            at_once = max(at_once, sum(process.memory_info().rss for process in processes))
        using.result()
    peaks_mb = [
        round(int(line.split()[1]) * 1024 / 1e6)
        for process in station.processes()
        for line in (process / "status").read_text().splitlines()
        if line.startswith("VmHWM")
    ]
    print(f"Peak memory: {at_once / 1e6:.0f} MB at once. Each process's own peak: {peaks_mb}")


def idle_load(station: Station) -> None:
    def used_s() -> float:
        return sum(sum(psutil.Process(int(p.name)).cpu_times()[:2]) for p in station.processes())

    time.sleep(12)
    before = used_s()
    time.sleep(IDLE_S)
    print(f"Idle: {(used_s() - before) / IDLE_S:.2%} of a core", flush=True)


def service(folder: Path, stack: ExitStack) -> None:
    broker, station, cloud = Broker(folder), Station(folder), Cloud(folder).start()
    broker.start()
    for stop in (cloud.stop, broker.close, station.stop):
        stack.callback(stop)
    station.configure(f'trap.rain_delay_minutes = 0\ncloud.url = "{cloud.address(cloud.add())}"')
    (photos := folder / "photos").mkdir()
    (photos / "belt.jpg").write_bytes(inputs.belt(300))
    station.sim("--mqtt", broker.url, "--photos", photos, speed=1, start=NOON)
    eventually(lambda: broker.heard("status"))
    peak_memory(station)
    idle_load(station)
    answers_while_counting(station, broker, cloud)
    show("rain to lamp and heaters off", [rain_to_dark_ms(station) for _ in range(9)])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, ExitStack() as running:
        scaling(Path(scratch, "photo.jpg"))
        service(Path(scratch), running)
