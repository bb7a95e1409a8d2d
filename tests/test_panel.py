"""Touches into real LVGL, and their effect as the firmware core reports it."""

import os
import re
import subprocess
from pathlib import Path

import cv2
import lvgl as lv
import numpy as np
import pytest
from evdev import InputEvent, ecodes
from finger import Finger, corners
from PIL import Image, ImageFont
from running import NOON, STATION, cli, eventually, free_port

from station.core.machine import Actuator
from station.panel import dialogs
from station.panel.fonts import FONT_FILE, LATIN
from station.panel.framebuffer import Framebuffer
from station.panel.widgets import Button, Text
from station.web.wording import spoken
from station.words import catalogue

# Of Raspberry Pi's two 7-inch screens.
WIDTH_MM = 154
PICTURES = os.environ.get("SCREENS")


@pytest.fixture
def finger(station):
    station.sim("--port", free_port(), start=NOON, speed=1)
    with Finger(station.url, station.folder / "token").leaving() as finger:
        finger.choose_pin()
        yield finger


def test_taps_work_the_trap_and_a_refusal_says_why(station, finger):
    finger.tap("Manual")
    finger.tap("Lamp")
    finger.reads("Set the mode to manual first.")
    finger.tap("Manual mode")
    assert station.status()["mode"] == "manual"

    finger.tap("Kill heater")
    finger.type("1111")
    finger.reads("That is not the PIN.")
    finger.tap("Cancel")
    assert station.on() == {"rain_flap"}
    finger.tap("Trap")
    finger.type("2468")
    finger.until(lambda: station.status()["phase"] == "preheat" and finger.panel.view["trapping"])
    finger.tap("Trap")
    finger.until(lambda: station.on() == {"rain_flap"})

    for number, name in enumerate(Actuator):
        for expected in ({"rain_flap"} ^ {name}, {"rain_flap"}):
            finger.until(
                lambda n=number, name=name: (
                    finger.panel.view["outputs"][n]["on"] == (name in station.on())
                )
            )
            finger.tap(spoken(name))
            assert station.on() == expected
    finger.tap("Photo")
    finger.reads("The photo is counted.")
    assert len(station.captures()) == 1

    finger.tap("Trap")
    station.weather(rain=True)
    finger.until(lambda: finger.panel.view["held"])
    finger.tap("Trap")
    assert not station.status()["trapping"]
    finger.tap("Lamp")
    finger.reads("It is raining, so the lamp stays off.")
    finger.tap("Auto mode")
    assert (station.status()["mode"], station.on()) == ("auto", {"rain_flap"})


def test_a_pin_from_the_phone_ends_the_first_prompt_and_an_unlock_runs_out(station, monkeypatch):
    monkeypatch.setattr(dialogs, "UNLOCKED_S", 2)
    station.sim(start=NOON, speed=1)
    with Finger(None, station.folder / "token").leaving() as finger:
        finger.reads("Choose a PIN")
        station.request("PUT", "pin", json={"pin": "2468"})
        finger.until(lambda: not finger.find("5"))
        finger.tap("System")
        finger.tap("Phone page")
        finger.type("2468")
        finger.reads("scan this code")
        finger.until(lambda: "scan this code" not in finger.words())


def test_settings_are_behind_the_pin_and_are_saved_or_refused_whole(station, finger):
    finger.tap("Settings")
    assert not finger.find("Save")
    finger.type("2468")
    for _ in range(4):
        finger.tap("MINUS", 3)
    finger.tap("PLUS", 4)
    finger.tap("Save")
    finger.reads("must be at least 15")
    assert station.get("settings")["trap"]["temperature_c"] == 85

    finger.tap("PLUS", 3)
    finger.tap("MINUS", 1)
    finger.tap("PLUS", 8)
    finger.tap("Save")
    finger.reads("首页")
    saved = station.get("settings")["trap"]
    assert (saved["interval_minutes"], saved["temperature_c"], saved["start_time"]) == (
        15,
        86,
        "19:45",
    )


def test_the_code_logs_a_phone_in_and_the_station_shuts_down(station, finger):
    finger.tap("System")
    finger.tap("Phone page")
    finger.type("2468")
    link = cv2.QRCodeDetector().detectAndDecode(finger.surface.bgr)[0]
    assert re.fullmatch(rf"http://[\d.]+:\d+/#token={station.token}", link)
    finger.tap("Close")
    finger.tap("Shut down")
    finger.tap("Shut down")
    assert station.process.wait(30) == 0


def test_it_goes_dark_and_the_tap_that_wakes_it_presses_nothing(station, finger):
    station.request(
        "PATCH", "settings", json={"display": {"dim_minutes": 0.1, "upside_down": True}}
    )
    [(x, y)], upright = finger.find("Manual mode"), finger.surface.bgr.copy()
    finger.until(lambda: finger.surface.share == 0)
    assert (finger.surface.bgr[::-1, ::-1] == upright).mean() > 0.98
    for mode in ("auto", "manual"):
        finger.tap_at(799 - x, 479 - y)
        finger.settle()
        assert (station.status()["mode"], finger.surface.share) == (mode, 1)


def test_it_says_that_the_station_is_away_and_reconnects(station, finger):
    port = station.url.rsplit(":", 1)[1].strip("/")
    station.kill()
    finger.reads("The station does not answer.")
    station.sim("--port", port, start=NOON, speed=1)
    finger.until(lambda: finger.panel.connected)
    finger.tap("Manual mode")
    assert station.status()["mode"] == "manual"


def assert_fits(finger, name):
    """No text is cut off, except where it scrolls, and each target has 9 mm."""
    finger.settle()
    width = finger.surface.size[0]
    if PICTURES:
        language = finger.panel.kit.language
        Path(PICTURES, f"{width}-{language}-{name}.png").write_bytes(finger.surface.png())
    for button in finger.shown(Button):
        assert min(button.lv.get_width(), button.lv.get_height()) * WIDTH_MM / width >= 9
    for text in finger.shown(Text):
        said, (x1, y1, x2, y2), parent = text.lv.get_text(), corners(text.lv), text.lv.get_parent()
        assert not said.endswith("..."), (name, said)
        while said and parent and not parent.has_flag(lv.obj.FLAG.SCROLLABLE):
            left, top, right, bottom = corners(parent)
            assert left <= x1 <= x2 <= right, (name, said)
            assert top <= y1 <= y2 <= bottom or parent.get_parent().has_flag(lv.obj.FLAG.SCROLLABLE)
            parent = parent.get_parent()


def test_every_screen_fits_at_both_sizes_and_in_both_languages(station):
    station.sim("--id", "north-field", speed=1000)
    station.weather(lux=0)
    eventually(lambda: len(station.captures()) > 1)
    station.stop()
    station.sim("--id", "north-field", speed=1)
    station.weather(broken="lamp", rain=True, battery_v=11.9)
    station.configure("[mcu]\nwind_in_hundredths = true")
    for size, language in [
        (size, code) for size in ((800, 480), (1280, 720)) for code in ("en", "zh")
    ]:
        (station.folder / "pin").unlink(missing_ok=True)
        station.request("PATCH", "settings", json={"display": {"language": language}})
        with Finger(station.url, station.folder / "token", size).leaving() as finger:
            assert_fits(finger, "first")
            finger.choose_pin()
            for step in [
                *("Home", "Manual", "Lamp", "Status", "Photos", "Zoom", "Nights", "Settings"),
                *("System", "Phone page", "Model and terms", "Shut down", "Self-test"),
            ]:
                finger.tap(step)
                if step == "Settings":
                    finger.type("2468")
                assert_fits(finger, step)
                finger.panel._toast.hide()
                finger.panel._dialog.close()


def test_the_font_has_every_letter_of_the_catalogue():
    font = ImageFont.truetype(FONT_FILE, 20)
    lacking = bytes(font.getmask("\uffff"))
    letters = set(LATIN + "".join(catalogue("zh").values()))
    assert {
        c for c in letters if c.isprintable() and c != " " and bytes(font.getmask(c)) == lacking
    } == set()


@pytest.mark.parametrize(("width", "height", "bits"), [(800, 480, 16), (720, 1280, 32)])
def test_on_a_framebuffer_a_touch_lands_on_the_pixel_under_it(tmp_path, width, height, bits):
    stride, facts = width * bits // 8 + 64, tmp_path / "graphics" / "fb0"
    for folder in (facts, backlight := tmp_path / "backlight" / "panel"):
        folder.mkdir(parents=True)
    for name, text in {
        "virtual_size": f"{width},{height}",
        "bits_per_pixel": bits,
        "stride": stride,
    }.items():
        (facts / name).write_text(f"{text}\n")
    (backlight / "max_brightness").write_text("31\n")
    (tmp_path / "fb0").write_bytes(bytes(stride * height))
    screen, touches = Framebuffer(tmp_path / "fb0", tmp_path), []
    assert screen.size == (max(width, height), min(width, height))

    screen.show(600, 100, np.array([[[0, 0, 255, 0]]], np.uint8))
    memory = np.fromfile(tmp_path / "fb0", f"<u{bits // 8}").reshape(height, -1)
    [(row, column)] = np.argwhere(memory).tolist()
    assert memory[row, column] == {16: 0xF800, 32: 0xFF0000}[bits]
    events = [
        (ecodes.EV_ABS, ecodes.ABS_X, 4 * column + 2),
        (ecodes.EV_ABS, ecodes.ABS_Y, 4 * row + 2),
        (ecodes.EV_KEY, ecodes.BTN_TOUCH, 1),
        (ecodes.EV_SYN, ecodes.SYN_REPORT, 0),
    ]
    spans = {ecodes.ABS_X: range(4 * width), ecodes.ABS_Y: range(4 * height)}
    screen.follow((InputEvent(0, 0, *e) for e in events), spans, lambda *t: touches.append(t))
    assert touches == [(600, 100, True)]
    screen.light(0.25)
    assert (backlight / "brightness").read_text() == "8"


def test_a_window_takes_the_mouse_and_trapping_outlives_the_panel(station, tmp_path):
    station.sim()
    station.request("PUT", "pin", json={"pin": "2468"})
    options = ["panel", "--url", station.url, "--token-file", station.folder / "token"]
    assert cli(*options, "--screenshot", tmp_path / "home.png").returncode == 0
    assert Image.open(tmp_path / "home.png").size == (800, 480)

    xvfb = ["Xvfb", "-displayfd", "1", "-nolisten", "tcp", "-screen", "0", "800x480x24"]
    with subprocess.Popen(xvfb, stdout=subprocess.PIPE, text=True) as server:
        desktop = os.environ | {"DISPLAY": f":{server.stdout.readline().strip()}"}
        panel = subprocess.Popen([STATION, *options], env=desktop)
        try:
            click = ["xdotool", "mousemove", "340", "370", "click", "1", "sleep", "0.5"]
            eventually(
                lambda: subprocess.run(click, env=desktop) and station.status()["mode"] == "manual"
            )
        finally:
            panel.kill()
            server.terminate()
    station.command(action="set_mode", mode="auto")
    before = len(station.captures())
    eventually(lambda: len(station.captures()) > before)
    station.stop()
    result = cli(*options, "--screenshot", tmp_path / "none.png")
    assert (result.returncode, result.stderr) == (1, "The station does not answer.\n")
