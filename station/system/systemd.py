"""What the service tells systemd, and asks of it."""

import os
import socket
import threading
from contextlib import suppress

from station.errors import StationError
from station.programs import run


def feed_watchdog(polled: threading.Event) -> None:
    """Call it after each round of housekeeping. It counts only if the poller has moved too."""
    address = os.environ.get("NOTIFY_SOCKET")
    if not address or not polled.is_set():
        return
    polled.clear()
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as line, suppress(OSError):
        line.setblocking(False)
        line.sendto(b"READY=1\nWATCHDOG=1", address.replace("@", "\0", address.startswith("@")))


def may_be_rebooting() -> bool:
    """Of a service that is stopping. A systemd that does not answer may well be."""
    if "NOTIFY_SOCKET" not in os.environ:
        return False
    try:
        return "reboot.target" in run("systemctl", "list-jobs", "--no-legend", timeout_s=3)
    except StationError:
        return True
