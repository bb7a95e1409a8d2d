"""What a station with the default settings and a fleet server writes to its card."""

import re
import signal
import subprocess
import time
from contextlib import ExitStack, contextmanager

import pytest
from soak.season import set_up
from soak.surroundings import DAY, MINUTE

REAL_S = 20 * MINUTE


@pytest.fixture
def field(tmp_path, firmware_program):
    with ExitStack() as stack:
        field, _ = set_up(stack, tmp_path, firmware_program)
        pass_real_time(field, 30)
        yield field


def pass_real_time(field, seconds):
    until_s = time.monotonic() + seconds
    while time.monotonic() < until_s:
        field.turn()


@contextmanager
def written(station):
    """Afterwards, what it has written apart from its photos, and all its syncs."""

    def so_far():
        counters = ((process / "io").read_text() for process in station.processes())
        total = sum(int(re.search(r"^write_bytes: (\d+)", text, re.M)[1]) for text in counters)
        photos = [path.stat().st_blocks * 512 for path in station.folder.glob("photos/*.jpg")]
        return {"bytes": total - sum(photos), "photos": len(photos), "log": len(station.log)}

    trace, figures, before = station.home / "syncs", {}, so_far()
    options = ["-qf", "-e", "trace=fsync,fdatasync", "-o", trace, "-p", str(station.process.pid)]
    with subprocess.Popen(["strace", *options]) as strace:
        try:
            yield figures
        finally:
            strace.send_signal(signal.SIGINT)
    figures |= {name: value - before[name] for name, value in so_far().items()}
    figures["syncs"] = trace.read_text().count("sync(")


def test_a_day_with_its_night(field):
    field.leaps_s = MINUTE / 2, MINUTE
    with written(field.station) as day:
        field.run_night()
    print(day)
    assert day["photos"] >= 18
    assert 0 < day["bytes"] < 30e6
    assert 0 < day["syncs"] < 1500


def test_at_rest_in_real_time(field):
    """A fast day misses whatever goes by the real clock, such as the kernel's own writing back."""
    with written(field.station) as rest:
        pass_real_time(field, REAL_S)
    day = {name: value * DAY // REAL_S for name, value in rest.items()}
    print(day)
    assert 0 < day["bytes"] < 20e6
    assert 0 < day["syncs"] < 600
