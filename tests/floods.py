"""A station and a fleet server with little memory, time and files to spare, and their floods."""

import http.client
import resource
import time
from collections import Counter
from contextlib import closing
from urllib.parse import urlsplit

import psutil
import pytest
from fleet import Cloud
from running import NOON, Broker, Station, eventually

SPARE_BYTES, SPARE_CPU_S = 500_000_000, 60
DEEP = b"[" * 2000 + b"]" * 2000


def capped(server):
    """Past either cap the server fails, which its fixture finds in the log or at its end."""
    process = psutil.Process(server.process.pid)
    process.rlimit(resource.RLIMIT_DATA, (process.memory_info().data + SPARE_BYTES,) * 2)
    process.rlimit(resource.RLIMIT_CPU, (int(sum(process.cpu_times()[:2])) + SPARE_CPU_S,) * 2)
    process.rlimit(resource.RLIMIT_NOFILE, (512, 512))
    yield server
    assert server.process.poll() is None, server.log
    server.stop()
    assert "Traceback" not in server.log, server.log
    assert len(server.log.splitlines()) < 2000


@pytest.fixture(scope="module")
def broker(tmp_path_factory):
    with closing(Broker(tmp_path_factory.mktemp("broker"))) as broker:
        broker.start()
        yield broker


@pytest.fixture(scope="module")
def trap(broker, tmp_path_factory):
    station = Station(tmp_path_factory.mktemp("trap"))
    station.sim("--mqtt", broker.url, start=NOON, speed=1)
    yield from capped(station)


@pytest.fixture(scope="module")
def fleet(broker, tmp_path_factory):
    cloud = Cloud(tmp_path_factory.mktemp("fleet")).start("--mqtt", broker.url)
    eventually(lambda: "is connected" in cloud.log)
    yield from capped(cloud)


@pytest.fixture(params=["trap", "fleet"])
def server(request):
    return request.getfixturevalue(request.param)


def connection(server):
    return closing(http.client.HTTPConnection(urlsplit(server.url).netloc, timeout=30))


def login(token):
    return {"Authorization": f"Bearer {token}"}


def flood(server, method, path, body=None, headers=None):
    """Until it is told to wait. Returns the statuses before that, and for how long."""
    before, deadline_s = Counter(), time.monotonic() + 60
    with connection(server) as line:
        while time.monotonic() < deadline_s:
            line.request(method, path, body, headers or {})
            text = (reply := line.getresponse()).read().decode()
            if reply.status == 429:
                assert f"Wait {reply.headers['Retry-After']} s." in text
                return before, int(reply.headers["Retry-After"])
            before[reply.status] += 1
    raise AssertionError(f"{before} and no limit")


def announced(server, method, path, token, size):
    """A request whose body has not begun."""
    line = connection(server).thing
    line.putrequest(method, path)
    for header in (login(token) | {"Content-Length": size}).items():
        line.putheader(*header)
    line.endheaders()
    return line


def owner_gets_in(server):
    return server.request("GET", "stations" if isinstance(server, Cloud) else "status").ok
