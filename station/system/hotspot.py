"""Offers a Wi-Fi of the station's own while it is on no other, since 4G cannot carry the page."""

from dataclasses import dataclass
from pathlib import Path

from station.programs import run

from .profiles import HOTSPOT

LOGIN_FILE = "hotspot"
# For NetworkManager to find and join a network that it knows.
SEARCH_S = 45
UNUSED_S = 600


def hotspot_login(folder: Path) -> tuple[str, str] | None:
    """Its name and password, from the data folder. For logged-in users only."""
    try:
        name, password = (folder / LOGIN_FILE).read_text("utf-8").splitlines()
    except (OSError, ValueError):
        return None
    return name, password


def _radio() -> tuple[str, str, str] | None:
    """The first one's name, state and profile."""
    for line in run("nmcli", "--terse", "--fields=TYPE,DEVICE,STATE,CONNECTION", "device").split(
        "\n"
    ):
        if line.startswith("wifi:"):
            _, device, state, profile = line.split(":", 3)
            return device, state, profile
    return None


def _knows_another() -> bool:
    """Whoever has set it up: station.txt, or Imager on a Pi that `deploy/install` took over."""
    profiles = run("nmcli", "--terse", "--fields=TYPE,NAME", "connection").splitlines()
    return any(p.startswith("802-11-wireless:") and not p.endswith(f":{HOTSPOT}") for p in profiles)


@dataclass
class Hotspot:
    # When the radio was last of use to someone, or last changed its job.
    _useful_s: float | None = None

    def review(self, now_s: float) -> None:
        if not (radio := _radio()):
            return
        device, state, profile = radio
        offered = profile == HOTSPOT
        in_use = run("iw", "dev", device, "station", "dump") if offered else state == "connected"
        if in_use or self._useful_s is None:
            self._useful_s = now_s
        idle_s = now_s - self._useful_s
        if not offered and state == "disconnected" and idle_s >= SEARCH_S:
            self._useful_s = now_s
            run("nmcli", "--wait=50", "connection", "up", "id", HOTSPOT, "ifname", device)
        # One radio cannot both offer a network and look for another.
        elif offered and idle_s >= UNUSED_S and _knows_another():
            self._useful_s = now_s
            run("nmcli", "connection", "down", "id", HOTSPOT)
