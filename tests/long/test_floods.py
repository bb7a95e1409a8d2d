"""The limits that take thousands of requests to reach."""

import gzip
import json
import socket
import time
from contextlib import closing
from urllib.parse import urlsplit

from fleet import capture
from floods import DEEP, announced, flood, login, owner_gets_in
from floods import broker as broker
from floods import fleet as fleet
from floods import trap as trap
from running import NOON, eventually


def test_a_client_may_poll_fast_but_not_without_end_and_can_still_switch_off(trap):
    before, wait_s = flood(trap, "GET", "/api/status", headers=login(trap.token))
    assert (before[200] > 500, wait_s) == (True, 1)
    assert trap.request("POST", "commands", json={"action": "set_mode", "mode": "manual"}).ok
    time.sleep(wait_s)
    for _ in range(40):
        assert owner_gets_in(trap)


def test_what_is_written_to_the_card_has_a_lower_limit(trap):
    before, wait_s = flood(trap, "POST", "/api/visits", '{"what": "other"}', login(trap.token))
    assert (190 < before[204] <= 201, wait_s > 1) == (True, True)


def test_a_flood_by_mqtt_is_neither_kept_nor_answered_in_full(trap, broker):
    eventually(lambda: broker.heard("status"))
    trap.command(action="set_mode", mode="auto")
    for n in range(800):
        broker.send(
            {"id": f"flood{n}", "action": "send_photo", "capture": "none"} if n % 2 else DEEP
        )
    broker.send({"id": "safe", "action": "set_mode", "mode": "manual"})
    eventually(lambda: trap.status()["mode"] == "manual")
    assert trap.request("GET", "commands/flood1").ok
    assert trap.request("GET", "commands/flood799").status_code == 404
    eventually(lambda: any(answer["id"] == "safe" for answer in broker.heard("cmd/result")))
    reasons = [answer.get("reason", "") for answer in broker.heard("cmd/result")]
    refusals = [why for why in reasons if why.startswith(("Too many commands. Wait", "Invalid"))]
    assert 300 <= len(refusals) <= 305


def test_a_station_that_sends_too_much_by_http_waits_and_the_others_do_not(fleet):
    loud, quiet = fleet.add("loud"), fleet.add("quiet")
    message = {"number": 1, "topic": "nonsense", "payload": ""}
    body = gzip.compress(json.dumps({"messages": [message]}).encode().ljust(2_000_000))
    headers = login(loud) | {"Content-Encoding": "gzip"}
    before, wait_s = flood(fleet, "POST", "/uplink/messages", body, headers)
    assert before[200] > 450
    assert fleet.tell(quiet, ("captures", capture("quiet"))).json()["stored"] == [1]
    time.sleep(wait_s)
    assert fleet.tell(loud, ("captures", capture("loud"))).json()["stored"] == [1]


def test_a_station_that_is_told_to_wait_loses_nothing(fleet, station, belt_photo):
    token = fleet.add()
    station.configure(f'[cloud]\nurl = "{fleet.address(token)}"\nphotos = "full"')
    station.sim("--photos", belt_photo.parent, start=NOON, speed=1)
    fleet.tell(token, ("captures", capture(id="heavy")))
    # Each of these is half a minute's worth.
    heavy = "PUT", "/uplink/captures/heavy/full", bytes(30_000_000), login(token)
    while flood(fleet, *heavy)[1] < 20:
        time.sleep(0.5)
    taken = [station.command(action="capture")["capture"] for _ in range(3)]
    eventually(lambda: "429" in station.log)
    for capture_id in taken:
        path = f"stations/s1/captures/{capture_id}/photo"
        eventually(lambda path=path: fleet.request("GET", path).ok, 180)
        whole = station.request("GET", f"captures/{capture_id}/photo").content
        assert fleet.request("GET", path).content == whole


def test_a_request_that_stalls_is_ended_within_a_minute(trap):
    place = "127.0.0.1", urlsplit(trap.url).port
    with (
        socket.create_connection(place, 90) as silent,
        socket.create_connection(place, 90) as halfway,
        closing(announced(trap, "POST", "/api/commands", trap.token, 100)) as no_body,
    ):
        halfway.sendall(b"GET / HTTP/1.1\r\n")
        assert (silent.recv(1), halfway.recv(1)) == (b"", b"")
        assert no_body.getresponse().status == 408
