"""Against programs that are too large for the everyday tests: Home Assistant, and an S3 server."""

import json
import os
import subprocess
from contextlib import suppress
from pathlib import Path

import requests
from fleet import Cloud
from running import NOON, cli, eventually, free_port

from station.vision.bundle import load_bundle

BUILD = Path(__file__).parents[2] / "build"


def test_home_assistant_finds_the_station_and_works_it(station, broker, belt_photo, tmp_path):
    station.configure('mqtt.profile = "home_assistant"')
    station.sim("--mqtt", broker.url, "--photos", belt_photo.parent, start=NOON, speed=60)
    script = Path(__file__).with_name("in_home_assistant.py")
    command = [BUILD / "home-assistant/bin/python", script, tmp_path, str(broker.port)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as ha:
        states = ha.stdout.readline()
        station.kill()
        complaints = ha.communicate(timeout=120)[1]
    assert (ha.returncode, "mqtt" in complaints, "template" in complaints) == (0, False, False), (
        complaints
    )
    states = json.loads(states)
    announced = [
        m for m in broker.messages if m.topic.startswith("homeassistant/") and "config" in m.topic
    ]
    assert sum("s1_simulated" in entity for entity in states) == len(announced)
    assert states["sensor.s1_simulated_last_batch"] == "12"
    assert 10 < float(states["sensor.s1_simulated_battery"]) < 15
    assert states["binary_sensor.s1_simulated_fault"] == "off"


def test_two_machines_share_postgresql_and_a_bucket(station, postgres, belt_photo, tmp_path):
    ports = {
        f"{part}.port{grpc}": free_port()
        for part in ("master", "volume", "filer", "s3")
        for grpc in ("", ".grpc")
    }
    options = [f"-{name}={port}" for name, port in ports.items()]
    options += [
        "-ip=127.0.0.1",
        "-ip.bind=127.0.0.1",
        "-s3",
        "-s3.port.iceberg=0",
        f"-dir={tmp_path}",
    ]
    weed = [BUILD / "seaweedfs/bin/weed", "server", "-master.volumeSizeLimitMB=64", *options]
    keys = {"AWS_ACCESS_KEY_ID": "fleet", "AWS_SECRET_ACCESS_KEY": "for this test"}
    endpoint = f"http://127.0.0.1:{ports['s3.port']}"
    access = {"AWS_ENDPOINT": endpoint, "AWS_ALLOW_HTTP": "true", **keys}
    shared = ["--database", postgres.new_database(), "--storage", "s3://fleet/photos"]
    for name in "ab":
        (tmp_path / name).mkdir()
    one, other = Cloud(tmp_path / "a"), Cloud(tmp_path / "b")

    def bucket_is_made():
        with suppress(requests.ConnectionError):
            requests.get(endpoint, timeout=30)
            filer = f"http://127.0.0.1:{ports['filer.port']}"
            return requests.post(f"{filer}/buckets/fleet/", timeout=30).ok

    with subprocess.Popen(
        weed, stderr=subprocess.DEVNULL, env=os.environ | keys, cwd=tmp_path
    ) as s3:
        try:
            eventually(bucket_is_made)
            other.token = one.start(*shared, **access).token
            other.start(*shared, **access)
            station.sim(
                "--cloud",
                one.address(one.add()),
                "--photos",
                belt_photo.parent,
                start=NOON,
                speed=1,
            )
            capture = other.command(action="capture")["capture"]
            assert other.command(action="send_photo", capture=capture)["state"] == "done"
            assert (
                other.request("GET", f"stations/s1/captures/{capture}/photo").content
                == belt_photo.read_bytes()
            )
            file = other.request(
                "POST", "files?name=m.zip", data=load_bundle("pests").zipped()
            ).json()
            assert other.command(action="install_model", file=file["sha256"])["state"] == "done"
            assert not list(tmp_path.glob("?/cloud/storage"))

            moved = ["--database", postgres.new_database(), "--storage", "s3://fleet/restored"]
            for verb, places in (("backup", shared), ("restore", moved)):
                command = "cloud", verb, "fleet.zip", *places
                ran = cli(*command, cwd=tmp_path, env=os.environ | access)
                assert ran.returncode == 0, ran.stderr
            other.stop()
            other.start(*moved, **access)
            photo = other.request("GET", f"stations/s1/captures/{capture}/photo")
            assert photo.content == belt_photo.read_bytes()
        finally:
            for server in (station, one, other):
                server.stop()
            s3.kill()
