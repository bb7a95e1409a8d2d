"""`station flash` with the real stm32flash, against a ROM bootloader written from ST's AN3155."""

import os
import select
import shutil
import threading
from contextlib import nullcontext
from functools import reduce
from operator import xor

import gpiod
import pytest
from bench import MILD
from gpiod.line import Value
from renode import BUILD
from running import NOON, cli

from station.errors import StationError
from station.mcu import wire
from station.mcu.flash import BOOT0_GPIO, RESET_GPIO, flash

BINARY = BUILD / "firmware.bin"
IMAGE, ERASED = BINARY.read_bytes(), b"\xff"
ACK, NACK, FLASH_START = b"\x79", b"\x1f", 0x0800_0000


class Restarted(Exception):
    pass


class Chip(nullcontext):
    """Also stands for the Pi's two GPIO lines. It runs the C core if its flash holds the image."""

    def __init__(self, firmware):
        super().__init__()
        self.firmware, self.flash = firmware, bytearray(b"old!" * 32768)
        self.boot0, self.running, self.resets = False, "flash", 0
        self.writes_until_cut, self.worn_byte = -1, None
        self._thread = threading.Thread(target=self._run)
        self._thread.start()

    def set_value(self, line, value):
        if line == BOOT0_GPIO:
            self.boot0 = value is Value.ACTIVE
        elif line == RESET_GPIO:
            self._become("nothing" if value is Value.ACTIVE else "rom" if self.boot0 else "flash")

    def close(self):
        self._become(None)
        self._thread.join()

    def _become(self, running):
        self.running, self.resets = running, self.resets + 1

    def _run(self):
        while self.running:
            self._life = self.resets
            try:
                if self.running == "rom":
                    self._bootloader()
                while self.running == "flash" and self.flash.startswith(IMAGE):
                    self._await_byte()
                    self.firmware.step(0, 0, MILD)
                while True:
                    self._read(1)
            except Restarted:
                pass

    def _await_byte(self):
        while self._life == self.resets and self.running:
            if select.select([self.firmware.uart], [], [], 0.01)[0]:
                return
        raise Restarted

    def _read(self, count):
        return b"".join(self._await_byte() or os.read(self.firmware.uart, 1) for _ in range(count))

    def _say(self, reply):
        os.write(self.firmware.uart, reply)

    def _checked(self, count, first=b""):
        content = first + self._read(count + 1)
        assert reduce(xor, content) == 0
        return content[len(first) : -1]

    def _block(self, erasing=False):
        count = self._read(1)
        if count == b"\xff" and erasing:
            return self._read(1) and bytes(range(128))
        return self._checked(count[0] + 1, count)

    def _address(self):
        address = int.from_bytes(self._checked(4)) - FLASH_START
        self._say(ACK)
        return address

    def _bootloader(self):
        while self._read(1) != b"\x7f":
            pass
        self._say(ACK)
        while self.writes_until_cut:
            command, complement = self._read(2)
            self._say(ACK if command ^ complement == 0xFF else NACK)
            if command == 0x00:
                self._say(bytes.fromhex("0B 22 00 01 02 11 21 31 43 63 73 82 92") + ACK)
            elif command == 0x01:
                self._say(bytes.fromhex("22 00 00") + ACK)
            elif command == 0x02:
                self._say(bytes.fromhex("01 04 10") + ACK)
            elif command == 0x11:
                at, count = self._address(), self._read(2)[0] + 1
                self._say(ACK + self.flash[at : at + count])
            elif command == 0x31:
                start = self._address()
                for at, byte in enumerate(self._block(), start):
                    self.flash[at] &= byte if at != self.worn_byte else 0xFF
                self.writes_until_cut -= 1
                self._say(ACK)
            elif command == 0x43:
                for page in self._block(erasing=True):
                    self.flash[page * 1024 : (page + 1) * 1024] = ERASED * 1024
                self._say(ACK)


@pytest.fixture
def chip(firmware, tmp_path, monkeypatch):
    # A pty has no parity bit, and stm32flash insists on the one that it has asked for.
    wrapper = tmp_path / "stm32flash"
    wrapper.write_text(f'#!/bin/sh\nexec {shutil.which("stm32flash")} -m 8n1 "$@"\n')
    wrapper.chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    chip = Chip(firmware)
    monkeypatch.setattr(gpiod, "request_lines", lambda *_: chip)
    yield chip
    chip.close()


def test_an_interrupted_update_leaves_nothing_that_could_start_and_can_be_repeated(chip):
    chip.writes_until_cut = 9
    with pytest.raises(StationError, match="run it again"):
        flash(BINARY, chip.firmware.port)
    assert chip.flash[:2048] == ERASED * 256 + IMAGE[256:2048]
    assert not chip.boot0

    chip.writes_until_cut = -1
    flash(BINARY, chip.firmware.port)
    assert chip.flash.startswith(IMAGE)
    assert chip.running == "flash"


def test_a_byte_that_does_not_hold_is_noticed(chip):
    chip.worn_byte = IMAGE.index(0, 1000)
    with pytest.raises(StationError, match="verify"):
        flash(BINARY, chip.firmware.port)
    assert chip.flash.startswith(ERASED * 256)


def test_a_wrong_file_or_a_running_station_is_refused_before_anything_is_erased(station, tmp_path):
    other_version = IMAGE.replace(wire.PROTOCOL_HASH.to_bytes(4, "little"), b"1234")
    for content, words in [
        (b"", "not this trap's firmware"),
        (IMAGE[:236], "not this trap's firmware"),
        ((BUILD / "firmware.elf").read_bytes(), "not this trap's firmware"),
        (IMAGE[:-100], "Copy it again"),
        (other_version, "another version"),
    ]:
        (tmp_path / "firmware.bin").write_bytes(content)
        result = cli("flash", tmp_path / "firmware.bin", "--data-dir", station.folder)
        assert (result.returncode, len(result.stderr.splitlines())) == (1, 1)
        assert words in result.stderr
    station.sim(start=NOON, speed=1)
    assert "Stop it first" in cli("flash", BINARY, "--data-dir", station.folder).stderr
