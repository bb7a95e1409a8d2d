"""Sends the MCU an order and reads its answer, opening the port and greeting it as needed."""

import errno
import os
import termios
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime

import serial

from station.core.machine import SAFE_STATE, Actuator, Readings
from station.errors import StationError

from . import framing, wire
from .answer import McuAnswer, mask

# Orders are absolute states, so asking again is harmless. A whole answer takes 17 ms on the wire.
ASK_EVERY_S = 0.04
GIVE_UP_ON_SILENCE_S = 0.9
GIVE_UP_ON_NOISE_S = 2.5
# In steps of wire.PATIENCE_STEP_MIN.
USUAL_PATIENCE = 1
# A boot may have to repair a large card.
BOOT_PATIENCE = 2


class ProtocolMismatch(StationError):
    pass


class Link:
    def __init__(self, port: str, *, wind_in_hundredths: bool = False) -> None:
        # A second reader would steal bytes. The lock keeps out only those that ask for it.
        self._serial = serial.Serial(
            baudrate=wire.BAUD, timeout=ASK_EVERY_S, write_timeout=0.15, exclusive=True
        )
        self._serial.port = self._port = port
        self._wind_in_hundredths = wind_in_hundredths
        self._sequence = 0
        self._greeted = False
        self._unfinished_frame = b""

    def exchange(
        self, outputs: frozenset[Actuator], set_point_c: int, patience: int = USUAL_PATIENCE
    ) -> Readings:
        order = wire.Order(mask(outputs, wire.OUTPUT_BITS), set_point_c, patience)
        answer, started_s = McuAnswer(self._wind_in_hundredths), time.monotonic()
        self._sequence, limit_s = (self._sequence + 1) % 256, GIVE_UP_ON_SILENCE_S
        with self._open_port():
            self._serial.reset_input_buffer()
            while time.monotonic() - started_s < limit_s:
                for message in self._ask(order):
                    limit_s = GIVE_UP_ON_NOISE_S
                    answer.add(message)
                    if readings := answer.readings(outputs):
                        return readings
        self._greeted = False
        raise StationError(f"The MCU on {self._port} does not answer. Check its power and cable.")

    def take_leave(self, *, returning: bool = False) -> Readings:
        """The safe state. The silence that follows ends in a power cycle only if `returning`."""
        return self.exchange(SAFE_STATE, 0, patience=BOOT_PATIENCE if returning else 0)

    def set_time(self, now: datetime) -> None:
        """The next readings show whether it has arrived."""
        with self._open_port():
            self._send(wire.Rtc(round(now.timestamp())))

    def close(self) -> None:
        self._serial.close()
        self._greeted = False

    @contextmanager
    def _open_port(self) -> Iterator[None]:
        try:
            if not self._serial.is_open:
                self._serial.open()
            yield
        except (OSError, termios.error) as error:
            self.close()
            code = getattr(error, "errno", None)
            reason = os.strerror(code) if code else "it does not work as a serial port"
            if code in (errno.EWOULDBLOCK, errno.EBUSY):
                reason = "another program is using it"
            raise StationError(
                f"Cannot use the serial port {self._port}: {reason}. "
                "Check the cable, and mcu.port in the settings."
            ) from None

    def _send(self, message: wire.Message) -> None:
        try:
            self._serial.write(framing.encode(self._sequence, message))
        except serial.SerialTimeoutException:
            # pyserial raises this after a good write too, if the thread was kept waiting. If the
            # line does stand still, old orders must not wait there to renew the lease later.
            self._serial.reset_output_buffer()

    def _ask(self, order: wire.Order) -> Iterator[wire.Message]:
        """What is heard until it is time to ask again. Nothing of another protocol gets through."""
        greeting = not self._greeted
        self._send(wire.Hello(wire.PROTOCOL_HASH) if greeting else order)
        for message in self._listen():
            if isinstance(message, wire.Identity):
                self._check(message)
                # An identity in answer to an order means that the MCU has been reset.
                self._greeted = greeting
                yield message
                return
            if self._greeted:
                yield message

    def _check(self, identity: wire.Identity) -> None:
        if identity.protocol_hash != wire.PROTOCOL_HASH:
            self._greeted = False
            raise ProtocolMismatch(
                f"The MCU speaks protocol {identity.protocol_hash:08x} and the station "
                f"{wire.PROTOCOL_HASH:08x}. Run `station flash`."
            )

    def _listen(self) -> Iterator[wire.Message]:
        deadline = time.monotonic() + ASK_EVERY_S
        while time.monotonic() < deadline:
            heard = self._unfinished_frame + self._serial.read(max(1, self._serial.in_waiting))
            *frames, rest = heard.split(framing.END)
            self._unfinished_frame = rest[-64:]
            for sequence, message in filter(None, map(framing.decode, frames)):
                if sequence == self._sequence:
                    yield message
