"""Keeps the MCU's lease alive, and the core fed with its readings."""

import threading
from contextlib import suppress

from station.core.machine import SAFE_STATE
from station.core.outputs import outputs
from station.core.state import Tick
from station.errors import StationError
from station.mcu.link import Link

from .controller import Controller
from .journal import Journal

POLL_S = 0.25
FASTEST_POLL_S = 0.02


def poll_mcu(
    link: Link,
    controller: Controller,
    journal: Journal,
    speed: float,
    polled: threading.Event,
    stopping: threading.Event,
) -> None:
    """Orders go out only from here, after a step: if the core hangs, the lease runs out."""
    try:
        while not stopping.is_set():
            controller.order_changed.clear()
            state, pause_s = controller.state, max(POLL_S / speed, FASTEST_POLL_S)
            try:
                readings = link.exchange(outputs(state), state.settings.temperature_c)
            except StationError as error:
                controller.handle(Tick())
                # One lost exchange is noise. It is a fault once the last reading is stale.
                if not controller.state.readings:
                    journal.fault("mcu", str(error))
                pause_s = POLL_S
            else:
                journal.fault("mcu", None)
                controller.handle(readings)
            polled.set()
            controller.order_changed.wait(pause_s)
    finally:
        with suppress(StationError):  # Then the lease ends in the same state.
            link.exchange(SAFE_STATE, 0)
        link.close()
