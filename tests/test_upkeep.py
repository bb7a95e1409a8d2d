"""Looking after a station through its API and `station doctor`."""

import io
import json
import socket
import zipfile
from pathlib import Path

import cv2
import psutil
import pytest
import requests
from fastapi import FastAPI
from running import NOON, cli, eventually, free_port

from station import network
from station.config.sections import WebSettings
from station.errors import StationError
from station.modem import modem
from station.sim.drawing import draw_belt
from station.sim.world import Insect
from station.web.pictures import sharpness
from station.web.server import WebServer


def test_guessing_is_braked_and_locks_out_nobody_who_is_logged_in(station):
    station.sim(start=NOON, speed=1)
    station.request("PUT", "pin", json={"pin": "2468"}).raise_for_status()
    url = f"{station.url}api/status"
    codes = [
        requests.get(url, headers={"Authorization": f"Bearer {n}"}).status_code for n in range(40)
    ]
    assert (set(codes[:20]), 429 in codes[20:]) == ({401}, True)
    assert station.status()

    pins = [*["0000"] * 4, "2468", "0000", "2468"]
    codes = [station.request("POST", "pin/check", json={"pin": pin}).status_code for pin in pins]
    assert codes == [403, 403, 403, 403, 204, 403, 429]
    assert "2468" not in (station.folder / "pin").read_text().split()


def test_a_change_keeps_the_files_comments_hides_secrets_and_applies_at_a_restart(station):
    url = f"mqtt://me:hunter2@127.0.0.1:{free_port()}"
    station.configure(f'\ufeff# Ours\r\n[mqtt]\r\nurl = "{url}"\r\n')
    station.start("sim", "--port", 0)
    shown = station.get("settings")
    assert "hunter2" not in f"{shown}{station.get('view/settings')}"
    for change, words in [
        ({"mqtt": {"url": shown["mqtt"]["url"] + "0"}}, "again"),
        ({"trap": {"hours": 3, "hour": 3}}, "trap.hour is not"),
        ({"web": {"port": 80}}, "1024"),
        ({"format": {"x": 1}}, "no section"),
        ({"trap": {"hours": [3]}}, "trap.hours"),
    ]:
        reply = station.request("PATCH", "settings", json=change)
        assert (reply.status_code, words in reply.json()["detail"]) == (422, True), reply.text
    assert station.get("settings") == shown

    shown["station"]["id"] = "东-1"
    station.request("PATCH", "settings", json=shown).raise_for_status()
    saved = (station.folder / "settings.toml").read_text()
    assert all(part in saved for part in ("# Ours", url, '"东-1"'))
    station.request("POST", "power", json={"action": "restart"}).raise_for_status()
    eventually(lambda: "Station 东-1 is running" in station.log)
    assert "hunter2" not in station.log


def test_the_download_tells_none_caught_from_not_counted(station, belt_photo):
    cv2.imwrite(belt_photo.with_name("empty.jpg"), draw_belt([]))
    belt_photo.with_name("torn.jpg").write_bytes(belt_photo.read_bytes()[:9999])
    station.sim("--photos", belt_photo.parent, start=NOON, speed=1)
    assert station.request("GET", "preview").ok  # It uses up no photo.
    for _ in range(3):
        station.command(action="capture")
    archive = zipfile.ZipFile(io.BytesIO(station.request("GET", "data.zip").content))
    rows = [line.split(",") for line in archive.read("captures.csv").decode().splitlines()]
    assert [row[6] for row in rows[-2:]] == ["0", ""]
    assert sum(int(row[6]) for row in rows[1:-2]) == 12
    assert [night["total"] for night in station.get("view/nights")] == [None] * 13 + [12]
    too_large = station.request("POST", "scouting?subject=leaves", data=bytes(30_000_001))
    assert too_large.status_code == 413


def test_sharpness_falls_with_blur_and_not_with_the_light():
    belt = draw_belt(Insect(0.4 + n % 4 / 15, 0.4 + n // 4 / 15, n) for n in range(16))[::2, ::2]
    figures = [sharpness(cv2.GaussianBlur(belt, (0, 0), sigma)) for sigma in (0.1, 1, 2, 4)]
    assert figures == sorted(set(figures), reverse=True)
    assert sharpness(belt // 2) == pytest.approx(figures[0], rel=0.2)


def test_the_doctor_asks_a_running_station_and_names_what_is_broken(station):
    station.sim()
    result = cli("doctor", "--data-dir", station.folder)
    assert (result.returncode, result.stderr) == (0, ""), result.stdout
    assert "ok     Camera: It takes photos of 4056 x 3040." in result.stdout
    station.weather(broken="lamp")
    eventually(lambda: station.status()["faults"])
    result = cli("doctor", "--data-dir", station.folder)
    assert (result.returncode, "Check its tube" in result.stdout) == (1, True)


def test_the_doctor_opens_the_parts_of_a_station_at_rest(station, broker, tmp_path):
    for url, model, failed in [
        (broker.url, "pests", {"Camera", "MCU"}),
        (f"mqtt://127.0.0.1:{free_port()}", "leaves", {"Camera", "MCU", "Model", "Uplink"}),
    ]:
        station.configure(
            f'station.model = "{model}"\nmcu.port = "{tmp_path}/serial0"\nmqtt.url = "{url}"'
        )
        lines = cli("doctor", "--data-dir", station.folder).stdout.splitlines()
        assert len(lines) == 6
        assert {n.split()[1].strip(":") for n in lines if n.startswith("failed")} == failed


def test_no_kind_of_modem_counts_as_near(tmp_path, monkeypatch):
    for name, kind, about, bus in [
        ("eth0", 1, "", "platform/scb"),
        ("wlan0", 1, "DEVTYPE=wlan", "platform/mmc1"),
        ("wlan1", 1, "DEVTYPE=wlan", "pci/usb1/1-2"),
        ("eth1", 1, "", "pci/usb1/1-3"),
        ("wwan0", 1, "DEVTYPE=wwan", "pci/mhi0"),
        ("wwan1", 65534, "DEVTYPE=wwan", "pci/usb1/1-4"),
        ("ppp0", 512, "DEVTYPE=ppp", None),
    ]:
        (folder := tmp_path / "net" / name).mkdir(parents=True)
        (folder / "type").write_text(f"{kind}\n")
        (folder / "uevent").write_text(f"{about}\nINTERFACE={name}\n")
        if bus:
            (tmp_path / bus).mkdir(parents=True)
            (folder / "device").symlink_to(tmp_path / bus)
    monkeypatch.setattr(network, "INTERFACES", tmp_path / "net")
    assert network.near_interfaces() == ["lo", "eth0", "wlan0", "wlan1"]


@pytest.mark.parametrize("host", ["local", "0.0.0.0", "192.0.2.1"])
def test_whatever_the_host_it_listens_on_near_interfaces_alone(monkeypatch, host):
    monkeypatch.setattr(network, "INTERFACES", Path("/nonexistent"))
    server = WebServer(FastAPI(), WebSettings(host=host, port=0))
    try:
        server.keep_listening()
        assert host != "192.0.2.1"
    except StationError as error:
        assert "no address on Wi-Fi" in str(error)
    assert requests.get(f"{server.url}openapi.json", timeout=10).ok
    own = [c for c in psutil.Process().net_connections() if f":{c.laddr.port}/" in server.url]
    [listener] = [socket.fromfd(c.fd, c.family, c.type) for c in own if c.status == "LISTEN"]
    assert listener.getsockopt(socket.SOL_SOCKET, socket.SO_BINDTODEVICE, 16) == b"lo\0"
    listener.close()
    server.close()


def test_signal_is_what_modemmanager_says(tmp_path, monkeypatch):
    about = {"ports": ["ttyUSB2 (at)", "lo (net)"], "signal-quality": {"value": "67"}}
    said = json.dumps({"modem": {"generic": about}})
    monkeypatch.setenv("PATH", str(tmp_path))
    assert modem() is None
    (tmp_path / "mmcli").write_text(f"#!/bin/sh\necho '{said}'\n")
    (tmp_path / "mmcli").chmod(0o755)
    assert modem().signal_pct == 67
