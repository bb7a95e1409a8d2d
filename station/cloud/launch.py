"""Checks how the fleet server is set up, migrates its database, and starts its workers."""

import resource
import socket
import ssl
from contextlib import closing
from pathlib import Path
from urllib.parse import urlsplit

import uvicorn

from station.config.sections import is_loopback
from station.errors import StationError
from station.notify import check_addresses
from station.web.connections import FleetConnection, serving

from .accounts import Accounts, login_link
from .database import Database
from .enrolment import Enrolment
from .options import Options
from .storage import Storage

# Longer than a station keeps a quiet connection, or it might send into one that is closing.
KEEP_ALIVE_S = 75


def free_port(host: str, port: int) -> int:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        with socket.create_server((host, port), family=family) as probe:
            return int(probe.getsockname()[1])
    except OSError as error:
        raise StationError(f"Cannot listen on {host}:{port}: {error.strerror}.") from None


def public_url(given: str | None, host: str, port: int, *, tls: bool, allow_plain: bool) -> str:
    if not tls and not is_loopback(host) and not allow_plain:
        raise StationError(
            f"On {host}, passwords and tokens would travel unencrypted. Give --certificate and "
            "--key, or leave it on 127.0.0.1 behind a proxy, or pass --allow-plain."
        )
    name = socket.getfqdn() if host in ("0.0.0.0", "::") else f"[{host}]" if ":" in host else host
    url = (given or f"http{'s' * tls}://{name}:{port}").rstrip("/")
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.path or parts.username:
        raise StationError("--url should look like https://fleet.example, with no path.")
    return url


def serve(
    options: Options,
    host: str,
    port: int,
    workers: int,
    tls: tuple[Path, Path | None] | None,
    broker_url: str | None,
) -> None:
    if tls:
        try:
            ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(*tls)
        except OSError as error:
            raise StationError(f"The certificate and its key cannot be used: {error}.") from None
    if options.notify:
        check_addresses(options.notify)
    own = urlsplit(options.mqtt.url)
    if options.broker_passwords and not (own.username and own.password):
        raise StationError("--broker-passwords needs --mqtt with the server's own login in it.")
    Storage(options.folder, options.storage).put(
        "about", b"Photos and files of a corn pest fleet.\n"
    )
    with closing(Database(options.folder, options.database).migrate()) as database:
        without_login = own._replace(netloc=own.netloc.rpartition("@")[2]).geturl()
        Enrolment(database).announce(options.url, broker_url or without_login)
        token = Accounts(database).first_link()
    address = login_link(options.url, token) if token else f"{options.url}/"
    print(f"The fleet's dashboard is at {address}", flush=True)
    options.hand_down()
    # The usual 1,024 open files are fewer than a worker's connections.
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    uvicorn.run(
        "station.cloud.app:worker",
        factory=True,
        host=host,
        port=port,
        workers=workers,
        ssl_certfile=tls[0] if tls else None,
        ssl_keyfile=tls[1] if tls else None,
        server_header=False,
        timeout_keep_alive=KEEP_ALIVE_S,
        timeout_graceful_shutdown=10,
        timeout_worker_healthcheck=60,
        **serving(FleetConnection),
    )
