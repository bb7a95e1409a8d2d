"""Schemathesis against every route of a server, the pages' own included.

Generated settings may name any host, so both run in a network that has nothing but loopback.
Schemathesis loads this file too, for its hooks.
"""

import json
import os
import re
import socket
import subprocess
import sys
from collections import defaultdict
from pathlib import Path
from unittest.mock import MagicMock

import requests
import schemathesis

# These end the station. tests/test_upkeep.py has them.
ENDING = re.compile("'action': '(restart|shutdown)'")
# They name files, and programs on the machine's own sockets, which a network does not hide.
NOT_GENERATED = {"notify", "ca_file", "model", "port"}
STREAM = "/uplink/commands"
# What a database, a path or a date is likeliest to choke on.
CONFIG = r"""
[dictionaries]
texts.values = ["\u0000", "a\u0000b", "..", "%", "\n", "东",
    "0001-01-01", "9999-12-31", "1970-01-01", "2200-01-01"]
numbers.values = [0, -1, 2147483648, 9223372036854775807]

[generation.dictionaries]
string = { dictionary = "texts", probability = 0.3 }
integer = { dictionary = "numbers", probability = 0.2 }
"""
CALLS = defaultdict(int)


def answers(server, home, *options, database=""):
    """For each route, the statuses that it gave. Fails on a server error."""
    home.mkdir(exist_ok=True)
    apart = ["unshare", "--net", *["--map-root-user"] * bool(os.geteuid())]
    command = [*apart, sys.executable, __file__, server, home, database, *map(str, options)]
    run = subprocess.run(command, capture_output=True, text=True)
    assert run.returncode == 0, run.stdout[-8000:] + run.stderr[-8000:]
    statuses = defaultdict(list)
    for line in (home / "answers").read_text().splitlines():
        route, _, status = line.rpartition(" ")
        statuses[route].append(int(status))
    paths = json.loads((home / "openapi.json").read_text())["paths"]
    assert set(statuses) == {f"{m.upper()} {path}" for path in paths for m in paths[path]}
    return statuses


def is_apart():
    return [name for _, name in socket.if_nameindex()] == ["lo"]


def whole_schema(app):
    from fastapi.openapi.utils import get_openapi
    from fastapi.routing import RouteContext, iter_route_contexts
    from starlette.routing import Mount

    class Shown(RouteContext):
        include_in_schema = True

    routes = [Shown(**vars(context)) for context in iter_route_contexts(app.routes)]
    schema = get_openapi(title=app.title, version="1", routes=routes)
    name = {"name": "file", "in": "path", "required": True, "schema": {"type": "string"}}
    for folder in (route.path for route in app.routes if isinstance(route, Mount)):
        schema["paths"][folder + "/{file}"] = {"get": {"parameters": [name], "responses": {}}}
    return schema


def a_station(home, stack):
    from running import NOON, Station

    from station.config import Settings
    from station.sim.routes import sim_routes
    from station.sim.world import Conditions
    from station.web.api import build_api
    from station.web.bodies import described

    station = Station(home)
    stack.callback(station.stop)
    station.launch("sim", "--port", 0, "--start", NOON)
    schema = whole_schema(build_api(MagicMock(), sim_routes(MagicMock())))
    schema["paths"]["/api/sim"]["post"] |= described(Conditions)
    # The real keys, which chance would never spell.
    body = described(Settings)["requestBody"]
    settings = body["content"]["application/json"]["schema"]
    del settings["properties"]["format"]
    for part in (settings, *settings["properties"].values()):
        keys = [key for key in part["properties"] if key not in NOT_GENERATED]
        part |= {"properties": {key: part["properties"][key] for key in keys}, "maxProperties": 2}
        part.pop("default", None)
    schema["paths"]["/api/settings"]["patch"]["requestBody"] = body
    station.connect()
    station.command(action="capture", id="c1")
    known = {"capture_id": station.captures()[0]["id"], "command_id": "c1", "place": "0"}
    drawn = {"verdicts": [{"box": [10, 10, 90, 60], "label": "moth"}]}
    assert station.request("POST", f"captures/{known['capture_id']}/review", json=drawn).ok
    return station, schema, known, {"TOKEN": station.token}


def a_fleet(home, stack, database):
    from fleet import Cloud, capture, record, status

    from station.cloud.app import worker
    from station.cloud.options import Options
    from station.sim.drawing import draw_belt
    from station.vision.photo import jpeg_bytes

    cloud = Cloud(home)
    stack.callback(cloud.stop)
    cloud.start(*["--database", database] * bool(database))
    unset = dict.fromkeys(["database", "storage", "broker_passwords"])
    Options(folder=home, mqtt={}, notify="", silent_minutes=1, url="", **unset).hand_down()
    token, box = cloud.add(), {"label": "moth", "score": 0.5, "box": [10, 10, 90, 60]}
    cloud.add("spare")
    found = {"counts": {"moth": 1}, "detections": [box], "width": 400, "height": 300}
    scouted = record(id="c1", note="", model="leaves", model_sha256="0" * 64, **found)
    told = ("status", status()), ("captures", capture(**found)), ("scouting", scouted)
    assert not cloud.tell(token, *told).json()["refused"]
    for topic in ("captures", "scouting"):
        photo = jpeg_bytes(draw_belt([])[:300, :400])
        assert cloud.request("PUT", f"/uplink/{topic}/c1/full", token, data=photo).ok
    cloud.request("POST", "stations/s1/commands", json={"action": "capture", "id": "c1"})
    file = cloud.request("POST", "files?name=update", data=b"hsqs").json()
    known = dict.fromkeys(["capture_id", "command_id", "record_id", "scouting_id"], "c1")
    known |= {"station": "s1", "sha256": file["sha256"], "place": "0"}
    return cloud, whole_schema(worker()), known, {"TOKEN": cloud.token, "STATION_TOKEN": token}


def main(server, home, database, *options):
    from contextlib import ExitStack

    assert is_apart()
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    with ExitStack() as stack:
        home = Path(home)
        running, schema, known, tokens = (
            a_station(home, stack) if server == "station" else a_fleet(home, stack, database)
        )
        (home / "openapi.json").write_text(json.dumps(schema))
        (home / "schemathesis.toml").write_text(CONFIG)
        environment = tokens | {
            "KNOWN": json.dumps(known),
            "URL": running.url,
            "SCHEMATHESIS_HOOKS": __file__,
        }
        run = subprocess.run(
            [
                *(Path(sys.executable).with_name("schemathesis"), "run", "openapi.json"),
                *("--url", running.url, "--checks", "not_a_server_error", "--max-redirects", "0"),
                *("--generation-database", "none", "--suppress-health-check", "all"),
                *("--generation-with-security-parameters", "false"),
                *("--request-timeout", "120", "--warnings", "off", "--no-shrink", *options),
            ],
            cwd=home,
            env=os.environ | environment,
        )
        assert running.process.poll() is None, running.log
    assert "Traceback" not in running.log, running.log
    return run.returncode


def move_to_address(n):
    """Most limits go by address, and would keep generated input from the routes."""
    route = f"local 127.0.0.1 dev lo table local src 127.1.{n // 250}.{n % 250 + 1}"
    subprocess.run(["ip", "route", "replace", *route.split()], check=True)


def spare_login():
    """For a call that ends its own login."""
    url, headers = os.environ["URL"], {"Authorization": f"Bearer {os.environ['TOKEN']}"}
    link = requests.post(f"{url}/api/users", json={"name": "spare"}, headers=headers).json()["link"]
    given = {"link": link.split("=")[1]}
    return requests.post(f"{url}/api/login", json=given).json()["token"]


@schemathesis.hook
def before_call(context, case, kwargs):
    assert is_apart()
    path, given, known = case.operation.path, case.path_parameters, json.loads(os.environ["KNOWN"])
    token = os.environ["STATION_TOKEN" if path.startswith("/uplink/") else "TOKEN"]
    # Most calls name records that exist, so that they get past the first check.
    turn = CALLS[case.operation.label] = CALLS[case.operation.label] + 1
    named = [name for name in given or {} if name in known]
    for n, name in enumerate(named):
        if turn % 3 or n != turn // 3 % len(named):
            given[name] = known[name]
    if path.endswith("/token") and given.get("station") == "s1":
        given["station"] = "spare"
    if path in ("/api/logout", "/api/password"):
        token = spare_login()
    if ENDING.search(repr(case.body)) and "STATION_TOKEN" not in os.environ:
        case.body = {"action": "nothing"}
    if path.startswith("/api/users") and "admin" in repr((case.body, given)).lower():
        case.body, case.path_parameters = {"name": "spare"}, {"name": "spare"}
    if path == STREAM:  # It never ends, so it is only opened.
        case.method = "HEAD"
    case.headers = {**(case.headers or {}), "Authorization": f"Bearer {token}"}
    case.headers["Connection"] = "close"
    if (calls := sum(CALLS.values())) % 8 == 0:
        move_to_address(calls // 8)


@schemathesis.hook
def after_call(context, case, response):
    with Path("answers").open("a") as file:
        print(case.operation.label, response.status_code, file=file)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
