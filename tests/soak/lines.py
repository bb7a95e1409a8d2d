"""The serial cable and the ways to the servers, each with what can go wrong with it."""

import os
import socket
import tty
from contextlib import suppress

from fleet import BadLink


class Cable:
    """Between a port for the Pi and the firmware's own."""

    def __init__(self, firmware, chance):
        self.pi_end, self._port = os.openpty()
        tty.setraw(self._port)
        os.set_blocking(self.pi_end, False)
        self.port = os.ttyname(self._port)
        self.mcu_end = os.open(firmware.port, os.O_RDWR | os.O_NOCTTY)
        self.is_in, self.damage, self._chance = True, 0, chance

    def carry(self, source):
        """Returns what was sent, whatever arrives of it."""
        sent = os.read(source, 4096)
        if self.is_in:
            with suppress(BlockingIOError):
                to = self.mcu_end if source == self.pi_end else self.pi_end
                os.write(to, b"".join(map(self._damaged, sent)) if self.damage else sent)
        return sent

    def _damaged(self, byte):
        if self._chance.random() >= self.damage:
            return bytes([byte])
        return self._chance.choice([b"", bytes([byte ^ self._chance.randrange(1, 256)])])

    def close(self):
        for end in (self.pi_end, self._port, self.mcu_end):
            os.close(end)


class Way(BadLink):
    def __init__(self, to_port):
        super().__init__(to_port)
        self.is_down, self._open = False, set()

    def go_down(self):
        self.is_down = True
        for near in list(self._open):
            with suppress(OSError):
                near.shutdown(socket.SHUT_RDWR)

    def _carry(self, near):
        self._open.add(near)
        with near:
            if not self.is_down:
                super()._carry(near)
        self._open.remove(near)
