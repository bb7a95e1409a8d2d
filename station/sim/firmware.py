"""The real C core, compiled for this computer, behind a pty."""

import hashlib
import os
import shlex
import subprocess
import tty
from collections.abc import Mapping, Sequence
from importlib.resources import files
from pathlib import Path
from typing import Self

from station.errors import StationError
from station.mcu import wire
from station.mcu.answer import names_in

SOURCES = Path(str(files("station_firmware")))


def build_firmware(folder: Path, flags: Sequence[str] = ()) -> Path:
    """Compiles into `folder`, unless these very sources are already built there."""
    sources = sorted([SOURCES / "hal.h", *SOURCES.glob("core/*.[ch]"), *SOURCES.glob("host/*.c")])
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()
    program = folder.absolute() / f"sim-firmware-{digest[:12]}"
    if program.exists():
        return program
    compiler, draft = shlex.split(os.environ.get("CC", "cc")), program.with_suffix(".tmp")
    c_files = [str(path) for path in sources if path.suffix == ".c"]
    try:
        command = [*compiler, "-std=gnu11", "-O1", *flags, *c_files, "-o", str(draft)]
        subprocess.run(command, check=True, capture_output=True, text=True)
    except FileNotFoundError:
        raise StationError(
            "The simulator runs the real firmware, and needs a C compiler for it. Install gcc."
        ) from None
    except subprocess.CalledProcessError as error:
        raise StationError(f"The firmware does not compile:\n{error.stderr}") from None
    return draft.replace(program)


class HostFirmware:
    """`port` is what pyserial opens. The firmware runs one pass of its loop at each `step`."""

    def __init__(self, program: Path) -> None:
        self.uart, self._pi_side = os.openpty()
        tty.setraw(self._pi_side)
        os.set_blocking(self.uart, False)
        self.port = os.ttyname(self._pi_side)
        self._program, self._memory = program, ["0", "0"]
        self._process = self._boot("power")

    def _boot(self, cause: str) -> subprocess.Popen[str]:
        return subprocess.Popen(
            [self._program, str(self.uart), str(wire.RESET_NAMES.index(cause)), *self._memory],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            bufsize=1,
            pass_fds=[self.uart],
            start_new_session=True,  # Ctrl-C must leave it running, to take the last order.
        )

    def step(
        self,
        now_ms: int,
        physics_ms: int,
        sensors: Mapping[str, float],
        *,
        door_open: bool = False,
        service_switch: bool = False,
        listening: bool = True,
    ) -> frozenset[str]:
        """The outputs and guards that are on. A sensor that is left out is absent."""
        assert self._process.stdin
        assert self._process.stdout
        words = [now_ms % 2**32, physics_ms % 2**32]
        words += map(int, (listening, door_open, service_switch))
        for name, counts in wire.COUNTS_PER_UNIT.items():
            quality = wire.QUALITY_NAMES.index("good" if name in sensors else "absent")
            words += [quality, round(sensors.get(name, 0) * counts)]
        print(*words, file=self._process.stdin)
        outputs, guards, *self._memory = self._process.stdout.readline().split()
        return names_in(int(outputs), wire.OUTPUT_BITS) | names_in(int(guards), wire.GUARD_BITS)

    def reset(self, cause: str = "pin") -> None:
        self._process.communicate()
        self._process = self._boot(cause)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._process.communicate()
        os.close(self.uart)
        os.close(self._pi_side)
