"""What the modem has to say, through ModemManager or the kernel."""

import json
import threading
from dataclasses import dataclass
from pathlib import Path

import psutil

from station.errors import StationError
from station.network import addresses
from station.programs import run

USB_DRIVERS = Path("/sys/bus/usb/drivers")
# The kernel binds these to modems alone.
MODEM_DRIVERS = ("option", "qcserial", "sierra", "qmi_wwan", "cdc_mbim", "huawei_cdc_ncm")
MMCLI_S = 20
MODEM_EVERY_S = 60
# How mmcli prints a value that it does not have.
UNKNOWN = "--"


@dataclass(frozen=True)
class Modem:
    signal_pct: int
    operator: str | None
    # ModemManager's word for it, or for the reason of a failure: connected, searching, sim-missing…
    state: str
    # Its folder in /sys.
    device: str
    # Since its interface appeared.
    sent_bytes: int
    received_bytes: int

    @property
    def used_bytes(self) -> int:
        return self.sent_bytes + self.received_bytes


def _traffic(interfaces: list[str]) -> tuple[int, int]:
    counters = [c for name, c in psutil.net_io_counters(pernic=True).items() if name in interfaces]
    return sum(c.bytes_sent for c in counters), sum(c.bytes_recv for c in counters)


def modem() -> Modem | None:
    """As ModemManager sees it, which may take MMCLI_S."""
    try:
        printed = run("mmcli", "--modem", "any", "--output-json", timeout_s=MMCLI_S)
        whole = json.loads(printed)["modem"]
        about = {key: value for key, value in whole["generic"].items() if value != UNKNOWN}
        operator = whole.get("3gpp", {}).get("operator-name", UNKNOWN)
        signal = about["signal-quality"]["value"]
        # A modem that is dialled through a serial port has no interface among its ports.
        ports = [*(port.split()[0] for port in about["ports"]), "ppp0"]
        sent_bytes, received_bytes = _traffic(ports)
        return Modem(
            signal_pct=0 if signal == UNKNOWN else int(signal),
            operator=None if operator == UNKNOWN else operator,
            state=about.get("state-failed-reason") or about.get("state", "unknown"),
            device=about.get("physdev") or about.get("device", ""),
            sent_bytes=sent_bytes,
            received_bytes=received_bytes,
        )
    except (OSError, StationError, ValueError, KeyError):
        return None


def modem_on_usb() -> Modem | None:
    """As the kernel sees it. ModemManager does not list one that has not answered its probes."""
    ports = [port for driver in MODEM_DRIVERS for port in (USB_DRIVERS / driver).glob("*-*:*")]
    if not ports:
        return None
    device = ports[0].resolve().parent
    interfaces = [path.name for path in device.glob("*:*/net/*")]
    # Some dial by themselves, and work as an Ethernet adapter with no ModemManager.
    has_address = any(name in interfaces and ":" not in ip for ip, name in addresses().items())
    state = "connected" if has_address else "unknown"
    return Modem(0, None, state, str(device), *_traffic(interfaces))


class ModemReader:
    """Asks on a thread of its own, so that a hung ModemManager holds up nothing else."""

    def __init__(self) -> None:
        self.latest: Modem | None = None

    def run(self, stopping: threading.Event) -> None:
        while not stopping.is_set():
            self.latest = modem()
            stopping.wait(MODEM_EVERY_S)
