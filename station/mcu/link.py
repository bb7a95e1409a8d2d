"""Sends the MCU an order and reads its report, opening the port and greeting it as needed."""

import errno
import os
import termios
import time
from collections.abc import Collection, Sequence

import serial

from station.core.machine import Actuator, Readings, Sensors
from station.errors import StationError

from . import framing, wire

ANSWER_S = 0.15
# Orders are absolute states, so asking again is harmless.
TRIES = 6


def mask(names: Collection[str], bits: Sequence[str]) -> int:
    return sum(1 << bits.index(name) for name in names)


def names_in(value: int, bits: Sequence[str]) -> frozenset[str]:
    return frozenset(name for n, name in enumerate(bits) if value >> n & 1)


def readings_in(report: wire.Report, ordered: frozenset[Actuator]) -> Readings:
    good = wire.QUALITY_NAMES.index("good")
    scaled = zip(wire.COUNTS_PER_UNIT.items(), report.values, report.qualities, strict=True)
    values = {name: value / counts for (name, counts), value, quality in scaled if quality == good}
    plate = values.pop("rain", None)
    return Readings(
        ordered=ordered,
        outputs=frozenset(map(Actuator, names_in(report.outputs, wire.OUTPUT_BITS))),
        faults=names_in(report.faults, wire.FAULT_BITS),
        service_switch=bool(report.service_switch),
        sensors=Sensors(rain=None if plate is None else bool(plate), **values),
    )


class Link:
    def __init__(self, port: str) -> None:
        # Exclusive, because a second reader would steal bytes.
        self._serial = serial.Serial(
            baudrate=wire.BAUD, timeout=ANSWER_S, write_timeout=ANSWER_S, exclusive=True
        )
        self._serial.port = self._port = port
        self._sequence = 0
        self._greeted = False

    def exchange(self, outputs: frozenset[Actuator], set_point_c: int) -> Readings:
        order = wire.Order(mask(outputs, wire.OUTPUT_BITS), set_point_c)
        try:
            if not self._serial.is_open:
                self._serial.open()
            return readings_in(self._report(order), outputs)
        except (OSError, termios.error) as error:
            self.close()
            code = getattr(error, "errno", None)
            reason = os.strerror(code) if code else "it does not work as a serial port"
            if code == errno.EWOULDBLOCK:
                reason = "another program is using it"
            raise StationError(
                f"Cannot use the serial port {self._port}: {reason}. "
                "Check the cable, and mcu.port in the settings."
            ) from None

    def close(self) -> None:
        self._serial.close()
        self._greeted = False

    def _report(self, order: wire.Order) -> wire.Report:
        for _ in range(TRIES):
            if not self._greeted:
                self._greet()
            if self._greeted:
                answer = self._ask(order)
                if isinstance(answer, wire.Report):
                    return answer
                # An identity in place of a report means that the MCU has been reset.
                self._greeted = answer is None
        self._greeted = False
        raise StationError(f"The MCU on {self._port} does not answer. Check its power and cable.")

    def _greet(self) -> None:
        answer = self._ask(wire.Hello(wire.PROTOCOL_HASH))
        if isinstance(answer, wire.Identity):
            if answer.protocol_hash != wire.PROTOCOL_HASH:
                raise StationError(
                    f"The MCU speaks protocol {answer.protocol_hash:08x} and the station "
                    f"{wire.PROTOCOL_HASH:08x}. Flash the firmware of this version."
                )
            self._greeted = True

    def _ask(self, question: wire.Message) -> wire.Message | None:
        self._sequence = (self._sequence + 1) % 256
        self._serial.reset_input_buffer()
        self._serial.write(framing.encode(self._sequence, question))
        deadline, heard = time.monotonic() + ANSWER_S, b""
        while time.monotonic() < deadline:
            heard += self._serial.read(max(1, self._serial.in_waiting))
            *frames, heard = heard.split(framing.END)
            for answer in filter(None, map(framing.decode, frames)):
                if answer[0] == self._sequence:
                    return answer[1]
        return None
