"""People: their roles, passwords and logins. Only hashes are stored."""

import hashlib
import re
import secrets
import threading
import time
from dataclasses import dataclass
from typing import Literal

from argon2 import PasswordHasher
from argon2.exceptions import VerificationError
from sqlalchemy import ColumnElement, Connection, delete, insert, select, update

from station.errors import StationError

from .database import Database, upsert
from .tables import logins, users

Role = Literal["viewer", "operator"]
LOGIN_S = 30 * 24 * 3600
LINK_S = 3 * 24 * 3600
SHORTEST_PASSWORD = 10
FIRST_USER = "admin"
LAST_OPERATOR = "That would leave no operator."


@dataclass(frozen=True)
class User:
    name: str
    role: Role
    has_password: bool


def new_token() -> str:
    """Of letters and digits, which an address and a double click both keep whole."""
    return secrets.token_hex(20)


def token_hash(token: str) -> str:
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()


def login_link(url: str, token: str) -> str:
    """With the token after the #, which a browser sends to no server."""
    return f"{url}/login#link={token}"


def check_password(password: str) -> str:
    if len(password) < SHORTEST_PASSWORD:
        raise StationError(f"A password needs {SHORTEST_PASSWORD} characters or more.")
    return password


def _user_name(typed: str) -> str:
    if not re.fullmatch(r"\w[\w.@+-]{0,63}", name := typed.strip().casefold()):
        raise StationError("A user's name has up to 64 letters, digits and . @ + - _")
    return name


def _holds(token: str) -> ColumnElement[bool]:
    return (logins.c.token_hash == token_hash(token)) & (logins.c.expires_s > time.time())


_USERS = select(users.c.name, users.c.role, users.c.password_hash.is_not(None))


class Accounts:
    def __init__(self, database: Database) -> None:
        self._database, self._hasher = database, PasswordHasher()
        self._hashing = threading.Semaphore(2)  # Each takes 64 MB.

    def everyone(self) -> list[User]:
        return [User(*row) for row in self._database.rows(_USERS.order_by(users.c.name))]

    def add(self, name: str, role: Role) -> str:
        """Or changes the role. Returns the token of a link that logs in once."""
        with self._database.writing() as db:
            name, had_one = _user_name(name), self._has_operator(db)
            upsert(db, users, [{"name": name, "role": role}])
            if had_one and not self._has_operator(db):
                raise StationError(LAST_OPERATOR)
            db.execute(delete(logins).where(logins.c.name == name, logins.c.is_link))
            return self._issue(db, name, is_link=True)

    def remove(self, name: str) -> None:
        with self._database.writing() as db:
            name = _user_name(name)
            if not db.execute(delete(users).where(users.c.name == name)).rowcount:
                raise StationError(f"There is no user {name}.")
            db.execute(delete(logins).where(logins.c.name == name))
            if not self._has_operator(db):
                raise StationError(LAST_OPERATOR)

    def _has_operator(self, db: Connection) -> bool:
        return bool(db.scalar(select(users.c.name).where(users.c.role == "operator")))

    def first_link(self) -> str | None:
        """Until an operator has a password, there is no other way in."""
        if any(user.role == "operator" and user.has_password for user in self.everyone()):
            return None
        return self.add(FIRST_USER, "operator")

    def set_password(self, name: str, password: str) -> str:
        """Ends that user's logins, and returns the token of a new one."""
        with self._hashing:
            hashed, name = self._hasher.hash(check_password(password)), _user_name(name)
        with self._database.writing() as db:
            db.execute(update(users).where(users.c.name == name).values(password_hash=hashed))
            db.execute(delete(logins).where(logins.c.name == name))
            return self._issue(db, name, is_link=False)

    def _issue(self, db: Connection, name: str, *, is_link: bool) -> str:
        token, now_s = new_token(), time.time()
        db.execute(delete(logins).where(logins.c.expires_s < now_s))
        expires_s = now_s + (LINK_S if is_link else LOGIN_S)
        db.execute(insert(logins).values((token_hash(token), name, expires_s, is_link)))
        return token

    def log_in(self, name: str, password: str) -> str | None:
        name = _user_name(name)
        row = self._database.row(select(users.c.password_hash).where(users.c.name == name))
        try:
            with self._hashing:
                if not (row and row.password_hash):
                    self._hasher.hash(password)  # It takes as long as for a name that exists.
                    return None
                self._hasher.verify(row.password_hash, password)
        except VerificationError:
            return None
        with self._database.writing() as db:
            return self._issue(db, name, is_link=False)

    def follow_link(self, token: str) -> str | None:
        good = _holds(token) & logins.c.is_link
        with self._database.writing() as db:
            name = db.scalar(delete(logins).where(good).returning(logins.c.name))
            if not name:
                return None
            # Whoever needs a link has no password, or has lost it.
            db.execute(update(users).where(users.c.name == name).values(password_hash=None))
            db.execute(delete(logins).where(logins.c.name == name))
            return self._issue(db, name, is_link=False)

    def log_out(self, token: str) -> None:
        self._database.write(delete(logins).where(logins.c.token_hash == token_hash(token)))

    def behind(self, token: str) -> User | None:
        query = _USERS.where(users.c.name == logins.c.name, _holds(token), ~logins.c.is_link)
        return User(*row) if (row := self._database.row(query)) else None
