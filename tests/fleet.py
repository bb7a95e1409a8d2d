"""Real processes around a fleet: its server, PostgreSQL, and a link as bad as 4G."""

import glob
import json
import os
import random
import re
import select
import shutil
import signal
import socket
import subprocess
import tempfile
import threading
from contextlib import suppress
from itertools import count
from pathlib import Path

import psycopg
import requests
from running import STATION, eventually, free_port


def certificate(folder, name="server"):
    """Its own CA, for 127.0.0.1, padded to the 3 KB of a public certificate with its chain."""
    command = (
        f"openssl req -x509 -newkey rsa:2048 -nodes -keyout {name}.key -out {name}.crt"
        f" -subj /CN={name} -addext subjectAltName=IP:127.0.0.1 -addext nsComment={'x' * 2200}"
    )
    subprocess.run(command.split(), cwd=folder, check=True, capture_output=True)
    return folder / f"{name}.crt", folder / f"{name}.key"


def record(station="s1", time="2027-06-01T22:00:00+08:00", uptime_s=1, **fields):
    stamp = {"station": station, "simulated": True, "boot_id": "b", "uptime_s": uptime_s}
    return stamp | {"time": time} | fields


def telemetry(station="s1", **fields):
    state = {"mode": "auto", "rain_sleep": False, "phase": "idle", "actuators": {}, "sensors": {}}
    return record(station, **state | fields)


def status(station="s1", **fields):
    rest = {"hold": None, "next": None, "trapping": False, "faults": {}, "mcu": None}
    return telemetry(station, **rest | {"sensor_qualities": {}} | fields)


def capture(station="s1", id="c1", counts=None, **fields):
    counted = {"counts": counts or {}, "new_counts": counts or {}, "lamp_s": 1800}
    return record(station, id=id, command=None, has_photo=True, mid_batch=False, **counted | fields)


class Cloud:
    def __init__(self, home):
        self.folder, self.port = home / "cloud", free_port()
        self.process, self.token, self.ca, self.options = None, None, True, ()
        self.program, self._log = [STATION], home / "cloud.log"
        self._log.touch()

    @property
    def log(self):
        return self._log.read_text()

    def start(self, *options, **environment):
        """Without options, as it was started before."""
        self.options = options or self.options
        self.url = f"http{'s' * (self.ca is not True)}://127.0.0.1:{self.port}"
        command = ["cloud", "--data-dir", self.folder, "--port", self.port, *self.options]
        with self._log.open("a") as log:
            self.process = subprocess.Popen(
                [*self.program, *map(str, command)],
                stdout=log,
                stderr=log,
                env=os.environ | environment,
                start_new_session=True,
            )
        eventually(self._answers)
        if not self.token:
            link = re.findall(r"#link=(\w+)", self.log)[-1]
            self.token = self.request("POST", "login", json={"link": link}).json()["token"]
        return self

    def _answers(self):
        assert self.process.poll() is None, self.log
        with suppress(requests.ConnectionError):
            return requests.get(f"{self.url}/health", timeout=60, verify=self.ca).ok

    def stop(self):
        if self.process and self.process.poll() is None:
            self.process.terminate()
            self.process.wait(30)

    def kill(self):
        os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()

    def request(self, method, path, token=None, **options):
        url = f"{self.url}{path if path.startswith('/') else f'/api/{path}'}"
        headers = {"Authorization": f"Bearer {token or self.token}"} | options.pop("headers", {})
        return requests.request(method, url, headers=headers, timeout=60, verify=self.ca, **options)

    def get(self, path):
        reply = self.request("GET", path)
        assert reply.ok, reply.text
        return reply.json()

    def add(self, name="s1"):
        """Its token."""
        return self.request("POST", "stations", json={"id": name}).json()["token"]

    def address(self, token, port=None):
        return self.url.replace("//", f"//{token}@").replace(str(self.port), str(port or self.port))

    def tell(self, token, *messages):
        """As a station would, with pairs of topic and message."""
        numbered = [
            {
                "number": n,
                "topic": topic,
                "payload": text if type(text) is str else json.dumps(text),
            }
            for n, (topic, text) in enumerate(messages, 1)
        ]
        return self.request("POST", "/uplink/messages", token, json={"messages": numbered})

    def captures(self):
        return self.get("stations/s1/captures?limit=500")["items"]

    def command(self, station="s1", **command):
        """As it has ended."""
        order = self.request("POST", f"stations/{station}/commands", json=command).json()
        path = f"stations/{station}/commands/{order['id']}"
        ended = ("done", "failed", "expired")
        return eventually(lambda: (last := self.get(path))["state"] in ended and last)


class Postgres:
    def __enter__(self):
        self._programs = Path(max(glob.glob("/usr/lib/postgresql/*/bin")))  # noqa: PTH207
        self.folder, self.port, self._numbers = tempfile.mkdtemp(), free_port(), count()
        self._user = "nobody" if os.geteuid() == 0 else None  # It refuses to run as root.
        if self._user:
            shutil.chown(self.folder, self._user)
        self._run("initdb", "--auth=trust", "--username=test", "--no-sync", "--encoding=UTF8")
        self.start()
        return self

    def _run(self, program, *arguments):
        command = [self._programs / program, "-D", f"{self.folder}/data", *arguments]
        subprocess.run(command, check=True, user=self._user, cwd="/", stdout=subprocess.DEVNULL)

    def start(self):
        options = f"-p {self.port} -k {self.folder} -h 127.0.0.1"
        self._run("pg_ctl", "start", "-o", options, "-l", f"{self.folder}/log")

    def stop(self):
        self._run("pg_ctl", "stop", "-m", "fast")

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self.folder)

    def new_database(self):
        server, name = f"postgresql://test@127.0.0.1:{self.port}", f"fleet{next(self._numbers)}"
        with psycopg.connect(f"{server}/postgres", autocommit=True) as db:
            db.execute(f"CREATE DATABASE {name}")
        return f"{server}/{name}"


class BadLink:
    """A way to a port on loopback. While `cut_after` is a range, each connection breaks there."""

    def __init__(self, to_port, cut_after=None):
        self.port, self.cut_after, self.cuts, self.bytes = free_port(), cut_after, 0, 0
        self._to, self._chance, self._listener = to_port, random.Random(0), None

    def __enter__(self):
        self._listener = socket.create_server(("127.0.0.1", self.port))
        threading.Thread(target=self._accept, daemon=True).start()
        return self

    def __exit__(self, *_):
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def _accept(self):
        with suppress(OSError):
            while True:
                near, _ = self._listener.accept()
                threading.Thread(target=self._carry, args=[near], daemon=True).start()

    def _carry(self, near):
        left = self._chance.choice(self.cut_after) if self.cut_after else float("inf")
        with suppress(OSError), near, socket.create_connection(("127.0.0.1", self._to)) as far:
            for end in (near, far):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while True:
                [source, *_], _, _ = select.select([near, far], [], [])
                if not (block := source.recv(4096)):
                    return
                self.bytes, left = self.bytes + len(block), left - len(block)
                if left < 0 and self.cut_after:
                    self.cuts += 1
                    return
                (far if source is near else near).sendall(block)
