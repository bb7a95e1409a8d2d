"""`station cloud`: the fleet server, and what an owner does to it from a shell."""

import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager
from enum import StrEnum, auto
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from station.errors import StationError

from .backup import Backup, NewBackup

if TYPE_CHECKING:
    from station.cloud.database import Database

app = typer.Typer(rich_markup_mode=None)

FOLDER = Path("cloud")
Folder = Annotated[
    Path | None,
    Option(
        "--data-dir",
        envvar="STATION_CLOUD_DATA_DIR",
        help=f"Holds the database and the photos, unless they have URLs.  [default: {FOLDER}]",
    ),
]
DatabaseUrl = Annotated[
    str | None,
    Option(envvar="STATION_CLOUD_DATABASE", metavar="URL", help="As postgresql://user@host/name."),
]
Name = Annotated[str, Argument(metavar="NAME")]


class Role(StrEnum):
    VIEWER = auto()
    OPERATOR = auto()


def _text(variable: str, about: str, metavar: str = "URL") -> object:
    return Option(envvar=f"STATION_CLOUD_{variable}", metavar=metavar, help=about)


StorageUrl = Annotated[str | None, _text("STORAGE", "For photos, as s3://bucket/folder.")]


@app.callback(invoke_without_command=True)
def cloud(
    context: typer.Context,
    folder: Folder = None,
    database: DatabaseUrl = None,
    host: Annotated[str, Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, Option(min=0, max=65535, help="0 takes any free one.")] = 8000,
    url: Annotated[str | None, _text("URL", "Where people and stations reach it.")] = None,
    certificate: Annotated[Path | None, Option(help="For HTTPS without a proxy.")] = None,
    key: Annotated[Path | None, Option(help="The certificate's key.")] = None,
    allow_plain: Annotated[
        bool, Option("--allow-plain", help="Allows HTTP and MQTT without TLS beyond loopback.")
    ] = False,
    workers: Annotated[int, Option(min=1, max=64)] = 1,
    storage: StorageUrl = None,
    mqtt: Annotated[str | None, _text("MQTT", "The broker, with the server's own login.")] = None,
    mqtt_ca: Annotated[Path | None, Option(help="The broker's CA, if it is your own.")] = None,
    broker_url: Annotated[
        str | None, _text("BROKER_URL", "Where stations reach the broker, if not as in --mqtt.")
    ] = None,
    broker_passwords: Annotated[
        Path | None, Option(help="Mosquitto's password file, to keep in step with the tokens.")
    ] = None,
    notify: Annotated[str, _text("NOTIFY", "Apprise addresses for alerts.", "URLS")] = "",
    silent_minutes: Annotated[
        float, Option(min=0.01, help="A station that is unheard for so long needs a visit.")
    ] = 75,
) -> None:
    """Run the fleet server, which receives, shows and controls stations."""
    if not find_spec("sqlalchemy"):
        raise StationError("The fleet server needs more packages: pip install '.[cloud]'")
    if context.invoked_subcommand:
        context.obj = folder, database, storage
        return
    from station.cloud import launch
    from station.cloud.options import Options
    from station.config import Settings

    broker = {"url": mqtt, "ca_file": str(mqtt_ca or ""), "allow_plain": allow_plain}
    port, folder = launch.free_port(host, port), (folder or FOLDER).absolute()
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    options = Options(
        folder=folder,
        database=database,
        storage=storage,
        mqtt=Settings().with_options({"mqtt": broker}).mqtt,
        broker_passwords=broker_passwords,
        notify=notify,
        silent_minutes=silent_minutes,
        url=launch.public_url(url, host, port, tls=bool(certificate), allow_plain=allow_plain),
    )
    tls = (certificate, key) if certificate else None
    launch.serve(options, host, port, workers, tls, broker_url)


def _places(
    context: typer.Context, folder: Path | None, database: str | None, storage: str | None = None
) -> tuple[Path, str | None, str | None]:
    """These options may stand before or after the subcommand."""
    return folder or context.obj[0] or FOLDER, database or context.obj[1], storage or context.obj[2]


@contextmanager
def _database(context: typer.Context, folder: Path | None, url: str | None) -> Iterator["Database"]:
    from station.cloud.database import Database

    with closing(Database(*_places(context, folder, url)[:2])) as database:
        yield database.migrate()


@app.command()
def add_station(
    context: typer.Context,
    name: Name,
    new_token: Annotated[bool, Option("--new-token", help="For one that is there.")] = False,
    folder: Folder = None,
    database: DatabaseUrl = None,
) -> None:
    """Add a station, and print the settings for its card."""
    from station.cloud.enrolment import Enrolment

    with _database(context, folder, database) as db:
        print((Enrolment(db).renew if new_token else Enrolment(db).add)(name).toml, end="")


@app.command()
def revoke(
    context: typer.Context, name: Name, folder: Folder = None, database: DatabaseUrl = None
) -> None:
    """Revoke a station's token. Its data stays."""
    from station.cloud.enrolment import Enrolment

    with _database(context, folder, database) as db:
        Enrolment(db).revoke(name)


@app.command()
def add_user(
    context: typer.Context,
    name: Name,
    role: Annotated[Role, Option(case_sensitive=False)] = Role.VIEWER,
    password_stdin: Annotated[
        bool, Option("--password-stdin", help="Read a password, and print no link.")
    ] = False,
    folder: Folder = None,
    database: DatabaseUrl = None,
) -> None:
    """Add a user, or reset one, and print a link that logs in once to choose a password."""
    from station.cloud.accounts import Accounts, check_password, login_link
    from station.cloud.enrolment import Enrolment

    password = check_password(sys.stdin.readline().rstrip("\r\n")) if password_stdin else None
    with _database(context, folder, database) as db:
        token = Accounts(db).add(name, "operator" if role is Role.OPERATOR else "viewer")
        if password:
            Accounts(db).set_password(name, password)
        else:
            print(login_link(Enrolment(db).addresses()[0], token))


@app.command()
def backup(
    context: typer.Context,
    file: NewBackup,
    without_storage: Annotated[
        bool, Option("--without-storage", help="For a bucket that is kept safe in another way.")
    ] = False,
    folder: Folder = None,
    database: DatabaseUrl = None,
    storage: StorageUrl = None,
) -> None:
    """Write the database, photos and files to one file, whether or not the server runs."""
    from station.cloud.backup import back_up

    back_up(file, *_places(context, folder, database, storage), with_storage=not without_storage)
    print(f"Written to {file}.")


@app.command()
def restore(
    context: typer.Context,
    file: Backup,
    folder: Folder = None,
    database: DatabaseUrl = None,
    storage: StorageUrl = None,
) -> None:
    """Put a backup into a new folder or an empty database, before the server's first start."""
    from station.cloud import backup

    access = backup.restore(file, *_places(context, folder, database, storage))
    print(
        f"Restored as of {access.time:%Y-%m-%d %H:%M} UTC. Stations send again what is newer.",
        "A token, user or password that was revoked or replaced since then holds again, and one",
        "made since then does not. Put that right before you start the server, with `station cloud",
        "revoke`, `add-station` and `add-user --password-stdin`.",
        f"Stations with a token: {', '.join(access.stations) or 'none'}",
        f"Users: {', '.join(access.users) or 'none'}",
        sep="\n",
    )
