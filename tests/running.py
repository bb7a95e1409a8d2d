"""Real processes for the tests: the station's command line, and Mosquitto."""

import getpass
import json
import os
import re
import resource
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import requests
from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

TESTS = Path(__file__).parent
STATION = Path(sys.executable).with_name("station")
NOON = "2027-06-01T12:00:00+08:00"
DUSK = "2027-06-01T21:00:00+08:00"
MOSQUITTO = shutil.which("mosquitto", path=os.environ["PATH"] + ":/usr/sbin")


def cli(*arguments, program=STATION, **options):
    command = [program, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=300, **options)


def eventually(look, seconds=60):
    deadline = time.monotonic() + seconds
    while not (seen := look()):
        assert time.monotonic() < deadline, f"line {look.__code__.co_firstlineno} never came true"
        time.sleep(0.02)
    return seen


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


class Station:
    def __init__(self, home):
        self.home, self.folder = home, home / "data"
        self.folder.mkdir()
        self.program, self.process = STATION, None
        self._log = home / "station.log"
        self._log.touch()

    @property
    def log(self):
        return self._log.read_text()

    def configure(self, text):
        draft = self.home / "draft.toml"
        draft.write_text(text)
        draft.replace(self.folder / "settings.toml")

    def sim(self, *options, speed=600, start=DUSK):
        self.start("sim", "--port", 0, "--id", "s1", "--speed", speed, "--start", start, *options)

    def run_fast(self, speed, **environment):
        self.launch_script(TESTS / "fast_station.py", speed, **environment)
        self.connect()

    def launch_script(self, *arguments, **environment):
        """The hardware path, with a stand-in for picamera2."""
        (camera := self.home / "camera").write_text("")
        self.program = sys.executable
        path = filter(None, [str(TESTS / "fakes"), str(TESTS), os.environ.get("PYTHONPATH")])
        fakes = {"PYTHONPATH": os.pathsep.join(path), "FAKE_CAMERA": str(camera)}
        self.launch(*arguments, **fakes | environment)

    def start(self, *arguments, **environment):
        self.launch(*arguments, **environment)
        self.connect()

    def launch(self, *arguments, **environment):
        self._seen = len(self.log)
        with self._log.open("a") as log:
            self.process = subprocess.Popen(
                [self.program, *map(str, arguments), "--data-dir", self.folder],
                stdout=log,
                stderr=log,
                cwd=self.home,
                env=os.environ | environment,
            )

    def address(self):
        assert self.process.poll() is None, self.log
        return re.search(r"Open (http://\S+/)", self.log[self._seen :])

    def connect(self):
        self.url = eventually(self.address)[1]
        self.token = (self.folder / "token").read_text()

    def stop(self):
        if self.process and self.process.poll() is None:
            self.process.terminate()
            assert self.process.wait(30) == 0, self.log

    def kill(self):
        self.process.kill()
        self.process.wait()

    @contextmanager
    def full_disk(self):
        """No file may be written past 16 KB, which the log is short of and the store beyond."""
        resource.prlimit(self.process.pid, resource.RLIMIT_FSIZE, (16_384, resource.RLIM_INFINITY))
        yield
        resource.prlimit(self.process.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)

    def processes(self):
        """Its own folder in /proc, and its children's."""
        tasks = Path(f"/proc/{self.process.pid}/task").glob("*/children")
        children = [pid for task in tasks for pid in task.read_text().split()]
        return [Path(f"/proc/{pid}") for pid in [self.process.pid, *children]]

    def request(self, method, path, **options):
        headers = {"Authorization": f"Bearer {self.token}"}
        return requests.request(
            method, f"{self.url}api/{path}", headers=headers, timeout=30, **options
        )

    def get(self, path):
        response = self.request("GET", path)
        response.raise_for_status()
        return response.json()

    def status(self):
        return self.get("status")

    def on(self):
        return {name for name, on in self.status()["actuators"].items() if on}

    def captures(self):
        return self.get("captures")["items"]

    def weather(self, **conditions):
        self.request("POST", "sim", json=conditions).raise_for_status()

    def command(self, **command):
        """Its last answer."""
        first = self.request("POST", "commands", json=command).json()
        if first["status"] != "accepted":
            return first
        path = f"commands/{first['id']}"
        return eventually(lambda: (last := self.get(path))["status"] != "accepted" and last)


class Broker:
    """Mosquitto on loopback, and a subscriber that misses nothing across its restarts."""

    def __init__(self, folder):
        self.port, self.extra_port = free_port(), free_port()
        self.url = f"mqtt://127.0.0.1:{self.port}"
        self.messages = []
        self._folder = folder
        self._client = Client(CallbackAPIVersion.VERSION2, "watcher", clean_session=False)
        self._client.on_message = lambda _, __, message: self.messages.append(message)
        self._client.reconnect_delay_set(0.02, 0.1)

    def start(self, extra_listener="", watching="#"):
        config = self._folder / "mosquitto.conf"
        config.write_text(
            f"per_listener_settings true\nuser {getpass.getuser()}\nlog_dest none\n"
            f"persistence true\npersistence_location {self._folder}/\nset_tcp_nodelay true\n"
            f"listener {self.port} 127.0.0.1\nallow_anonymous true\n"
            + (extra_listener and f"listener {self.extra_port} 127.0.0.1\n{extra_listener}\n")
        )
        self._process = subprocess.Popen([MOSQUITTO, "-c", config])
        subscribed = []
        self._client.on_connect = lambda client, *_: client.subscribe(watching, qos=1)
        self._client.on_subscribe = lambda *_: subscribed.append(True)
        self._client.connect_async("127.0.0.1", self.port)
        self._client.loop_start()
        eventually(lambda: subscribed)

    def close(self):
        self._client.disconnect()
        self._client.loop_stop()
        self._process.terminate()
        self._process.wait()

    def heard(self, topic):
        topic = f"stations/s1/{topic}"
        return [json.loads(m.payload) for m in list(self.messages) if m.topic == topic]

    def send(self, command, retain=False, topic="stations/s1/cmd"):
        payload = command if isinstance(command, bytes) else json.dumps(command)
        self._client.publish(topic, payload, qos=1, retain=retain).wait_for_publish(10)

    def command(self, **command):
        """Every answer that it gets."""
        self.send(command)

        def answers():
            own = [a for a in self.heard("cmd/result") if a["id"] == command["id"]]
            return own and own[-1]["status"] != "accepted" and own

        return eventually(answers)
