"""Mosquitto's password file, kept in step with the stations' tokens."""

import base64
import hashlib
from pathlib import Path
from urllib.parse import unquote, urlsplit

from sqlalchemy import select

from station.errors import StationError
from station.files import turn_in, write_atomically

from .database import Database
from .tables import stations

# Mosquitto's own number. The tokens are random, so stretching them would add nothing.
BROKER_ITERATIONS = 101
# The group is Mosquitto's.
PASSWORDS_MODE = 0o640


def broker_hash(password: str, salt: bytes) -> str:
    hashed = hashlib.pbkdf2_hmac("sha512", password.encode(), salt, BROKER_ITERATIONS)
    return f"$7${BROKER_ITERATIONS}$" + "$".join(
        base64.b64encode(x).decode() for x in (salt, hashed)
    )


def _content(database: Database, own_url: str) -> bytes:
    """The server's own login, and each station's that holds."""
    own = urlsplit(own_url)
    name, password = unquote(own.username or ""), unquote(own.password or "")
    # The same salt each time, or the file would seem to have changed.
    salt = hashlib.sha256(name.encode()).digest()[:12]
    query = select(stations.c.id, stations.c.broker_hash).order_by(stations.c.id)
    rows = database.rows(query.where(stations.c.broker_hash.is_not(None)))
    lines = [f"{name}:{broker_hash(password, salt)}"]
    lines += [f"{row.id}:{row.broker_hash}" for row in rows if row.id != name]
    return "\n".join([*lines, ""]).encode()


def keep_broker_passwords(path: Path, database: Database, own_url: str) -> None:
    wanted = _content(database, own_url)
    try:
        with turn_in(path.parent):  # The workers of one machine share the file.
            if not path.exists() or path.read_bytes() != wanted:
                write_atomically(path, wanted, PASSWORDS_MODE)
    except OSError as error:
        raise StationError(f"{path} cannot be written: {error.strerror}.") from None
