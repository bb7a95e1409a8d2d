"""Which stations belong to the fleet, and the token of each."""

import re
import secrets
import time
from urllib.parse import quote, urlsplit

import tomlkit
from pydantic import BaseModel
from sqlalchemy import select, update

from station.errors import StationError

from .accounts import new_token, token_hash
from .broker_passwords import broker_hash
from .database import Database, inserting, upsert
from .tables import facts, stations

DEFAULT_URL = "http://127.0.0.1:8000"
STATION_ID = r"\w[\w.-]{0,63}"


class Card(BaseModel):
    """It is shown once. The server keeps only hashes of the token."""

    id: str
    token: str
    settings: dict[str, dict[str, str]]
    toml: str


def _with_login(url: str, login: str) -> str:
    parts = urlsplit(url)
    return parts._replace(netloc=f"{login}@{parts.netloc}").geturl()


class Enrolment:
    def __init__(self, database: Database) -> None:
        self._database = database

    def announce(self, url: str, broker_url: str) -> None:
        """Where stations reach the fleet, so that the command line knows it too."""
        with self._database.writing() as db:
            given = {"url": url, "broker_url": broker_url}
            upsert(db, facts, [{"name": name, "value": value} for name, value in given.items()])

    def addresses(self) -> tuple[str, str]:
        known = {row.name: row.value for row in self._database.rows(select(facts))}
        return known.get("url", DEFAULT_URL), known.get("broker_url", "")

    def add(self, station_id: str) -> Card:
        if not re.fullmatch(STATION_ID, station_id):
            raise StationError("A station's name has up to 64 letters, digits and . - _")
        row = {"id": station_id, "enrolment": secrets.token_hex(6), "added_s": time.time()}
        with self._database.writing() as db:
            insert = inserting(db, stations).values(row | {"has_news": False})
            if not db.scalar(insert.on_conflict_do_nothing().returning(stations.c.id)):
                raise StationError(f"There is a station {station_id}. It can have a new token.")
        return self.renew(station_id)

    def renew(self, station_id: str) -> Card:
        token, (url, broker_url) = new_token(), self.addresses()
        self._set(station_id, token_hash(token), broker_hash(token, secrets.token_bytes(12)))
        settings = {"station": {"id": station_id}, "cloud": {"url": _with_login(url, token)}}
        if broker_url:
            login = f"{quote(station_id)}:{token}"
            settings["mqtt"] = {"url": _with_login(broker_url, login), "profile": "cloud"}
        return Card(id=station_id, token=token, settings=settings, toml=tomlkit.dumps(settings))

    def revoke(self, station_id: str) -> None:
        """Its data stays."""
        self._set(station_id, None, None)

    def _set(self, station_id: str, hashed: str | None, for_broker: str | None) -> None:
        values = {"token_hash": hashed, "broker_hash": for_broker, "link": None}
        if not re.fullmatch(STATION_ID, station_id) or not self._database.write(
            update(stations).where(stations.c.id == station_id).values(values)
        ):
            raise StationError(f"There is no station {station_id!r}.")

    def owner(self, token: str) -> str | None:
        query = select(stations.c.id).where(stations.c.token_hash == token_hash(token))
        return row.id if (row := self._database.row(query)) else None
