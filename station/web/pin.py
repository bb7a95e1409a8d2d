"""The PIN of the touchscreen, and a brake on guessing it."""

import hashlib
import re
import secrets
import threading
from pathlib import Path

from fastapi import HTTPException

from station.config import PRIVATE
from station.core.commands import PIN
from station.errors import StationError
from station.files import write_atomically
from station.limits import Limiter

PIN_FORMAT = "1"


class Pin:
    """Its file holds the format, a salt and an scrypt hash."""

    def __init__(self, folder: Path) -> None:
        self._path, self._lock = folder / "pin", threading.Lock()
        self._guesses = Limiter(5, 60, "wrong tries")

    @property
    def is_set(self) -> bool:
        return self._path.exists()

    @staticmethod
    def _line(pin: str, salt: str) -> str:
        hashed = hashlib.scrypt(pin.encode(), salt=salt.encode(), n=2**12, r=8, p=1)
        return f"{PIN_FORMAT} {salt} {hashed.hex()}"

    def set(self, pin: str) -> None:
        if not re.fullmatch(PIN, pin):
            raise HTTPException(422, "A PIN has 4 to 8 digits.")
        try:
            with self._lock:
                write_atomically(
                    self._path, self._line(pin, secrets.token_hex(8)).encode(), PRIVATE
                )
        except OSError as error:
            raise StationError(f"It cannot be written: {error.strerror}.") from None

    def check(self, pin: str) -> None:
        with self._lock:
            self._guesses.check("anyone")
            kept = self._path.read_text() if self.is_set else ""
            salt = [*kept.split(), "", ""][1]
            if not secrets.compare_digest(self._line(pin, salt).encode(), kept.encode()):
                self._guesses.count("anyone")
                raise HTTPException(403, "That is not the PIN.")
