"""A stuck modem and the hotspot, against stand-ins for the system's tools."""

import json
import threading
import time
from dataclasses import replace

import pytest

from station import modem as modems
from station.modem import Modem, ModemReader, modem_on_usb
from station.system.hotspot import Hotspot
from station.system.modem_care import ModemCare

ONLINE = Modem(60, "Rural", "connected", "", sent_bytes=0, received_bytes=0)
STEPS = [
    ["mmcli --modem=any --disable", "nmcli --wait=0 connection up id station-4g"],
    ["mmcli --modem=any --reset"],
    ["usbreset 001/012", "systemctl restart ModemManager.service"],
]


class Tools:
    """Each prints what it is told to, and notes its arguments."""

    def __init__(self, folder):
        self.folder = folder
        for name in ("mmcli", "nmcli", "iw", "systemctl", "usbreset"):
            script = f'echo {name} "$@" >>{folder}/calls; exec /bin/cat {folder}/{name}.says'
            (folder / name).write_text(f"#!/bin/sh\n{script}\n")
            (folder / name).chmod(0o755)
            self.say(name, "")
        (folder / "calls").touch()

    def say(self, name, text):
        (self.folder / f"{name}.says").write_text(text)

    def called(self):
        calls = (self.folder / "calls").read_text()
        (self.folder / "calls").write_text("")
        return calls


@pytest.fixture
def tools(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    return Tools(tmp_path)


@pytest.fixture
def usb(tmp_path, monkeypatch):
    """A modem's folder in /sys, with the driver bound to one of its serial ports."""
    device, driver = tmp_path / "devices/1-1.2", tmp_path / "drivers/option"
    (device / "1-1.2:1.0").mkdir(parents=True)
    (device / "busnum").write_text("1\n")
    (device / "devnum").write_text("12\n")
    (driver / "module").mkdir(parents=True)
    (driver / "1-1.2:1.0").symlink_to(device / "1-1.2:1.0")
    monkeypatch.setattr(modems, "USB_DRIVERS", driver.parent)
    return device


def test_operator_and_trouble_are_what_modemmanager_says(tools):
    generic = {"ports": ["lo (net)"], "signal-quality": {"value": "67"}, "state": "connected"}
    generic |= {"state-failed-reason": "--", "device": "a-name", "physdev": "/sys/usb1/1-1"}
    tools.say(
        "mmcli", json.dumps({"modem": {"generic": generic, "3gpp": {"operator-name": "移动"}}})
    )
    modem = modems.modem()
    assert (modem.signal_pct, modem.operator, modem.state) == (67, "移动", "connected")
    assert modem.device == "/sys/usb1/1-1"
    generic |= {"state": "failed", "state-failed-reason": "sim-missing"}
    tools.say("mmcli", json.dumps({"modem": {"generic": generic, "3gpp": {"operator-name": "--"}}}))
    assert modems.modem().operator is None
    assert ModemCare().review(modems.modem(), 0) == "The modem has no SIM card."


def test_a_hung_mmcli_holds_nobody_up(tools, monkeypatch):
    (tools.folder / "mmcli").write_text("#!/bin/sh\nexec /bin/sleep 60\n")
    monkeypatch.setattr(modems, "MMCLI_S", 0.2)
    reader, stopping, began_s = ModemReader(), threading.Event(), time.monotonic()
    threading.Timer(0.1, stopping.set).start()
    reader.run(stopping)
    assert reader.latest is None
    assert time.monotonic() - began_s < 10


def minutes_of_resets(tools, modem_at, minutes):
    care, resets = ModemCare(), []
    for minute in range(minutes):
        notice = care.review(modem_at(minute), 60 * minute)
        if calls := tools.called().replace("mmcli --modem any --output-json\n", ""):
            resets.append((minute, calls.splitlines()))
    return resets, notice


def test_a_modem_that_stays_offline_is_reset_ever_harder_and_ever_more_seldom(tools, usb):
    stuck = replace(ONLINE, state="searching", device=str(usb))
    resets, notice = minutes_of_resets(tools, lambda _: stuck, 900)
    assert [how for _, how in resets[:4]] == [*STEPS, STEPS[0]]
    assert [minute for minute, _ in resets] == [10, 20, 30, 70, 110, 150, 310, 470, 630, 870]
    assert "4G is down" in notice


def test_a_modem_that_is_wedged_from_the_boot_on_gets_every_step(tools, usb):
    (tools.folder / "mmcli.says").unlink()  # As "couldn't find modem", it prints nothing and fails.
    resets, notice = minutes_of_resets(tools, lambda _: modems.modem() or modem_on_usb(), 31)
    assert [how for _, how in resets] == STEPS
    assert "4G is down" in notice


def test_a_modem_that_works_without_modemmanager_or_is_not_fitted_is_left_alone(tools, usb):
    (usb / "1-1.2:1.4/net/lo").mkdir(parents=True)
    assert minutes_of_resets(tools, lambda _: modem_on_usb(), 31) == ([], None)
    (modems.USB_DRIVERS / "option/1-1.2:1.0").unlink()
    assert modem_on_usb() is None


@pytest.mark.parametrize(
    ("modem_at", "resets"),
    [
        pytest.param(lambda _: None, 0, id="never fitted"),
        pytest.param(lambda _: ONLINE, 0, id="idle"),
        pytest.param(lambda m: replace(ONLINE, sent_bytes=m, received_bytes=m // 5), 0, id="busy"),
        pytest.param(lambda m: replace(ONLINE, sent_bytes=m), 2, id="sends, and hears nothing"),
        pytest.param(lambda m: None if m else ONLINE, 2, id="gone"),
    ],
)
def test_only_a_stuck_modem_is_reset(tools, modem_at, resets):
    assert len(minutes_of_resets(tools, modem_at, 25)[0]) == resets


def test_the_notice_clears_when_data_flows_again(tools):
    def modem_at(minute):
        return replace(ONLINE, received_bytes=minute) if minute > 12 else replace(ONLINE, state="x")

    assert minutes_of_resets(tools, modem_at, 40) == ([(10, STEPS[0])], None)


def test_the_hotspot_comes_without_a_wifi_and_gives_way_only_while_no_phone_is_on_it(tools):
    hotspot = Hotspot()
    profiles = ["802-11-wireless:station-hotspot"]

    def step(now_s, radio):
        tools.say(
            "nmcli", f"ethernet:eth0:unavailable:\nwifi:wlan0:{radio}\n" + "\n".join(profiles)
        )
        hotspot.review(now_s)
        return {"up", "down"} & set(tools.called().split())

    assert not step(0, "connected:station-wifi") | step(900, "connected:station-wifi")
    assert not step(930, "disconnected:")
    assert step(960, "disconnected:") == {"up"}
    assert not step(2000, "connected:station-hotspot")
    profiles.append("802-11-wireless:preconfigured")
    tools.say("iw", "Station 02:00:00:00:01:00 (on wlan0)")
    assert not step(3000, "connected:station-hotspot")
    tools.say("iw", "")
    assert not step(3500, "connected:station-hotspot")
    assert step(3600, "connected:station-hotspot") == {"down"}
