"""Where the system keeps things."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Places:
    boot_file: Path = Path("/boot/firmware/station.txt")
    data: Path = Path("/var/lib/station")
    # Root's own, which the service cannot change.
    state: Path = Path("/var/lib/station-system")
    notices: Path = Path("/run/station-notices")
    profiles: Path = Path("/etc/NetworkManager/system-connections")
    localtime: Path = Path("/etc/localtime")
    certificate: Path = Path("/etc/rauc/owner.pem")
    # Left by the image's early-init when the data partition cannot be mounted.
    in_memory: Path = Path("/var/in-memory")
    version: Path = Path("/opt/station/version")

    @property
    def token(self) -> Path:
        return self.data / "token"


HERE = Places()
