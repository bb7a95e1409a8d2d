"""The touchscreen's response, memory and idle load, at 1280 x 720. `make bench-panel`."""

import itertools
import subprocess
import tempfile
import threading
import time
from pathlib import Path

import psutil
from finger import Finger
from running import STATION, Station
from timing import show, timed

from station.sim.drawing import draw_belt
from station.sim.world import World
from station.vision.photo import jpeg_bytes, resized

TABS = ["Manual", "Status", "Photos", "System", "Home"]
WEEK_S = 7 * 24 * 3600


def tap_ms(finger: Finger, place: tuple[int, int]) -> float:
    """From the touch until the pixels of both its press and its release have changed."""

    def tap() -> None:
        for down in (True, False):
            before = finger.surface.bgr[::4, ::4].copy()
            finger.surface.touch(*place, down)
            finger.until(lambda was=before: (finger.surface.bgr[::4, ::4] != was).any())

    return timed(tap)


def while_counting(station: Station, finger: Finger) -> None:
    counting = threading.Thread(
        target=lambda: [station.command(action="capture") for _ in range(20)]
    )
    places, ms = itertools.cycle(finger.find(tab)[0] for tab in ("Manual", "Status", "Home")), []
    counting.start()
    while counting.is_alive():
        ms.append(tap_ms(finger, next(places)))
        time.sleep(0.05)
    show(f"{len(ms)} taps while 12 MP photos are counted", ms)


def memory(finger: Finger) -> None:
    """As if it never went dark, with a new minute each 60 polls and new weather each 10."""
    places, view = [finger.find(tab)[0] for tab in TABS], finger.panel.view

    def taps(count: int) -> None:
        for place in itertools.islice(itertools.cycle(places), count):
            finger.tap_at(*place)
            finger.settle()

    taps(200)
    before = psutil.Process().memory_info().rss
    taps(10_000)
    for second in range(WEEK_S):
        finger.panel.show(view | {"time": str(second // 60 % 1440), "weather": str(second // 10)})
        finger.panel.display.draw()
    grown = psutil.Process().memory_info().rss - before
    print(f"10,000 taps and a week of updates add {grown / 1e6:.1f} MB to {before / 1e6:.0f} MB")


def idle(station: Station) -> None:
    options = ["--url", station.url, "--token-file", station.folder / "token", "--browser", "0"]
    panel = psutil.Popen([STATION, "panel", *options], stdout=subprocess.PIPE)
    panel.stdout.readline()
    time.sleep(3)
    print(f"Awake and untouched, it uses {panel.cpu_percent(30):.1f}% of a core")
    panel.terminate()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        station, photo = Station(Path(scratch)), Path(scratch, "photos", "belt.jpg")
        belt = draw_belt(World().fallen(40))
        photo.parent.mkdir()
        photo.write_bytes(jpeg_bytes(belt))
        station.configure("[display]\ndim_minutes = 60")
        station.sim("--photos", photo.parent, speed=1)
        station.request("PUT", "pin", json={"pin": "2468"})
        try:
            with Finger(station.url, station.folder / "token", (1280, 720)).leaving() as finger:
                while_counting(station, finger)
                # The panel gets the same pixels from a smaller file, and 2,000 of them sooner.
                photo.write_bytes(jpeg_bytes(resized(belt, 900)))
                station.command(action="capture")
                memory(finger)
            idle(station)
        finally:
            station.stop()
