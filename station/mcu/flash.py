"""Updates the MCU through its ROM bootloader, which no failed update can harm."""

import shutil
import struct
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from station.errors import StationError
from station.programs import run
from station.reading import start_of

from . import wire
from .link import Link

FLASH_BYTES = 64 * 1024
LABEL = b"corn trap 1\0"
# One write of the bootloader. It holds the vector table, without which nothing runs.
HEAD_BYTES = 256
GPIO_CHIP = "/dev/gpiochip0"
# The Pi holds both low by itself, so the MCU runs while the Pi boots or is off.
BOOT0_GPIO, RESET_GPIO = 17, 27
RESET_S, START_S = 0.05, 0.3
LONGEST_WRITE_S = 120


def read_image(path: Path) -> bytes:
    try:
        image = start_of(path, FLASH_BYTES + 1)
    except OSError as error:
        raise StationError(f"{path}: {error.strerror}. `make firmware` builds it.") from None
    at = image.find(LABEL, 0, HEAD_BYTES) + len(LABEL)
    if at < len(LABEL) or not HEAD_BYTES < len(image) <= FLASH_BYTES:
        raise StationError(f"{path} is not this trap's firmware.bin. `make firmware` builds that.")
    protocol_hash, size = struct.unpack_from("<II", image, at)
    if size != len(image):
        raise StationError(f"{path} has {len(image)} of its {size} bytes. Copy it again.")
    if protocol_hash != wire.PROTOCOL_HASH:
        raise StationError(f"{path} is of another version, and speaks another protocol.")
    return image


@contextmanager
def _reset_pins() -> Iterator[Callable[[bool], None]]:
    """Gives a function that restarts the MCU, into the bootloader or into its firmware."""
    import gpiod
    from gpiod.line import Direction, Value

    low = gpiod.LineSettings(direction=Direction.OUTPUT, output_value=Value.INACTIVE)
    try:
        lines = gpiod.request_lines(GPIO_CHIP, {(BOOT0_GPIO, RESET_GPIO): low}, "station flash")
    except OSError as error:
        raise StationError(
            f"Cannot use GPIO {BOOT0_GPIO} and {RESET_GPIO} of {GPIO_CHIP}: {error.strerror}. "
            "Run this on the Pi, as a user in the group gpio."
        ) from None

    def restart(bootloader: bool) -> None:
        lines.set_value(BOOT0_GPIO, Value.ACTIVE if bootloader else Value.INACTIVE)
        for level, seconds in ((Value.ACTIVE, RESET_S), (Value.INACTIVE, START_S)):
            lines.set_value(RESET_GPIO, level)
            time.sleep(seconds)

    with lines:
        try:
            yield restart
        finally:
            restart(False)


def _write(port: str, content: bytes, *options: str) -> None:
    """Writes from the start of the flash, and reads each block back."""
    with tempfile.NamedTemporaryFile() as file:
        file.write(content)
        file.flush()
        try:
            run(
                "stm32flash", "-f", "-w", file.name, "-v", *options, port, timeout_s=LONGEST_WRITE_S
            )
        except StationError as error:
            raise StationError(
                f"{error} The trap is safe, but may stay off until `station flash` succeeds. "
                "Check the UART, BOOT0 and reset wires, and run it again."
            ) from None


def flash(path: Path, port: str) -> None:
    image = read_image(path)
    if not shutil.which("stm32flash"):
        raise StationError("This needs stm32flash. Install Debian's package of that name.")
    with closing(Link(port)) as link, suppress(StationError):  # It may be blank, or older.
        link.take_leave()
    with _reset_pins() as restart:
        # The head comes last, so that half a firmware can never start.
        restart(True)
        _write(port, b"\xff" * HEAD_BYTES + image[HEAD_BYTES:])
        restart(True)
        _write(port, image[:HEAD_BYTES], "-e", "0")
    with closing(Link(port)) as link:
        link.take_leave()
