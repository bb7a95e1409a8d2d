"""Lets a courier sleep while nothing happens."""

import threading

from .line import LOOK_S

LONGEST_DOZE_S = 8


class Bell(threading.Event):
    """Some news rings no bell, such as the MCU's report that follows an order. It mostly comes
    soon after news that did, so each doze is twice as long as the one before.
    """

    _doze_s = LOOK_S

    def doze(self) -> None:
        rung = self.wait(self._doze_s)
        self.clear()
        self._doze_s = LOOK_S if rung else min(2 * self._doze_s, LONGEST_DOZE_S)
