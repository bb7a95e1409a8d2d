"""The whole service, as a process, through its API."""

import io
import json
import os
import re
import signal
import socket
from contextlib import closing
from itertools import product
from pathlib import Path

import requests
from PIL import Image
from running import NOON, cli, eventually

from station.app.controller import UNFINISHED_KEY
from station.app.logbook import BATCH_ID_KEY
from station.core.state import Phase
from station.store import Store


def test_a_simulated_night_gives_counted_photos_that_survive_a_kill(station):
    station.sim()
    eventually(lambda: len(station.captures()) >= 2)
    before = station.captures()
    token, time = station.token, station.status()["time"]
    station.kill()

    assert before[0]["time"] > before[1]["time"]
    for capture in before:
        assert capture["simulated"]
        assert sum(capture["counts"].values()) == len(capture["detections"]) > 5
    station.sim()
    assert station.token == token
    assert station.status()["time"] > time
    assert station.captures()[-len(before) :] == before
    photo = station.request("GET", f"captures/{before[0]['id']}/photo")
    assert Image.open(io.BytesIO(photo.content)).size == (4056, 3040)
    assert station.get(f"captures?before={before[0]['id']}")["items"] == before[1:]


def test_every_command_works_and_rain_overrules_them(station):
    station.sim(start=NOON, speed=200)
    assert (station.status()["mode"], station.status()["rain_sleep"]) == ("auto", False)
    assert station.command(action="set_mode", mode="manual")["status"] == "done"
    assert station.command(action="actuator", name="vibrator", on=True)["status"] == "done"
    assert "vibrator" in station.on()
    assert station.command(action="trap", on=True)["status"] == "done"
    eventually(lambda: "lamp" in station.on())

    station.weather(rain=True)
    eventually(lambda: station.status()["rain_sleep"])
    assert station.on() == {"rain_flap"}
    refusal = station.command(id="c4", action="actuator", name="lamp", on=True)
    assert refusal == {
        "id": "c4",
        "status": "rejected",
        "reason": "It is raining, so the lamp stays off.",
    }
    done = station.command(action="capture")
    assert (done["status"], done["capture"]) == ("done", station.captures()[0]["id"])

    station.weather(rain=False)
    eventually(lambda: "lamp" in station.on())


def test_two_photos_of_one_belt_count_its_insects_once(station, tmp_path, belt_photo):
    station.sim("--photos", belt_photo.parent, start=NOON, speed=1)
    station.command(action="capture")
    station.command(action="capture")
    second, first = station.captures()
    assert first["new_counts"] == first["counts"] == second["counts"] != {}
    assert second["new_counts"] == {}


def test_a_repeated_id_is_dropped_after_a_restart_too(station):
    station.sim(start=NOON, speed=1)
    station.command(id="once", action="set_mode", mode="manual")
    station.stop()
    station.sim(start=NOON, speed=1)
    again = station.command(id="once", action="set_mode", mode="manual")
    assert again == {"id": "once", "status": "done", "repeated": True}
    assert station.status()["mode"] == "auto"


def test_bad_requests_are_told_why_and_change_nothing(station):
    station.sim(start=NOON, speed=1)
    manual = {"action": "set_mode", "mode": "manual"}
    for body, code, words in [
        (b"{oops", 422, "Invalid JSON"),
        (b"\xff\xfe", 422, "Invalid JSON"),
        (b"[" * 4000, 422, "Invalid JSON"),
        (b" " * 5000, 413, "4096 bytes"),
        ({"action": "explode"}, 422, "set_mode"),
        ({"action": "set_mode"}, 422, "mode is missing"),
        ({"action": "trap", "on": "yes"}, 422, "boolean"),
        ({"action": "actuator", "name": "laser", "on": True}, 422, "kill_heater"),
        (manual | {"id": "two\nlines"}, 422, "id"),
        (manual | {"expires": "2999-01-01T00:00:00"}, 422, "timezone"),
        (manual | {"expires": "2020-01-01T00:00:00Z"}, 200, "expired"),
    ]:
        payload = body if isinstance(body, bytes) else json.dumps(body)
        response = station.request("POST", "commands", data=payload)
        assert (response.status_code, response.json()["status"]) == (code, "rejected")
        assert words in response.json()["reason"]
    assert station.request("POST", "sim", json={"lux": -1}).status_code == 422
    assert station.request("GET", "captures/..%2Ftoken/photo").status_code == 404

    paths = requests.get(f"{station.url}openapi.json", timeout=10).json()["paths"]
    assert len(paths) >= 8
    for path, methods in paths.items():
        for method, wrong in product(methods, ({}, {"Authorization": "Bearer wröng"})):
            url = station.url + path[1:]
            response = requests.request(method, url, json=manual, headers=wrong, timeout=10)
            assert response.status_code in (401, 429)
    assert station.status()["mode"] == "auto"
    assert station.token not in station.log


def test_unreadable_and_dark_photos_are_not_counted_as_zero(station, belt_photo):
    (belt_photo.parent / "a.jpg").write_bytes(belt_photo.read_bytes()[:50_000])
    Image.new("RGB", (640, 480), (8, 8, 8)).save(belt_photo.parent / "b.png")
    station.sim("--photos", belt_photo.parent, start=NOON, speed=1)
    for words in ("truncated", "too dark"):
        answer = station.command(action="capture")
        assert answer["status"] == "failed"
        assert words in answer["reason"]
        assert station.captures()[0]["counts"] is None
    assert station.command(action="capture")["status"] == "done"
    assert station.status()["faults"] == {}


def test_a_photo_taken_without_a_detector_is_counted_later(station, belt_photo):
    station.configure('[station]\nmodel = "missing"')
    station.sim("--photos", belt_photo.parent, start=NOON, speed=1)
    assert "counted later" in station.command(action="capture")["reason"]
    assert "No model 'missing'" in station.status()["faults"]["detector"]
    station.stop()
    station.configure("format = 1")
    station.sim(start=NOON, speed=1)
    assert eventually(station.captures)[0]["counts"]


def test_a_killed_detector_costs_no_photo(station):
    station.sim(start=NOON, speed=1)
    station.command(action="capture")
    [detector] = [p for p in station.processes() if "spawn_main" in (p / "cmdline").read_text()]
    os.kill(int(detector.name), signal.SIGKILL)
    assert station.command(action="capture")["status"] == "done"


def test_a_photo_that_cannot_be_saved_is_reported_and_trapping_goes_on(station):
    station.sim()
    (station.folder / "photos").rename(station.folder / "gone")
    eventually(lambda: len([c for c in station.captures() if not c["has_photo"]]) >= 2)
    assert "disk" in station.status()["faults"]


def test_edits_to_the_settings_apply_while_it_runs_and_a_mistake_is_told_once(station):
    station.configure("[trap]\ntemperature_c = 500")
    station.sim(start=NOON)
    assert "trap.temperature_c = 500" in station.status()["faults"]["settings"]
    station.configure('[trap]\ntrigger = "clock"\nhours = 24')
    eventually(lambda: "lamp" in station.on())
    assert station.status()["time"] < "2027-06-01T19"
    assert station.status()["faults"] == {}
    assert station.log.count("temperature_c") == 1


def test_without_serial_port_or_camera_it_says_so_once_and_lives_on(station, tmp_path):
    station.configure(f'[mcu]\nport = "{tmp_path}/serial0"\n[web]\nport = 0')
    station.start("run")
    answer = station.command(action="capture")
    assert answer["status"] == "failed"
    assert "picamera2" in answer["reason"]
    status = station.status()
    assert set(status["faults"]) == {"mcu", "camera"}
    assert status["rain_sleep"]
    assert not status["simulated"]
    assert station.captures()[0]["counts"] is None
    assert station.request("POST", "sim", json={"rain": False}).status_code == 404
    assert station.log.count("serial0: No such file") == station.log.count("needs picamera2") == 1


def test_the_hardware_path_takes_and_counts_a_photo(station, tmp_path):
    (script := tmp_path / "camera").write_text("crash")
    station.configure(f'[mcu]\nport = "{tmp_path}/serial0"\n[web]\nport = 0')
    station.start("run", PYTHONPATH=str(Path(__file__).with_name("fakes")), FAKE_CAMERA=str(script))
    assert station.command(action="capture")["status"] == "done"
    assert (station.captures()[0]["width"], station.captures()[0]["counts"]) == (4056, {})


def test_a_start_that_cannot_work_is_one_line(station, tmp_path):
    station.sim(start=NOON, speed=1)
    (tmp_path / "empty").mkdir()
    with socket.create_server(("127.0.0.1", 0)) as taken:
        for options, words in [
            (["--data-dir", station.folder], "already running"),
            (["--data-dir", station.folder / "token"], "cannot be the data folder"),
            (["--port", taken.getsockname()[1]], "already in use"),
            (["--photos", tmp_path / "empty"], "no photos"),
            (["--id", "a/b"], "station.id"),
            (["--mqtt", "nonsense"], "mqtts://"),
        ]:
            result = cli("sim", "--data-dir", tmp_path / "other", *options)
            assert (result.returncode, len(result.stderr.splitlines())) == (1, 1), result.stderr
            assert words in result.stderr


def test_a_photo_of_a_half_cleared_belt_adds_nothing_to_the_night(station, belt_photo):
    store = Store(station.folder)
    store.remember(UNFINISHED_KEY, Phase.CLEAR)
    store.close()
    station.sim("--photos", belt_photo.parent, start=NOON, speed=1)
    station.command(action="capture")
    [capture] = station.captures()
    assert capture["counts"]
    assert (capture["mid_batch"], capture["new_counts"]) == (True, {})


def test_on_a_full_disk_the_lamp_still_goes_out_and_the_answer_follows(station):
    station.sim(start=NOON, speed=1)
    station.command(action="set_mode", mode="manual")
    station.command(action="actuator", name="lamp", on=True)
    with station.full_disk():
        assert station.request("POST", "commands", json={"action": "capture"}).status_code == 503
        off = {"id": "off", "action": "actuator", "name": "lamp", "on": False}
        assert station.request("POST", "commands", json=off).json()["status"] == "accepted"
        eventually(lambda: "lamp" not in station.on())
        assert "disk" in station.status()["faults"]
    eventually(lambda: station.request("GET", "commands/off").json().get("status") == "done")


def test_a_station_whose_port_is_taken_runs_and_listens_when_it_is_free(station, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        station.configure(f'[mcu]\nport = "{tmp_path}/x"\n[web]\nport = {taken.getsockname()[1]}')
        station.launch("run")
        eventually(lambda: "already in use" in station.log)
    station.connect()
    assert "web" not in station.status()["faults"]


def test_a_batch_whose_photo_was_stored_just_before_a_power_cut_gets_no_second(station):
    station.sim()
    eventually(station.captures)
    station.stop()
    with closing(Store(station.folder)) as store:
        last = store.oldest_waiting() or store.captures(1)[0]
        store.remember(BATCH_ID_KEY, last.id)
        store.remember(UNFINISHED_KEY, Phase.PHOTO)
    seen = len(station.log)
    station.sim()
    eventually(lambda: "phase: lure" in station.log[seen:])
    assert re.findall(r"phase: (\w+)", station.log[seen:])[:3] == ["preheat", "clear", "lure"]


def test_ctrl_c_and_a_sigterm_at_once_stop_it_in_order(station):
    station.sim(start=NOON, speed=1)
    for number in (signal.SIGSTOP, signal.SIGINT, signal.SIGTERM, signal.SIGCONT):
        station.process.send_signal(number)
    assert station.process.wait(30) == 0
    assert "Traceback" not in station.log
