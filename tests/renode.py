"""The real ELF in Renode, with the circuits of docs/hardware.md around it."""

import math
import os
import re
import select
import struct
import subprocess
import threading
from pathlib import Path

from running import eventually

from station_firmware.generate import wiring

BUILD = Path(__file__).parents[1] / "build"
MODELS = Path(__file__).with_name("firmware")
PINS = {name: 16 * "AB".index(pin[1]) + int(pin[2:]) for name, (pin, _, _) in wiring().items()}
SHT3X, BH1750 = 0x44, 0x23
# Twelve holding registers from 500 on, of the slave 1.
MODBUS_QUESTION = bytes.fromhex("010301F4000C05C1")


def modbus_reply(registers):
    reply = struct.pack(">3B12h", 1, 3, 24, *(registers.get(n, 0) for n in range(500, 512)))
    crc = 0xFFFF
    for bit in (byte >> n & 1 for byte in reply for n in range(8)):
        crc = crc >> 1 ^ 0xA001 * ((crc ^ bit) & 1)
    return reply + crc.to_bytes(2, "little")


class Board:
    def __init__(self, folder):
        self.port, self.head_reply = folder / "pi", b""
        self._process = subprocess.Popen(
            [BUILD / "renode/bin/renode", "--console", "--disable-gui", "--plain"],
            env=os.environ
            | {
                "CONDA_PREFIX": str(BUILD / "renode"),
                "DOTNET_ROOT": str(BUILD / "renode/lib/dotnet"),
                "XDG_CONFIG_HOME": str(folder),
                "TMPDIR": str(folder),
            },
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            bufsize=1,
        )
        self.do(
            "logLevel 3",
            f"include @{MODELS / 'Board.cs'}",
            "mach create",
            f"machine LoadPlatformDescription @{MODELS / 'gd32f103.repl'}",
            *(f'emulation CreateUartPtyTerminal "{u}_end" "{folder / u}"' for u in ("pi", "rs485")),
            *(f"connector Connect sysbus.{uart} {uart}_end" for uart in ("pi", "rs485")),
            f"sysbus LoadELF @{BUILD / 'firmware.elf'}",
            'macro reset "cpu VectorTableOffset 0x08000000"',
            'emulation SetGlobalQuantum "0.001"',
        )
        self._head = threading.Thread(target=self._answer_as_head, args=[folder / "rs485"])
        self._head.start()

    def do(self, *commands):
        """The last one's result."""
        for command in commands:
            # Its prompt ends in no newline. Its complaint about a word that is no command does.
            print(command, "finished", sep="\n", file=self._process.stdin)
            lines = []
            while "device: finished" not in (line := self._process.stdout.readline()):
                assert line, "Renode has ended"
                lines += [line.strip()] if line.strip() and not line.startswith("(") else []
            assert not re.search("error|no such", str(lines), re.IGNORECASE), lines
        return lines[-1] if lines else ""

    def close(self):
        self._process.kill()
        self._process.communicate()
        self._head.join()

    def _answer_as_head(self, port):
        with port.open("r+b", buffering=0) as line:
            heard = b""
            while self._process.poll() is None:
                try:
                    heard += line.read(64) if select.select([line], [], [], 0.2)[0] else b""
                except OSError:
                    return
                if heard.endswith(MODBUS_QUESTION):
                    line.write(self.head_reply)
                    heard = b""

    def power_on(self):
        """Shut, dry and mild, with only the rain plate and the thermistors fitted."""
        self.head_reply = b""
        self.do("pause", "board Crystal true", "board ClockCrystal true", "board JamI2c 0")
        self.do(f"board Unplug {SHT3X}", f"board Unplug {BH1750}")
        self.ground(door=True, service=True, rain_plugged=True, rain_dry=False)
        self.ground(bucket=False, bucket_plugged=False, scl=False)
        self.volts(battery=0, lamp_current=3.3)
        self.chambers(20, 20)
        self.reset("PowerOn")

    def reset(self, how="PressReset"):
        self.do("pause", f"board {how}", "machine Reset", "start")
        self.wait(0.1)

    def ground(self, **pins):
        self.do(*(f"board Ground {PINS[n]} {str(low).lower()}" for n, low in pins.items()))

    def volts(self, **pins):
        self.do(*(f"board Analog {PINS[n]} {round(4095 * v / 3.3)}" for n, v in pins.items()))

    def chambers(self, *celsius):
        ohms = [10_000 * math.exp(3950 * (1 / (c + 273.15) - 1 / 298.15)) for c in celsius]
        kill, dry = (3.3 * r / (r + 2200) for r in ohms)
        self.volts(kill_ntc=kill, dry_ntc=dry)

    def now(self):
        return float(self.do("board Now"))

    def step(self, seconds):
        """Of the chip's own time, as fast as it can be emulated. Then it stands still."""
        self.do("pause", "emulation SetGlobalAdvanceImmediately true")
        self.do(f'emulation RunFor "{seconds}"', "emulation SetGlobalAdvanceImmediately false")

    def wait(self, seconds):
        self.step(seconds)
        self.do("start")

    def history(self, since=0):
        """When each set of pins began to be driven high."""
        changes = (change.split(":") for change in self.do("board History").split())
        return [
            (float(seconds), {name for name, pin in PINS.items() if int(mask) >> pin & 1})
            for seconds, mask in changes
            if float(seconds) >= since
        ]

    def high(self):
        return self.history()[-1][1] - {"rs485_drive"}

    def all_low_at(self, since):
        def moment():
            return [at for at, high in self.history(since) if high <= {"rs485_drive"}]

        return eventually(moment)[0]
