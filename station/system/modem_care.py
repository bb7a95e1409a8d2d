"""Gets a stuck modem going again, in steps from the gentlest, without spending data."""

import logging
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from station.errors import StationError
from station.modem import Modem
from station.programs import run

from .profiles import MOBILE

log = logging.getLogger("station")

STEP_S = 600
# Where there is no coverage, no reset helps. Operators bar a SIM that attaches too often.
LONGEST_STEP_S = 4 * 3600
NEEDS_A_PERSON = {
    "sim-missing": "The modem has no SIM card.",
    "locked": "The SIM card asks for a PIN. Turn that off in a phone.",
}


def _reconnect(modem: Modem) -> None:
    try:
        run("mmcli", "--modem=any", "--disable")
    finally:
        # This enables it too. After a refused APN, NetworkManager does not dial again by itself.
        run("nmcli", "--wait=0", "connection", "up", "id", MOBILE)


def _reset(modem: Modem) -> None:
    run("mmcli", "--modem=any", "--reset")


def _reset_usb(modem: Modem) -> None:
    """A reset of its port needs no answer from its firmware."""
    with suppress(OSError, StationError):  # It has left the bus.
        bus, number = (int(Path(modem.device, name).read_text()) for name in ("busnum", "devnum"))
        run("usbreset", f"{bus:03}/{number:03}")
    run("systemctl", "restart", "ModemManager.service", timeout_s=120)


STEPS: list[Callable[[Modem], None]] = [_reconnect, _reset, _reset_usb]


@dataclass
class ModemCare:
    _last_seen: Modem | None = None
    _stuck_since_s: float | None = None
    _steps_taken: int = 0

    def review(self, modem: Modem | None, now_s: float) -> str | None:
        """What there is to tell. A station that has had no modem since its boot needs none."""
        before, self._last_seen = self._last_seen, modem or self._last_seen
        if not self._last_seen:
            return None
        # A SIM that has lost contact for a moment stays missing until a reset, so that gets them.
        if modem and modem.state == "locked":
            return NEEDS_A_PERSON[modem.state]
        online = modem if modem and modem.state == "connected" else None
        if online and before and online.received_bytes > before.received_bytes:
            self._stuck_since_s, self._steps_taken = None, 0
        elif online and (not before or online.sent_bytes == before.sent_bytes):
            pass  # A link that is up and idle proves nothing. One that sends unanswered is dead.
        elif self._stuck_since_s is None:
            self._stuck_since_s = now_s
        elif now_s - self._stuck_since_s >= self._wait_s():
            self._take_step(self._last_seen)
            self._stuck_since_s = now_s
        if modem and modem.state in NEEDS_A_PERSON:
            return NEEDS_A_PERSON[modem.state]
        if self._steps_taken:
            return "4G is down, and the modem is being reset. Check its antenna, credit and APN."
        return None

    def _wait_s(self) -> float:
        rounds = self._steps_taken // len(STEPS)
        return min(STEP_S << 2 * rounds, LONGEST_STEP_S)

    def _take_step(self, modem: Modem) -> None:
        step = STEPS[self._steps_taken % len(STEPS)]
        self._steps_taken += 1
        log.warning("The modem is stuck: %s.", step.__name__.strip("_"))
        try:
            step(modem)
        except StationError as error:
            log.warning("%s", error)
