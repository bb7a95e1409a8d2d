"""Ways in which other field stations have failed, where no test of a part covers them."""

import subprocess
import threading
from contextlib import closing

import pytest
from background import in_background
from bench import EVENING
from fleet import certificate
from running import NOON, eventually

from station.config.sections import MqttSettings
from station.core.machine import Actuator
from station.mcu.link import Link
from station.sim.clock import SimClock
from station.sim.rig import Rig
from station.sim.world import World
from station.uplink.broker import Broker


@pytest.mark.filterwarnings("ignore:Unverified HTTPS")
def test_tls_that_fails_on_the_date_works_by_itself_once_the_date_fits(station, cloud, tmp_path):
    valid, key = certificate(tmp_path)
    command = ["openssl", "x509", "-in", valid, "-key", key, "-days", "-1"]
    (expired := tmp_path / "expired.crt").write_bytes(subprocess.check_output(command))
    (trusted := tmp_path / "trusted.crt").write_bytes(expired.read_bytes())
    cloud.ca = False
    cloud.start("--certificate", expired, "--key", key)
    station.configure(f'cloud.url = "{cloud.address(cloud.add())}"\ncloud.ca_file = "{trusted}"')
    station.sim(start=NOON, speed=1)
    assert "expired" in eventually(lambda: station.status()["faults"].get("cloud"))
    cloud.stop()
    trusted.write_bytes(valid.read_bytes())
    cloud.start("--certificate", valid, "--key", key)
    assert eventually(lambda: cloud.get("stations/s1")["online"], 120)


def test_an_exception_in_a_callback_does_not_end_the_listening(broker):
    heard = []

    def hear(message):
        heard.append(message.payload)
        raise ValueError(message.payload)

    with closing(Broker(MqttSettings(url=broker.url), "test", hear, threading.Event())) as client:
        client.open(None, 1000)
        client.subscribe("stations/s1/cmd")
        broker.send(b"first")
        eventually(lambda: heard)
        broker.send(b"second")
        eventually(lambda: heard == [b"first", b"second"])
        client.check()


def test_opening_the_port_again_leaves_the_mcu_as_it_was(firmware, tmp_path):
    """A pty has no DTR. That the board has none either is a matter of its wiring."""
    world, lamp = World(), frozenset({Actuator.LAMP})
    with in_background(Rig(world, firmware, SimClock(tmp_path, EVENING, 1)).run):
        with closing(Link(firmware.port)) as link:
            before_s = eventually(lambda: link.exchange(lamp, 85).vitals.uptime_s)
        with closing(Link(firmware.port)) as link:
            assert link.exchange(lamp, 85).vitals.uptime_s >= before_s
