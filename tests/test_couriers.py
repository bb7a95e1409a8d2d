"""The uplink's threads: when they sleep, wait and give way."""

import json
import signal
import sqlite3
import threading
from contextlib import closing, contextmanager, suppress
from gzip import decompress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from running import eventually

from station.app.parts import Hardware, Parts
from station.app.upkeep import Upkeep
from station.camera import PiCamera
from station.clock import SystemClock
from station.config import SettingsFile
from station.core.commands import SendPhoto
from station.records import CaptureRecord
from station.store import Store
from station.store.outbox import Turn
from station.uplink import courier
from station.uplink.bell import Bell


@contextmanager
def reporting(folder, **options):
    """A station of which only the uplink runs."""
    file = SettingsFile(folder)
    with closing(Store(folder)) as store:
        settings = file.current.with_options({"station": {"id": "s1"}} | options)
        parts = Parts(folder, file, settings, store, Hardware(SystemClock(), PiCamera()))
        parts.uplink.start()
        try:
            yield parts
        finally:
            parts.uplink.stop()


@contextmanager
def broker_frozen(broker):
    broker._process.send_signal(signal.SIGSTOP)
    try:
        yield
    finally:
        broker._process.send_signal(signal.SIGCONT)


def test_a_quiet_courier_looks_ever_more_seldom_until_its_bell_rings():
    class Timeless(Bell):
        def wait(self, timeout):
            dozes.append(timeout)
            return self.is_set()

    bell, dozes = Timeless(), []
    for look in range(9):
        if look == 7:
            bell.set()
        bell.doze()
    assert dozes == [0.25, 0.5, 1, 2, 4, 8, 8, 8, 0.25]


def test_a_sleeping_courier_is_woken_by_news_and_by_a_lost_broker(tmp_path, broker, monkeypatch):
    monkeypatch.setattr(Bell, "wait", lambda bell, _: threading.Event.wait(bell))
    with reporting(tmp_path, mqtt={"url": broker.url}) as parts:
        eventually(parts.uplink.is_online)
        parts.journal.change("mode", "manual")
        assert eventually(lambda: broker.heard("events"))
        broker.close()
        assert eventually(lambda: not parts.uplink.is_online())


def test_a_long_trial_does_not_hold_up_the_thread_that_feeds_the_watchdog(tmp_path, broker):
    with reporting(tmp_path, mqtt={"url": broker.url}) as parts:
        uplink = parts.uplink
        eventually(uplink.is_online)
        trial = threading.Thread(target=uplink.try_out, args=[uplink.settings, ["mqtt"]])
        with broker_frozen(broker):
            trial.start()
            eventually(lambda: not uplink.is_online())
            uplink.change(uplink.settings.with_options({"cloud": {"budget_mb": 7}}))
            assert trial.is_alive()
        trial.join()
        assert eventually(uplink.is_online)
        assert uplink.budget.budget_mb == 7


class BusyServer(BaseHTTPRequestHandler):
    """It takes a status, and answers 429 to whatever goes to `busy_with`."""

    def do_GET(self):
        self.answer(200)
        self.rfile.read()

    def do_POST(self):
        batch = json.loads(decompress(self.body()))
        numbers = [message["number"] for message in batch["messages"]]
        if len(numbers) > 1 and self.server.busy_with == "cloud":
            self.answer(429)
        else:
            self.answer(200, json.dumps({"stored": numbers, "enrolment": "e"}).encode())

    def do_PUT(self):
        self.body()
        self.answer(429)

    def body(self):
        return self.rfile.read(int(self.headers["Content-Length"]))

    def answer(self, status, content=b""):
        self.server.answers.append(status)
        self.send_response(status)
        self.end_headers()
        self.wfile.write(content)


class EndlessServer(BusyServer):
    """It answers with `status`, and then goes on for far too long."""

    def do_POST(self):
        self.body()
        self.send_response(self.server.status)
        self.send_header("Location", "/elsewhere")
        self.end_headers()
        with suppress(ConnectionError):
            for _ in range(100):
                self.server.sent_bytes += self.wfile.write(bytes(10**6))


class WillingServer(BusyServer):
    def do_PUT(self):
        self.body()
        self.answer(204)


@contextmanager
def serving(handler, **facts):
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        vars(server).update(facts, answers=[], url=f"http://token@127.0.0.1:{server.server_port}")
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


def add_photo(parts, photo):
    facts = {"id": "c", "has_photo": True, "command": None, "mid_batch": False}
    parts.store.add_capture(capture := parts.journal.stamp(CaptureRecord, **facts), photo)
    parts.store.settle_capture(capture)


@pytest.mark.parametrize("status", [200, 302, 503])
def test_a_reply_without_end_is_not_read_to_its_end(tmp_path, status):
    with (
        serving(EndlessServer, status=status, sent_bytes=0) as server,
        reporting(tmp_path, cloud={"url": server.url}) as parts,
    ):
        eventually(lambda: "cloud" in parts.journal.faults)
        assert server.sent_bytes < 50 * 10**6
        assert parts.uplink.budget.used_mb() > 0.05


def test_a_photo_that_was_asked_for_counts_as_one_that_the_server_has_whole(tmp_path):
    with (
        serving(WillingServer) as server,
        reporting(tmp_path, cloud={"url": server.url, "photos": "none"}) as parts,
    ):
        add_photo(parts, b"photo")
        Upkeep(parts).do(SendPhoto(capture="c"), "cloud")
    with closing(sqlite3.connect(tmp_path / "station.db")) as db:
        assert db.execute("SELECT sent FROM captures").fetchall() == [("full",)]


@pytest.mark.parametrize(("busy_with", "tries"), [("cloud", 4), ("photos", 2)])
def test_a_busy_server_is_no_fault_of_a_message_or_a_photo(
    tmp_path, belt_photo, monkeypatch, busy_with, tries
):
    monkeypatch.setattr(courier, "LONGEST_BACK_OFF_S", 0.1)
    with (
        serving(BusyServer, busy_with=busy_with) as server,
        reporting(tmp_path, cloud={"url": server.url, "photos": "full"}) as parts,
    ):
        parts.journal.change("mode", "manual")
        add_photo(parts, belt_photo.read_bytes())
        eventually(lambda: server.answers.count(429) >= tries)
        assert parts.store.outbox.first_turn(busy_with) < Turn.REFUSED
        assert "outbox" not in parts.journal.faults
