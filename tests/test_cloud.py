"""The fleet server by itself, on both databases, with messages written by hand."""

import csv
import getpass
import gzip
import io
import json
import signal
import subprocess
import tomllib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import requests
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from fleet import Cloud, capture, certificate, record, status, telemetry
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from paho.mqtt.client import Client, MQTTv5
from paho.mqtt.enums import CallbackAPIVersion
from running import MOSQUITTO, NOON, cli, eventually, free_port

from station.cloud.database import Database
from station.cloud.tables import metadata
from station.uplink.messages import json_schema

ROOT = Path(__file__).parents[1]
HEALTH = {"version": "1", "model": "pests", "place": "", "latitude": None, "longitude": None}
HEALTH |= {"disk_free_mb": 80, "waiting": 0, "data_used_mb": 0, "data_budget_mb": 1}
HEALTH |= {"signal_pct": None, "operator": None}


@pytest.fixture(scope="module", params=["sqlite", "postgres"])
def fleet(request, postgres, tmp_path_factory):
    cloud = Cloud(tmp_path_factory.mktemp("fleet"))
    cloud.database = postgres.new_database() if request.param == "postgres" else None
    yield cloud.start(*["--database", cloud.database] * bool(cloud.database))
    cloud.stop()
    assert "Traceback" not in cloud.log, cloud.log


def test_the_migrations_make_the_tables(fleet):
    with Database(fleet.folder, fleet.database).writing() as db:
        assert compare_metadata(MigrationContext.configure(db), metadata) == []


def test_a_review_keeps_one_name_for_a_species_however_a_model_or_a_person_spells_it(fleet):
    def photo(name, *labels):
        boxes = [{"label": label, "score": 0.9, "box": [0, 0, 9, 9]} for label in labels]
        seen = {"width": 99, "height": 99, "detections": boxes}
        return "captures", capture("spelled", name, dict.fromkeys(labels, 1), **seen)

    now = status("spelled", time="2027-06-01T23:00:00+08:00")
    photos = photo("a", "Stem-Borer", "mite", "aphid"), photo("b", "Rice moth")
    fleet.tell(fleet.add("spelled"), ("status", now), *photos)
    typed = ["Stem-Borer", "rice moth", "Corn-borer"]
    verdicts = [{"place": n, "label": label} for n, label in enumerate(typed)]
    reply = fleet.request("POST", "stations/spelled/captures/a/review", json={"verdicts": verdicts})
    assert reply.json()["new_counts"] == {"Stem-Borer": 1, "Rice moth": 1, "corn_borer": 1}


def test_the_published_schema_is_that_of_the_models():
    assert (ROOT / "docs/messages.schema.json").read_text() == json_schema(), "Run `make schema`."


def test_a_token_reaches_no_other_station_and_no_page(fleet):
    ours, theirs = fleet.add("ours"), fleet.add("theirs")
    assert fleet.tell(theirs, ("captures", capture("theirs", counts={"mite": 3}))).json()["stored"]
    order = fleet.request("POST", "stations/theirs/commands", json={"action": "capture"}).json()
    reply = fleet.tell(
        ours,
        ("captures", capture("theirs")),
        ("status", status("theirs")),
        ("cmd/result", {"id": order["id"], "status": "done"}),
        ("captures", capture("ours", id="own")),
    ).json()
    assert (list(reply["refused"]), reply["stored"]) == (["1", "2"], [3, 4])
    assert fleet.get("stations/theirs/captures/c1")["counts"] == {"mite": 3}
    assert fleet.get(f"stations/theirs/commands/{order['id']}")["state"] == "queued"
    assert fleet.request("PUT", "/uplink/captures/c1/full", ours, data=b"x").status_code == 404
    for method, path in [
        ("GET", "stations"),
        ("GET", "stations/theirs/captures"),
        ("GET", "stations/ours/captures"),
        ("POST", "stations/theirs/commands"),
    ]:
        assert fleet.request(method, path, ours, json={"action": "capture"}).status_code == 401
    assert fleet.tell(fleet.token, ("status", status("ours"))).status_code == 401

    with fleet.request("GET", "/uplink/commands", ours, stream=True) as stream:
        fleet.request("POST", "stations/ours/commands", json={"id": "ours", "action": "capture"})
        assert json.loads(next(stream.iter_lines(None)).removeprefix(b"data: "))["id"] == "ours"
    renewed = fleet.request("POST", "stations/ours/token").json()["token"]
    assert [fleet.tell(t, ("status", status("ours"))).status_code for t in (ours, renewed)] == [
        401,
        200,
    ]
    fleet.request("DELETE", "stations/ours/token").raise_for_status()
    assert fleet.tell(renewed, ("status", status("ours"))).status_code == 401
    assert fleet.get("stations/ours/captures/own")


def test_every_route_needs_a_login_and_a_viewer_can_change_nothing(fleet):
    fleet.add("seen")
    link = fleet.request("POST", "users", json={"name": " Viewer ", "role": "viewer"}).json()[
        "link"
    ]
    credentials = {"link": link.partition("=")[2]}
    viewer = fleet.request("POST", "login", json=credentials).json()["token"]
    assert fleet.request("POST", "login", json=credentials).status_code == 401
    paths = requests.get(f"{fleet.url}/openapi.json").json()["paths"]
    routes = [(m.upper(), p) for p in paths for m in paths[p] if p.startswith(("/api", "/uplink"))]
    assert len(routes) > 40
    for method, path in set(routes) - {("POST", "/api/login")}:
        address = path.replace("{station}", "seen").replace("{table}", "events")
        assert requests.request(method, fleet.url + address).status_code == 401, path
        if method != "GET" and path not in ("/api/logout", "/api/password") and "/api" in path:
            assert fleet.request(method, address, viewer).status_code == 403, path
    assert fleet.request("GET", "stations/seen/nights", viewer).ok
    assert fleet.request("GET", "users", viewer).status_code == 403
    for page in ("/", "/files", "/people", "/stations/seen", "/stations/seen/control"):
        assert "/login?next=" in requests.get(fleet.url + page).url
        assert fleet.request("GET", page, viewer).ok
    # Another site can have the browser send the cookie, and that must not be enough.
    cookie = {"cookies": {"login": fleet.token}}
    assert requests.get(f"{fleet.url}/api/stations", **cookie).ok
    assert requests.post(f"{fleet.url}/api/stations", json={"id": "x"}, **cookie).status_code == 401
    fleet.request("DELETE", "users/viewer").raise_for_status()
    assert fleet.request("GET", "stations", viewer).status_code == 401
    assert fleet.request("DELETE", "users/admin").status_code == 422


def test_the_same_messages_from_many_threads_are_stored_once(fleet):
    token = fleet.add("twice")
    messages = [("captures", capture("twice", f"c{n}", {"mite": 1})) for n in range(20)]
    messages += [("telemetry", telemetry("twice", uptime_s=n)) for n in range(20)]
    with ThreadPoolExecutor(6) as pool:
        replies = list(pool.map(lambda n: fleet.tell(token, *messages[n::3] * 2), [0, 1, 2] * 4))
    assert all(reply.ok and not reply.json()["refused"] for reply in replies)
    fleet.tell(token, ("status", status("twice")))
    assert [n["counts"] for n in fleet.get("stations/twice/nights")["items"]] == [{"mite": 20}]
    assert len(fleet.get("stations/twice/telemetry")["items"]) == 20


def test_a_capture_that_is_dated_anew_leaves_no_night_behind(fleet):
    token = fleet.add("late")
    for time in ("2027-01-01T22:00:00+08:00", "2027-06-01T22:00:00+08:00"):
        fleet.tell(token, ("captures", capture("late", time=time)), ("status", status("late")))
    assert [n["night"] for n in fleet.get("stations/late/nights")["items"]] == ["2027-06-01"]


def test_no_message_however_odd_breaks_the_intake_or_a_page(fleet):
    token, when = fleet.add("odd"), "2027-06-01T21:00:00+08:00"
    odd = st.sampled_from(
        [
            None,
            float("nan"),
            float("inf"),
            "",
            "\0",
            "a" * 9000,
            "../x",
            "<b>",
            -1,
            0,
            1e308,
            10**30,
            [],
            {},
            {"\0": 1},
            True,
        ]
    ) | st.sampled_from(["0001-01-01T00:00:00+14:00", "9999-12-31T23:59:59Z", "2199-01-01T00:00Z"])
    hour = {"start": when, "observed_s": 3600, "lamp_s": 60, "air_c": 20, "air_min_c": 9}
    hour |= {"air_max_c": 21, "rain_mm": 1, "humidity_pct": 99, "wet_s": 1}
    found = {"label": "mite", "score": 0.5, "box": [1, 1, 9, 9]}
    sound = [
        ("status", status("odd", sensors={"battery_v": 12}, health=HEALTH)),
        ("telemetry", telemetry("odd", sensors={"air_c": 1})),
        ("captures", capture("odd", counts={"mite": 1}, detections=[found], width=10, height=10)),
        ("events", record("odd", kind="visit", value="moved", message="", day="2027-06-01")),
        ("events", record("odd", kind="season", value="setup", message="{}")),
        ("hours", record("odd", when, hour=hour)),
        ("cmd/result", {"id": "x", "status": "done", "reason": ""}),
    ]

    @settings(max_examples=40, phases=[Phase.generate])
    @given(st.data())
    def survives(data):
        spoiled = json.loads(json.dumps(sound))
        for _, message in spoiled:
            parts = [message, *(part for part in message.values() if type(part) is dict and part)]
            part = data.draw(st.sampled_from(parts))
            part[data.draw(st.sampled_from(sorted(part)))] = data.draw(odd)
        reply = fleet.tell(token, *sound, *spoiled, ("nonsense", "{"), ("captures", "[" * 9999))
        assert set(reply.json()["stored"]) >= set(range(1, len(sound) + 1))
        page = data.draw(st.sampled_from(["", "/photos", "/control"]))
        assert fleet.request("GET", f"/stations/odd{page}").ok
        assert fleet.request("GET", "/").ok

    survives()


def test_what_is_too_large_is_refused(fleet):
    token = fleet.add("large")
    bomb = {"data": gzip.compress(b" " * 10**8, 1), "headers": {"Content-Encoding": "gzip"}}
    assert fleet.request("POST", "/uplink/messages", token, **bomb).status_code == 413
    assert "at most" in fleet.tell(token, ("events", " " * 1_000_001)).json()["refused"]["1"]
    for body, code in [(b" " * 5000, 413), (b"{", 422), (b'{"action": "fly"}', 422)]:
        assert fleet.request("POST", "stations/large/commands", data=body).status_code == code
    assert fleet.get("stations/large/commands")["items"] == []
    fleet.tell(token, ("captures", capture("large")))
    assert (
        fleet.request("PUT", "/uplink/captures/c1/full", token, data=b"<html>").status_code == 422
    )


def test_the_morning_list_says_why_and_the_csv_keeps_text_as_text(fleet):
    for name, facts, reasons in [
        ("fine", {"faults": {"uplink": "Away."}}, []),
        ("dark", {"faults": {"lamp_dead": "The lamp draws no current."}}, ["lamp_dead"]),
        ("blind", {"time": "2027-06-04T08:00:00+08:00"}, ["no_photos"]),
        ("full", {"health": HEALTH}, ["disk"]),
        ("东-flat", {"sensors": {"battery_v": 11.2}}, ["battery"]),
    ]:
        caught = capture(name, counts={"=1+1": 2, "corn_borer": 1})
        fleet.tell(fleet.add(name), ("captures", caught), ("status", status(name, **facts)))
        assert list(fleet.get(f"stations/{name}")["needs_visit"]) == reasons
    needs = [bool(s["needs_visit"]) for s in fleet.get("stations")["items"] if not s["revoked"]]
    assert needs == sorted(needs, reverse=True)
    for path in ("nights.csv", "stations/东-flat/nights.csv"):
        content = fleet.request("GET", path).content
        rows = csv.DictReader(io.StringIO(content.decode("utf-8-sig")))
        own = {(r["species"], r["count"]) for r in rows if r["station"] == "东-flat"}
        assert (content[:3], own) == (b"\xef\xbb\xbf", {("'=1+1", "2"), ("corn_borer", "1")})


def test_there_is_no_default_password_and_guessing_is_braked(cloud):
    cloud.start("--silent-minutes", 0.02)

    def log_in(name, password):
        return cloud.request("POST", "login", json={"name": name, "password": password})

    assert [log_in("admin", guess).status_code for guess in ("", "admin")] == [401, 401]
    folder = ["--data-dir", cloud.folder]
    short = cli("cloud", "add-user", "ann", "--password-stdin", *folder, input="short\n")
    assert (short.returncode, "10 characters" in short.stderr) == (1, True)
    cli("cloud", *folder, "add-user", "Ann", "--password-stdin", input="corn and clover\r\n")
    assert log_in("ANN", "corn and clover").ok
    assert [log_in("ann", "guess").status_code for _ in range(12)][-1] == 429
    card = tomllib.loads(cli("cloud", "add-station", "north", *folder).stdout)
    assert card["cloud"]["url"].endswith(f"@127.0.0.1:{cloud.port}")
    assert "new token" in cli("cloud", "add-station", "north", *folder).stderr
    eventually(lambda: "silent" in cloud.get("stations/north")["needs_visit"])


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--host", "0.0.0.0"], "unencrypted"),
        (["--mqtt", "mqtt://me:s3cret@broker.example"], "mqtts://"),
        (["--database", "mysql://me:s3cret@127.0.0.1/x"], "postgresql://"),
        (["--database", "postgresql://me:s3cret@127.0.0.1:1/x"], "The database fails"),
        (["--storage", "nonsense://s3cret"], "storage"),
        (["--notify", "nonsense://s3cret"], "Apprise"),
    ],
)
def test_a_mistake_at_the_start_is_one_sentence(tmp_path, options, words):
    result = cli("cloud", "--port", 0, *options, cwd=tmp_path)
    assert (result.returncode, result.stderr.count("\n"), words in result.stderr) == (1, 1, True)
    assert "me:s3cret" not in result.stderr


def test_the_shipped_broker_and_proxy_keep_each_station_to_itself(cloud, station, tmp_path):
    (crt, key), inside, outside, https = certificate(tmp_path), *(free_port() for _ in range(3))
    passwords, shipped = tmp_path / "passwords", ROOT / "deploy/cloud"

    def adapted(name, changes):
        text = (shipped / name).read_text()
        for theirs, ours in changes.items():
            assert theirs in text
            text = text.replace(theirs, str(ours))
        return text

    (tmp_path / "broker.conf").write_text(
        f"user {getpass.getuser()}\nlog_dest none\n"
        + adapted(
            "mosquitto.conf",
            {
                "/var/lib/station-broker/passwords": passwords,
                "/etc/mosquitto/fleet.acl": shipped / "fleet.acl",
            }
            | {"/etc/mosquitto/certs/fleet.crt": crt, "/etc/mosquitto/certs/fleet.key": key}
            | {
                "listener 1883": f"listener {inside}",
                "listener 8883": f"listener {outside} 127.0.0.1",
            },
        )
    )
    live = "/etc/letsencrypt/live/fleet.example"
    site = adapted(
        "nginx.conf",
        {"listen 443": f"listen 127.0.0.1:{https}", ":8000": f":{cloud.port}"}
        | {f"{live}/fullchain.pem": crt, f"{live}/privkey.pem": key},
    )
    scratch = "".join(
        f"{k}_temp_path {tmp_path};" for k in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    )
    (tmp_path / "nginx.conf").write_text(
        f"daemon off; master_process off; pid {tmp_path}/pid; events {{}}\n"
        f"http {{ access_log off; {scratch}\n{site} }}"
    )
    cloud.start(
        *("--mqtt", f"mqtt://fleet~server:pw@127.0.0.1:{inside}", "--broker-passwords", passwords),
        *("--url", f"https://127.0.0.1:{https}", "--broker-url", f"mqtts://127.0.0.1:{outside}"),
    )
    card, other = cloud.request("POST", "stations", json={"id": "s1"}).json(), cloud.add("s2")
    eventually(lambda: passwords.exists() and "s2:" in passwords.read_text())
    broker = subprocess.Popen([MOSQUITTO, "-c", tmp_path / "broker.conf"])
    nginx = subprocess.Popen(["/usr/sbin/nginx", "-e", "stderr", "-c", tmp_path / "nginx.conf"])
    try:
        trusting = card["toml"].replace("url =", f'ca_file = "{crt}"\nurl =')
        station.configure(trusting)
        station.sim(start=NOON, speed=1)
        assert cloud.command(action="capture")["state"] == "done"
        eventually(lambda: not station.status()["faults"] and "is connected" in cloud.log)

        heard, verdicts = [], []
        neighbour = Client(
            CallbackAPIVersion.VERSION2, "s1", protocol=MQTTv5, reconnect_on_failure=False
        )
        neighbour.username_pw_set("s2", other)
        neighbour.tls_set(str(crt))
        neighbour.on_message = lambda _, __, message: heard.append(message.topic)
        neighbour.on_publish = lambda _, __, ___, code, ____: verdicts.append(str(code))
        neighbour.connect("127.0.0.1", outside)
        neighbour.loop_start()
        neighbour.subscribe([("#", 1), ("$share/cloud/stations/+/captures", 1)])
        neighbour.publish("stations/s1/cmd", '{"action": "set_mode", "mode": "manual"}', 1)
        neighbour.publish("stations/s1/captures", json.dumps(capture(id="forged")), 1)
        neighbour.publish("stations/s1/ack", '{"enrolment": "x"}', 1)
        eventually(lambda: len(verdicts) == 3)
        assert set(verdicts) == {"Not authorized"}
        taken = cloud.command(action="capture")["capture"]
        eventually(lambda: cloud.request("GET", f"stations/s1/captures/{taken}/photo").ok)
        assert (heard, station.status()["mode"], len(cloud.captures())) == ([], "auto", 2)

        cloud.request("DELETE", "stations/s2/token")
        eventually(lambda: "s2:" not in passwords.read_text())
        broker.send_signal(signal.SIGHUP)
        eventually(lambda: not neighbour.is_connected())
        # Without the broker, HTTP takes over.
        broker.terminate()
        assert cloud.command(action="capture")["state"] == "done"
        station.stop()
    finally:
        for process in (broker, nginx):
            process.kill()
            process.wait()
