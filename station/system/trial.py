"""A new system is booted once. It stays only if all that worked before it still works.

Nothing here performs the rollback: until `judge` commits, any reset starts the old slot.
"""

import time
from contextlib import suppress
from pathlib import Path

from pydantic import BaseModel, ValidationError

from station.client import Client
from station.errors import StationError
from station.files import write_atomically
from station.insight.hours import HOUR_S
from station.programs import run

from .notices import post
from .places import Places
from .update import system_version

SLOTS = "/usr/lib/station/slots"
# A station that hangs soon after its start must have met its watchdog by then.
STEADY_S = 75
RETRY_S = 15
# For the answer to the update's command to get out.
LAST_WORDS_S = 15


class Trial(BaseModel):
    """The old system writes it and the new one reads it, so fields may only be added."""

    old_slot: str
    working: list[str]
    reason: str = "It did not start, or the power failed."


def _record(places: Places) -> Path:
    return places.state / "trial.json"


def _save(trial: Trial, places: Places) -> None:
    write_atomically(_record(places), trial.model_dump_json().encode())


def _load(places: Places) -> Trial | None:
    try:
        return Trial.model_validate_json(_record(places).read_bytes())
    except (FileNotFoundError, ValidationError):
        return None


def _self_test(places: Places) -> dict[str, dict[str, str]]:
    checks = Client(None, places.token).call("POST", "self-test")["items"]
    return {check["name"]: check for check in checks}


def _slot(which: str) -> str:
    return run(SLOTS, which).strip()


def _service_run() -> str:
    return run("systemctl", "show", "--value", "--property=InvocationID", "station.service")


def begin(places: Places) -> None:
    """In the old system, once the new one is written."""
    working = []
    with suppress(StationError):  # The update may be the cure for that.
        working = [name for name, check in _self_test(places).items() if check["result"] == "ok"]
    _save(Trial(old_slot=_slot("get-current"), working=working), places)
    time.sleep(LAST_WORDS_S)
    run("systemctl", "reboot", "--reboot-argument=0 tryboot")


def _examine(trial: Trial, places: Places) -> None:
    service_run, began_s = _service_run(), time.monotonic()
    for name, check in _self_test(places).items():
        if name in trial.working and check["result"] != "ok":
            raise StationError(f"{name}: {check['message']}")
    time.sleep(max(0, began_s + STEADY_S - time.monotonic()))
    Client(None, places.token).call("GET", "status")
    if _service_run() != service_run:
        raise StationError("The station keeps restarting.")


def judge(places: Places, allowed_s: float) -> None:
    """In the new system. Its unit reboots if this raises, or fails in any other way."""
    if places.in_memory.exists():
        raise StationError("This system cannot mount the data partition.")
    # With no record, the Pi's firmware has come here because it cannot start the other slot.
    trial = _load(places) or Trial(old_slot=_slot("get-primary"), working=[])
    deadline_s = time.monotonic() + allowed_s
    while True:
        try:
            _examine(trial, places)
            break
        except StationError as error:
            _save(trial.model_copy(update={"reason": str(error)}), places)
            if time.monotonic() > deadline_s:
                raise
            time.sleep(RETRY_S)
    run("rauc", "status", "mark-good")
    tell_outcome(places)


def tell_outcome(places: Places) -> None:
    """At each boot too, since only the old system can tell of a rollback."""
    trial = _load(places)
    if not trial or (slot := _slot("get-current")) != _slot("get-primary"):
        return
    if slot == trial.old_slot:
        post("update", f"The update was rolled back. {trial.reason}", places, 24 * HOUR_S)
    else:
        post("update", f"The update to {system_version()} was taken.", places, HOUR_S)
    _record(places).unlink()
