"""The Pi's network interfaces: which of them are near, and their addresses."""

import socket
from pathlib import Path

import psutil

INTERFACES = Path("/sys/class/net")
LOOPBACK = "lo"
ETHERNET_TYPE = "1"


def _is_near(interface: Path) -> bool:
    """A modem may call itself wwan0, ppp0, usb0 or even eth1, so only the known kinds pass."""
    try:
        about = (interface / "uevent").read_text()
        ethernet = (interface / "type").read_text().strip() == ETHERNET_TYPE
    except OSError:  # It has just gone.
        return False
    device = interface / "device"
    built_in = device.exists() and "usb" not in str(device.resolve())
    return "DEVTYPE=wlan" in about or (ethernet and built_in and "DEVTYPE=wwan" not in about)


def near_interfaces() -> list[str]:
    """Loopback, Wi-Fi and built-in Ethernet."""
    return [LOOPBACK, *sorted(path.name for path in INTERFACES.glob("*") if _is_near(path))]


def addresses() -> dict[str, str]:
    """Each address of this machine, with its interface."""
    return {
        address.address: name
        for name, owned in psutil.net_if_addrs().items()
        for address in owned
        if address.family in (socket.AF_INET, socket.AF_INET6)
    }


def phone_address() -> str | None:
    """Where a phone would reach the station: on Wi-Fi, if it has that."""
    near = near_interfaces()[1:]
    reachable = [(name, ip) for ip, name in addresses().items() if name in near and ":" not in ip]
    return max(reachable)[1] if reachable else None
