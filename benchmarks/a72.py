"""A contender under QEMU's Cortex-A72, whose instructions are counted."""

import os
import sys
import tempfile
from pathlib import Path

from contender import Contender

A72 = Path("build/a72").absolute()
PLUGIN = Path("build/count_instructions.so").absolute()


class Emulated(Contender):
    def __init__(self, *script: object) -> None:
        self._counter = tempfile.NamedTemporaryFile()  # noqa: SIM115
        qemu = [A72 / "qemu/bin/qemu-execve-aarch64", "-cpu", "cortex-a72", "-L", A72 / "root"]
        counting = ["-plugin", f"{PLUGIN},to={self._counter.name}"]
        paths = [A72 / "packages", Path(__file__).parent, Path.cwd()]
        super().__init__(
            [*qemu, *counting, A72 / "root/usr/bin/python3.11", *script],
            os.environ
            | {
                "PYTHONHOME": str(A72 / "root/usr"),
                "PYTHONPATH": os.pathsep.join(map(str, paths)),
                "OPENBLAS_NUM_THREADS": "1",
            },
        )

    def instructions(self, photo: Path | None) -> int:
        before = self._count()
        self.look(photo)
        return self._count() - before

    def _count(self) -> int:
        return int.from_bytes(Path(self._counter.name).read_bytes(), sys.byteorder)
