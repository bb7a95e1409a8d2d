"""The token that every call needs, the PIN of the touchscreen, and a brake on guessing either."""

import hashlib
import re
import secrets
import threading
from pathlib import Path
from typing import Annotated

from fastapi import Depends, HTTPException, Request
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from station.config import PRIVATE
from station.errors import StationError
from station.files import write_atomically
from station.limits import Limiter

from .gate import address, let_in

PIN_FORMAT = "1"

Bearer = Annotated[HTTPAuthorizationCredentials | None, Depends(HTTPBearer(auto_error=False))]


class Login:
    """The token goes in a header, never in a cookie, so no other site can borrow it."""

    def __init__(self, token: str) -> None:
        self._token = token.encode()
        self._guesses = Limiter(20, 3, "wrong tries")

    async def __call__(self, request: Request, given: Bearer) -> None:
        if given:
            client = address(request)
            # Guessers must not lock out the touchscreen, or a phone that is logged in.
            if not request.state.is_known:
                self._guesses.check(client)
            if secrets.compare_digest(given.credentials.encode(), self._token):
                return let_in(request, client)
            self._guesses.count(client)
        raise HTTPException(
            401,
            "Send 'Authorization: Bearer' with the token from the data folder's file 'token'.",
            {"WWW-Authenticate": "Bearer"},
        )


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
        if not re.fullmatch("[0-9]{4,8}", pin):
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
