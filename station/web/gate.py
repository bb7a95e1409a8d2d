"""How often a server may be asked: by strangers, and by those whom a login has let in."""

from collections.abc import AsyncIterator, Awaitable, Callable
from typing import Any

from fastapi import Depends, HTTPException, Request, Response
from starlette.types import ASGIApp, Receive, Scope, Send

from station.limits import Limiter, Recent, Share, TooMany

from .connections import MOST_HEAD_BYTES

Refusal = Callable[[Request, Exception], Awaitable[Response]]
# Fewer than the 40 threads that run the routes, so that one client cannot take them all.
MOST_UNDER_WAY = 24


def address(request: Request) -> str:
    return request.client.host if request.client else ""


def let_in(request: Request, caller: str) -> None:
    """For a login that has proved right. From here on the request counts against `caller`."""
    request.state.caller = caller


def caller_of(request: Request) -> str:
    return getattr(request.state, "caller", None) or address(request)


class Gate:
    """Counts what no login lets in, by its address.

    A login that was right before counts apart, so a flood from its address does not shut it out.
    """

    def __init__(self, app: ASGIApp, refusal: Refusal) -> None:
        self._app, self._refusal = app, refusal
        self._strangers, self._known = Limiter(300, 1 / 20), Recent[bool]()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        request = Request(scope)
        login = address(request), *map(request.headers.get, ("authorization", "cookie"))
        request.state.is_known = self._known.get(login, False)
        sender = login if request.state.is_known else address(request)
        try:
            self._strangers.check(sender)
            _check_head(scope)
        except (TooMany, HTTPException) as error:
            return await (await self._refusal(request, error))(scope, receive, send)
        try:
            return await self._app(scope, receive, send)
        finally:
            if hasattr(request.state, "caller"):
                self._known.put(login, True)
            else:
                self._strangers.count(sender)


def _check_head(scope: Scope) -> None:
    """h11 refuses a long head only while it is unfinished."""
    parts = scope["raw_path"], scope["query_string"], *map(b"".join, scope["headers"])
    if sum(map(len, parts)) > MOST_HEAD_BYTES:
        raise HTTPException(431, f"An address and its headers may have {MOST_HEAD_BYTES} bytes.")


class Pace:
    """Of all that one caller asks. As a dependency, it comes after the login."""

    def __init__(self) -> None:
        self._limiter, self._share = Limiter(600, 1 / 100), Share(MOST_UNDER_WAY)

    async def __call__(self, request: Request) -> AsyncIterator[None]:
        with self._share.holding(caller := caller_of(request)):
            self._limiter.admit(caller)
            yield


def at_most(at_once: int = 200, interval_s: float = 60) -> Any:  # noqa: ANN401
    """For one route that costs disk, data or seconds. Each station's records count apart."""
    limiter = Limiter(at_once, interval_s)

    async def admit(request: Request) -> None:
        limiter.admit((caller_of(request), request.path_params.get("station")))

    return Depends(admit)
