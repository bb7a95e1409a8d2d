"""Runs the system's own tools."""

import subprocess
from pathlib import Path

from station.errors import StationError


class Failed(StationError):
    def __init__(self, message: str, printed: str) -> None:
        super().__init__(message)
        self.printed = printed


def run(*command: str | Path, timeout_s: float = 60) -> str:
    """What it prints. The error ends with its last complaint."""
    try:
        result = subprocess.run(
            command,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            errors="replace",
            timeout=timeout_s,
        )
    except OSError as error:
        raise StationError(f"{command[0]} cannot be run: {error.strerror}.") from None
    except subprocess.TimeoutExpired:
        raise StationError(f"{command[0]} did not finish within {timeout_s:g} s.") from None
    if result.returncode:
        *_, complaint = ["it failed", *result.stderr.strip().splitlines()]
        raise Failed(f"{command[0]}: {complaint.rstrip('.')[:300]}.", result.stdout)
    return result.stdout
