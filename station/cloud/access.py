"""Who is asking, whether they may, and about which station."""

from typing import Annotated

from fastapi import Depends, HTTPException, Request

from station.web.gate import Pace, let_in
from station.web.login import Bearer

from .accounts import User
from .archive import FleetArchive
from .fleet import Fleet

COOKIE = "login"
READING = ("GET", "HEAD")


async def _fleet(request: Request) -> Fleet:
    fleet: Fleet = request.app.state.fleet
    return fleet


TheFleet = Annotated[Fleet, Depends(_fleet)]


async def _token(request: Request, given: Bearer) -> str:
    """Another site can make a browser send the cookie, but not that header."""
    if given:
        return given.credentials
    is_ours = request.method in READING or "authorization" in request.headers
    return request.cookies.get(COOKIE, "") if is_ours else ""


Token = Annotated[str, Depends(_token)]


def _logged_in(fleet: TheFleet, token: Token, request: Request) -> User:
    if not token or not (user := fleet.accounts.behind(token)):
        raise HTTPException(401, "Log in first.", {"WWW-Authenticate": "Bearer"})
    request.state.user = user.name
    let_in(request, user.name)
    return user


async def _paced(
    user: Annotated[User, Depends(_logged_in)], _: Annotated[None, Depends(Pace())]
) -> User:
    return user


Anyone = Annotated[User, Depends(_paced)]


async def _operator(user: Anyone) -> User:
    if user.role != "operator":
        raise HTTPException(403, "A viewer may only look. Ask an operator.")
    return user


Operator = Annotated[User, Depends(_operator)]


async def by_role(user: Anyone, request: Request) -> None:
    """Everyone may read, and only an operator may change anything."""
    if request.method not in READING:
        await _operator(user)


def archive_of(station: str, fleet: TheFleet, request: Request, _: Anyone) -> FleetArchive:
    if not station.isprintable() or not (found := fleet.stations(station)):
        raise HTTPException(404, "There is no station with that name.")
    request.state.archive = archive = FleetArchive(fleet, found[0])
    return archive


OneStation = Annotated[FleetArchive, Depends(archive_of)]
