"""Puts a signed system into the slot that is not running. `trial` takes it from there."""

import re
from pathlib import Path

from station.errors import StationError
from station.programs import Failed, run

from .places import HERE

LONGEST_INSTALL_S = 3600


def system_version() -> str | None:
    """Of the image, where the station runs one."""
    return HERE.version.read_text().strip() if HERE.version.exists() else None


def install_update(path: Path) -> None:
    """Needs no privilege, and takes minutes. The reboot follows within a minute or two."""
    if not HERE.certificate.exists():
        raise StationError("Only a station that runs the SD image takes a system update.")
    try:
        run("rauc", "install", path.absolute(), timeout_s=LONGEST_INSTALL_S)
    except Failed as failure:
        found = re.search("LastError: (.+)", failure.printed)
        reason = f"RAUC says: {found[1].rstrip('.')}." if found else str(failure)
        raise StationError(f"The update is not installed. {reason}") from None
    run("systemctl", "start", "--no-block", "station-try.service")
