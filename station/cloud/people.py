"""The routes for logging in, and for users."""

from collections.abc import AsyncIterator
from typing import Annotated

from fastapi import APIRouter, Depends, HTTPException, Request, Response
from pydantic import BaseModel, Field

from station.limits import Limiter, Share
from station.web.bodies import SmallBody, described, parsed, users_mistakes
from station.web.gate import address, at_most
from station.web.records import Items

from .access import COOKIE, Anyone, Operator, TheFleet, Token
from .accounts import LOGIN_S, Role, User, login_link

routes = APIRouter(tags=["People"])
# For each worker. By name too, so that many addresses do not help against one user.
BY_ADDRESS, BY_NAME = Limiter(10, 30, "wrong tries"), Limiter(50, 10, "wrong tries")
# Each waits for its hash on a thread, and those who are logged in need the others.
LOGINS = Share(12)


class Credentials(BaseModel):
    """A name and its password, or else the token of a link."""

    name: str = ""
    password: str = ""
    link: str = ""


class NewPassword(BaseModel):
    password: str = Field(max_length=200)
    old_password: str = ""


class NewUser(BaseModel):
    name: str
    role: Role = "viewer"


class Login(BaseModel):
    token: str = Field(description="For `Authorization: Bearer`. A browser has it as a cookie.")


class Link(BaseModel):
    link: str


def _logged_in(token: str, request: Request, response: Response) -> Login:
    secure = request.url.scheme == "https"
    response.set_cookie(COOKIE, token, LOGIN_S, secure=secure, httponly=True, samesite="lax")
    return Login(token=token)


def _checked(given: Credentials, fleet: TheFleet, request: Request) -> str:
    name = given.name.strip().casefold()
    brakes = {BY_ADDRESS: address(request)} | ({} if given.link else {BY_NAME: name})
    for guesses, sender in brakes.items():
        guesses.check(sender)
    # Before the slow check, or guesses made at once would all be free.
    for guesses, sender in brakes.items():
        guesses.count(sender)
    with users_mistakes():
        if given.link:
            token, why = fleet.accounts.follow_link(given.link), "That link is used up or too old."
        else:
            token, why = fleet.accounts.log_in(name, given.password), "Wrong name or password."
    if not token:
        raise HTTPException(401, why)
    for guesses, sender in brakes.items():
        guesses.count(sender, -1)
    return token


async def _in_turn(body: SmallBody) -> AsyncIterator[Credentials]:
    with LOGINS.holding("everyone"):
        yield parsed(body, Credentials)


@routes.post("/login", dependencies=[at_most(200, 1)], openapi_extra=described(Credentials))
def log_in(
    given: Annotated[Credentials, Depends(_in_turn)],
    fleet: TheFleet,
    request: Request,
    response: Response,
) -> Login:
    if request.headers.get("sec-fetch-site") == "cross-site":
        raise HTTPException(403, "Log in on the server's own page.")
    return _logged_in(_checked(given, fleet, request), request, response)


@routes.post("/logout", status_code=204)
def log_out(token: Token, fleet: TheFleet, response: Response, _: Anyone) -> None:
    fleet.accounts.log_out(token)
    response.delete_cookie(COOKIE)


@routes.put("/password", openapi_extra=described(NewPassword))
def set_password(
    body: SmallBody, user: Anyone, fleet: TheFleet, request: Request, response: Response
) -> Login:
    """Ends the user's other logins."""
    given = parsed(body, NewPassword)
    if user.has_password:
        _checked(Credentials(name=user.name, password=given.old_password), fleet, request)
    with users_mistakes():
        return _logged_in(fleet.accounts.set_password(user.name, given.password), request, response)


@routes.get("/users")
def users(fleet: TheFleet, _: Operator) -> Items[User]:
    return Items(items=fleet.accounts.everyone())


@routes.post("/users", openapi_extra=described(NewUser))
def add_user(body: SmallBody, fleet: TheFleet, _: Operator) -> Link:
    """Or gives a user another role. The link logs in once, to choose a new password."""
    given = parsed(body, NewUser)
    with users_mistakes():
        return Link(link=login_link(fleet.options.url, fleet.accounts.add(given.name, given.role)))


@routes.delete("/users/{name}", status_code=204)
def remove_user(name: str, fleet: TheFleet, _: Operator) -> None:
    with users_mistakes():
        fleet.accounts.remove(name)
