"""Times the station through the interfaces that users call. Run it with `make bench`."""

import json
import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from running import Broker, Station, cli, eventually

from station.sim.drawing import draw_belt
from station.sim.world import World
from station.vision.photo import jpeg_bytes


def show(what: str, ms: list[float]) -> None:
    print(f"{what:<48} median {statistics.median(ms):7.1f} ms, worst {max(ms):7.1f} ms", flush=True)


def timed(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return 1000 * (time.perf_counter() - started)


def repeat(what: str, work: Callable[[], object], times: int = 9) -> None:
    show(what, [timed(work) for _ in range(times)])


def command_line(folder: Path) -> None:
    world = World()
    world.chance.seed(0)
    pictures = {f"12 MP, {n} insects": draw_belt(world.fallen(n)) for n in (30, 1000)}
    pictures["320 x 240"] = pictures["12 MP, 1000 insects"][1000:1240, 1000:1320]
    photo = folder / "photo.jpg"
    for name, picture in pictures.items():
        photo.write_bytes(jpeg_bytes(picture))
        for threads in (1, 2):
            lines = cli("detect", "--json", "--threads", threads, *[photo] * 9).stdout.splitlines()
            show(f"detect {name}, {threads} thread(s)", [json.loads(line)["ms"] for line in lines])
    repeat("station detect, one small photo, whole command", lambda: cli("detect", photo))
    repeat("station --help", lambda: cli("--help"))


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


def service(folder: Path) -> None:
    broker, station = Broker(folder), Station(folder)
    broker.start()
    station.configure("[trap]\nrain_delay_minutes = 0")
    (photos := folder / "photos").mkdir()
    (photos / "belt.jpg").write_bytes(jpeg_bytes(draw_belt(World().fallen(300))))
    try:
        station.sim("--mqtt", broker.url, "--photos", photos, speed=1)
        eventually(lambda: broker.heard("status"))
        repeat("GET /api/status", station.status, 99)
        repeat("capture over HTTP, until done", lambda: station.command(action="capture"))
        repeat("GET /api/captures, 9 of 300 insects", station.captures)
        annotated = f"captures/{station.captures()[0]['id']}/annotated"
        repeat("GET an annotated photo", lambda: station.request("GET", annotated))
        manual = {"action": "set_mode", "mode": "manual"}
        repeat(
            "set_mode over MQTT, until done", lambda: broker.command(id=str(time.time()), **manual)
        )
        show("rain to lamp and heaters off", [rain_to_dark_ms(station) for _ in range(9)])
        peaks_kb = [
            int(line.split()[1])
            for process in station.processes()
            for line in (process / "status").read_text().splitlines()
            if line.startswith("VmHWM")
        ]
        print(f"Peak memory, summed over the service's processes: {sum(peaks_kb) / 1024:.0f} MB")
    finally:
        station.stop()
        broker.close()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        command_line(Path(scratch))
        service(Path(scratch))
