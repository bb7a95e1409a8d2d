"""A detector in a process of its own, which times itself. Both ends, with no other package."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

# Of the peers' exports, and of every network when it is timed alone.
PX = 640

Look = Callable[[Path, float | None], dict[str, Any]]
"""From a photo and the least score, or else the default, to `width`, `height` and `detections`."""


def serve(start: Callable[[], tuple[Look, Callable[[], object]]]) -> None:
    """`start` gives the way from a file to boxes, and the network alone."""
    replies = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # Libraries print.
    look, network = start()
    for photo, min_score in map(json.loads, sys.stdin):
        started = time.perf_counter()
        seen = look(Path(photo), min_score) if photo else network()
        ms = 1000 * (time.perf_counter() - started)
        print(json.dumps([ms, photo and seen], default=vars), file=replies, flush=True)


class Contender:
    def __init__(self, command: list[object], environment: Mapping[str, str] = os.environ) -> None:
        self._process = subprocess.Popen(
            list(map(str, command)),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=environment,
            text=True,
        )

    def look(self, photo: Path | None, min_score: float | None = None) -> tuple[float, Any]:
        """The milliseconds, and what it saw. Without a photo, its network runs alone."""
        print(json.dumps([photo, min_score], default=str), file=self._process.stdin, flush=True)
        ms, seen = json.loads(self._process.stdout.readline())
        return ms, seen

    def close(self) -> None:
        self._process.communicate()
