"""The token that every call needs, and a brake on guessing it."""

import secrets
from typing import Annotated

from fastapi import Depends, HTTPException, Request
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from station.limits import Limiter

from .gate import address, let_in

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
