"""What root's programs have to tell the operator. The service shows them as faults."""

import json
import logging
import math
import time
from typing import Literal, get_args

from station.files import write_atomically

from .places import HERE, Places

log = logging.getLogger("station")

Name = Literal["boot_file", "card", "modem", "stick", "update"]


def _read(name: Name, places: Places) -> str | None:
    try:
        sentence, until_s = json.loads((places.notices / name).read_bytes())
        return str(sentence) if time.monotonic() < until_s else None
    except (OSError, ValueError, TypeError):
        return None


def notices(places: Places = HERE) -> dict[str, str | None]:
    """Every name, with None where there is nothing to tell. A reboot clears them all."""
    return {name: _read(name, places) for name in get_args(Name)}


def post(name: Name, sentence: str | None, places: Places, lasting_s: float = math.inf) -> None:
    if sentence and sentence != _read(name, places):
        log.warning("%s", sentence)
    places.notices.mkdir(exist_ok=True)
    if sentence:
        content = json.dumps([sentence, time.monotonic() + lasting_s])
        write_atomically(places.notices / name, content.encode())
    else:
        (places.notices / name).unlink(missing_ok=True)
