"""The service between systemd and the MCU: the watchdog, the last order, and the clock."""

import socket
import threading
from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest
from background import in_background
from bench import MILD, Wire

from station.clock import SystemClock
from station.mcu.link import Link
from station.system.rtc import seed_clock
from station.system.systemd import feed_watchdog


def answering(firmware):
    def run(stopping):
        while not stopping.wait(0.005):
            firmware.step(0, 0, MILD)

    return in_background(run)


@pytest.fixture
def systemd(tmp_path, monkeypatch):
    monkeypatch.setenv("NOTIFY_SOCKET", str(tmp_path / "notify"))
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as listener:
        listener.bind(str(tmp_path / "notify"))
        yield listener


def test_the_watchdog_starves_while_the_poller_stands_still(systemd):
    polled = threading.Event()
    polled.set()
    for _ in range(3):
        feed_watchdog(polled)
    assert systemd.recv(99) == b"READY=1\nWATCHDOG=1"
    with pytest.raises(BlockingIOError):
        systemd.recv(99, socket.MSG_DONTWAIT)


@pytest.mark.parametrize(("job", "minutes"), [("reboot.target", 30), ("poweroff.target", None)])
def test_the_mcu_restarts_a_pi_that_hangs_in_a_reboot(
    station, firmware, systemd, tmp_path, job, minutes
):
    (tmp_path / "systemctl").write_text(f"#!/bin/sh\necho 7 {job} start waiting\n")
    (tmp_path / "systemctl").chmod(0o755)
    station.configure(f'[mcu]\nport = "{firmware.port}"\n[web]\nhost = "localhost"\nport = 0')
    with answering(firmware):
        station.start("run", PATH=str(tmp_path))
        systemd.settimeout(30)
        assert b"READY=1" in systemd.recv(99)
        station.stop()
    mcu = Wire(firmware)
    assert next((minute for minute in range(1, 300) if "pi_off" in mcu.wait(60)), None) == minutes


class OfflineClock(SystemClock):
    def is_synchronized(self):
        return False


@pytest.mark.parametrize(("ahead_days", "taken"), [(200, True), (-200, False), (None, False)])
def test_the_mcus_clock_moves_the_pis_only_forward(firmware, ahead_days, taken):
    theirs, set_to = datetime.now(UTC) + timedelta(days=ahead_days or 0), []
    with answering(firmware):
        with closing(Link(firmware.port)) as link:
            link.take_leave()
            if ahead_days:
                link.set_time(theirs)
                link.take_leave()
        seed_clock(firmware.port, OfflineClock(), set_to.append)
    assert set_to == [round(theirs.timestamp())] * taken
