"""Too large, too deep and too often."""

import json
import socket
import time
from contextlib import ExitStack, closing
from urllib.parse import urlsplit

import psutil
import pytest
import requests
from fleet import telemetry
from floods import DEEP, announced, flood, login, owner_gets_in
from floods import broker as broker
from floods import fleet as fleet
from floods import server as server
from floods import trap as trap
from paho.mqtt.client import Client, MQTTv5
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties
from running import eventually

from station.limits import MOST_SENDERS, Limiter, TooMany


def test_a_limiter_lets_a_burst_pass_and_forgets_the_sender_that_is_longest_quiet():
    limiter = Limiter(3, 60)
    for _ in range(3):
        limiter.admit("loud")
    with pytest.raises(TooMany, match=r"Wait (5\d|60) s"):
        limiter.admit("loud")
    for n in range(MOST_SENDERS - 1):
        limiter.admit(n)
    assert limiter.wait_s("loud")
    limiter.admit("one more")
    assert not limiter.wait_s("loud")


def test_a_stations_large_and_deep_bodies_are_refused(trap):
    for method, path, most_bytes in [
        ("POST", "scouting?subject=leaves", 30 * 10**6),
        ("PUT", "model", 100 * 10**6),
        ("POST", "captures/c1/review", 500_000),
    ]:
        with closing(announced(trap, method, f"/api/{path}", trap.token, most_bytes + 1)) as line:
            assert line.getresponse().status == 413
    for path in ("scouting?subject=leaves", "commands", "visits", "captures/c1/review"):
        unannounced = (bytes(10**6) for _ in range(31))
        assert trap.request("POST", path, data=unannounced).status_code == 413
    for path in ("commands", "visits", "sim", "captures/c1/review"):
        reply = trap.request("POST", path, data=DEEP)
        assert (reply.status_code, "recursion limit" in reply.text) == (422, True)


def test_uploads_at_one_time_share_a_limit(trap):
    with closing(announced(trap, "PUT", "/api/model", trap.token, 10**8)):
        owner_gets_in(trap)
        with closing(announced(trap, "PUT", "/api/model", trap.token, 10**8)) as second:
            assert second.getresponse().status == 429


def test_the_fleets_large_and_deep_bodies_are_refused(fleet):
    token = fleet.add("large")
    for method, path, whose, most_bytes in [
        ("POST", "/uplink/messages", token, 2 * 10**6),
        ("PUT", "/uplink/captures/c1/full", token, 30 * 10**6),
        ("POST", "/api/files?name=update", fleet.token, 4 * 10**9),
    ]:
        with closing(announced(fleet, method, path, whose, most_bytes + 1)) as line:
            assert line.getresponse().status == 413
    assert fleet.request("POST", "login", data=bytes(10**7)).status_code == 413
    assert fleet.request("POST", "/uplink/messages", token, data=DEEP).status_code == 422

    order = fleet.request("POST", "stations/large/commands", json={"action": "diagnostics"}).json()
    for levels, is_stored in [(201, False), (199, True)]:
        result = json.loads("[" * levels + "]" * levels)
        answer = {"id": order["id"], "status": "done", "result": result}
        assert bool(fleet.tell(token, ("cmd/result", answer)).json()["stored"]) == is_stored
    assert fleet.get("stations/large/commands")["items"][0]["result"] == result
    assert fleet.request("GET", "/stations/large/control").ok


def test_a_head_that_is_too_long_or_never_ends_is_refused(server):
    reply = requests.get(server.url, headers={"Padding": "x" * 17_000}, timeout=30)
    assert reply.status_code in (400, 431)
    place = urlsplit(server.url)
    with socket.create_connection((place.hostname, place.port), 30) as line:
        line.sendall(b"GET / HTTP/1.1\r\nPadding: ")
        with pytest.raises(ConnectionError):
            line.sendall(b"x" * 50_000_000)


def test_silent_connections_neither_use_up_the_files_nor_keep_the_owner_out(trap):
    place = urlsplit(trap.url)
    with ExitStack() as stack:
        for n in range(600):
            stack.enter_context(socket.create_connection((place.hostname, place.port), 30))
            assert n % 50 or owner_gets_in(trap)
        assert psutil.Process(trap.process.pid).num_fds() < 250


def test_a_strangers_flood_is_refused_and_shuts_out_nobody_who_is_logged_in(server):
    assert owner_gets_in(server)
    before, wait_s = flood(server, "GET", "/nowhere")
    assert (before[404] > 250, wait_s) == (True, 1)
    for _ in range(30):
        requests.get(f"{server.url.rstrip('/')}/api/stations", headers=login("guess"), timeout=30)
        assert owner_gets_in(server)


def test_no_flood_of_commands_keeps_a_heater_on(trap):
    heater = {"action": "actuator", "name": "kill_heater"}
    trap.command(action="set_mode", mode="manual")
    assert trap.command(**heater, on=True)["status"] == "done"
    # The second counts as one that switches off, though the lamp is off already.
    for command, at_once in [
        ({"action": "send_photo", "capture": "none"}, 30),
        ({"action": "actuator", "name": "lamp", "on": False}, 290),
    ]:
        before, _ = flood(trap, "POST", "/api/commands", json.dumps(command), login(trap.token))
        assert before[200] > at_once
    assert trap.command(**heater, on=False)["status"] == "done"
    assert "kill_heater" not in trap.on()


def test_the_fleet_queues_only_so_much_but_always_what_switches_off(fleet):
    fleet.add("busy")
    path = "/api/stations/busy/commands"
    before, _ = flood(fleet, "POST", path, '{"action": "capture"}', login(fleet.token))
    assert before == {202: 50}
    assert fleet.request("POST", path, json={"action": "trap", "on": False}).status_code == 202


def test_what_is_past_the_limit_by_mqtt_is_not_acknowledged_and_can_come_again(fleet, broker):
    fleet.add("chatty")
    client = Client(CallbackAPIVersion.VERSION2, protocol=MQTTv5)
    client.connect("127.0.0.1", broker.port)
    client.loop_start()

    def unacknowledged():
        acks = [m.payload for m in list(broker.messages) if m.topic == "stations/chatty/ack"]
        return set(range(40)).difference(*(json.loads(ack)["stored"] for ack in acks))

    def send(number):
        asking = Properties(PacketTypes.PUBLISH)
        asking.CorrelationData = b"%d" % number
        payload = json.dumps(telemetry("chatty", uptime_s=number)).ljust(900_000)
        client.publish("stations/chatty/telemetry", payload, 1, False, asking).wait_for_publish(30)

    for number in range(40):
        send(number)
    eventually(lambda: "Too many messages" in fleet.log)
    stored = {row["uptime_s"] for row in fleet.get("stations/chatty/telemetry")["items"]}
    late = max(set(range(40)) - stored)
    assert late in unacknowledged()
    eventually(lambda: send(late) or time.sleep(0.3) or late not in unacknowledged())
    client.disconnect()
    client.loop_stop()


def test_only_a_stations_latest_connections_for_commands_stay_open(fleet):
    token = fleet.add("redial")
    with ExitStack() as stack:
        oldest, *_ = [
            stack.enter_context(fleet.request("GET", "/uplink/commands", token, stream=True))
            for _ in range(5)
        ]
        assert oldest.content == b""
