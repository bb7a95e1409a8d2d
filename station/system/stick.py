"""Takes a model and a system from the top folder of a USB stick, each of them once."""

import hashlib
import os
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

from station.client import Client, Unreachable
from station.errors import StationError
from station.files import write_atomically
from station.insight.hours import HOUR_S
from station.programs import run

from .notices import post
from .places import Places
from .update import install_update

# A stick that is in at power-on is found before the station listens.
START_S = 300
# The API has a limit of its own. This one only keeps a stray archive out of memory.
MOST_MODEL_BYTES = 256 * 2**20


def _install_model(places: Places, path: Path) -> None:
    if path.stat().st_size > MOST_MODEL_BYTES:
        raise StationError("It is too large to be a model.")
    Client(None, places.token).call("PUT", "model", path.read_bytes())


def _wait_for_station(places: Places) -> None:
    """In vain, if need be: the stick may hold the cure."""
    deadline_s = time.monotonic() + START_S
    while time.monotonic() < deadline_s:
        with suppress(Unreachable):
            Client(None, places.token).call("GET", "status")
            return
        time.sleep(2)


def _take(files: list[Path], install: Callable[[Path], None], places: Places) -> str:
    path, *others = files
    if others:
        return f"The stick has several {path.suffix} files. Leave one."
    try:
        with path.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256").hexdigest().encode() + path.name.encode()
        # Or a stick that is left in would install a failing system again at each rollback.
        last = places.state / f"stick{path.suffix.lower()}"
        if last.exists() and last.read_bytes() == digest:
            return f"{path.name} has been installed before. Take the stick out."
        post("stick", f"Installing {path.name}. Leave the stick in.", places)
        _wait_for_station(places)
        install(path)
        write_atomically(last, digest)
    except (StationError, OSError) as error:
        return f"{path.name} is refused. {error}"
    return f"{path.name} is installed."


def take_from(folder: Path, places: Places) -> None:
    # A Mac leaves a hidden twin of each file. A name that is not text cannot be told of.
    files = sorted(p for p in folder.iterdir() if p.name[0] != "." and p.name.isprintable())
    told = [
        _take(found, install, places)
        for suffix, install in (
            (".zip", partial(_install_model, places)),
            (".raucb", install_update),
        )
        if (found := [path for path in files if path.suffix.lower() == suffix and path.is_file()])
    ]
    if told:
        post("stick", " ".join(told), places, HOUR_S)


def take_from_device(device: Path, places: Places) -> None:
    # Not under /tmp, and in the machine's own mounts, since RAUC's service must see it.
    folder = Path(tempfile.mkdtemp(prefix="station-stick-", dir="/run"))
    try:
        run("mount", "-t", "vfat,exfat", "-o", "ro,nosuid,nodev,noexec", device, folder)
        take_from(folder, places)
    finally:
        if os.path.ismount(folder):
            run("umount", "--lazy", folder)
        folder.rmdir()
