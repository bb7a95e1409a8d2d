"""Looks after the hotspot and the modem, as root, apart from the station's own work."""

import logging
import time

from station.errors import StationError
from station.modem import modem, modem_on_usb

from .hotspot import Hotspot
from .modem_care import ModemCare
from .notices import post
from .places import Places

log = logging.getLogger("station")

ROUND_S = 30


def watch(places: Places) -> None:
    hotspot, care = Hotspot(), ModemCare()
    while True:
        try:
            hotspot.review(time.monotonic())
        except StationError as error:
            log.warning("%s", error)
        post("modem", care.review(modem() or modem_on_usb(), time.monotonic()), places)
        time.sleep(ROUND_S)
