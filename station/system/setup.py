"""Applies station.txt at each boot. A key applies once, when its value changes."""

import json
import os
import re
import secrets
import socket
import zoneinfo
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from station.config import PRIVATE, Settings, SettingsFile
from station.errors import StationError
from station.files import write_atomically
from station.programs import run

from . import profiles
from .boot_file import BootFile, read_boot_file
from .hotspot import LOGIN_FILE
from .notices import post
from .places import Places

ZONES = Path("/usr/share/zoneinfo")
# Without the characters that look like each other on a small screen.
PASSWORD_LETTERS = "abcdefghjkmnpqrstuvwxyz23456789"
MOST_MISTAKES_TOLD = 3


@contextmanager
def as_owner_of(folder: Path) -> Iterator[None]:
    """The service must own what is written there, and root must not follow its links."""
    owner, user, group = folder.stat(), os.geteuid(), os.getegid()
    os.setegid(owner.st_gid)
    os.seteuid(owner.st_uid)
    try:
        yield
    finally:
        os.seteuid(user)
        os.setegid(group)


def _settings(section: str, keys: tuple[str, ...], places: Places, *values: str) -> None:
    defaults = getattr(Settings(), section)
    pairs = zip(keys, values, strict=True)
    changes = {section: {key: value or getattr(defaults, key) for key, value in pairs}}
    with as_owner_of(places.data):
        file = SettingsFile(places.data)
        try:
            file.current.with_options(changes)
        except StationError:
            raise ValueError from None
        file.change(changes)


def _time_zone(places: Places, spelled: str) -> None:
    zones = {zone.casefold(): zone for zone in zoneinfo.available_timezones() - {"localtime"}}
    zone = zones.get(re.sub(r"\s*/\s*", "/", spelled).replace(" ", "_").casefold() or "utc")
    if not zone:
        raise ValueError
    # On the image's read-only root, /etc/localtime is a link to one that can be changed.
    link = places.state / "localtime"
    if not places.localtime.is_symlink() or places.localtime.readlink() != link:
        link = places.localtime
    draft = link.with_suffix(".new")
    draft.unlink(missing_ok=True)
    draft.symlink_to(ZONES / zone)
    draft.replace(link)


def _mobile(places: Places, apn: str = "", user: str = "", password: str = "") -> None:
    profiles.write_mobile(places.profiles, apn, user, password)


def _wifi(places: Places, ssid: str, password: str) -> None:
    profiles.write_wifi(places.profiles, ssid, password)


def _hotspot(places: Places, password: str = "") -> None:
    ssid = socket.gethostname()[:32]
    password = password or "".join(secrets.choice(PASSWORD_LETTERS) for _ in range(12))
    profiles.write_hotspot(places.profiles, ssid, password)
    with as_owner_of(places.data):
        write_atomically(places.data / LOGIN_FILE, f"{ssid}\n{password}\n".encode(), PRIVATE)


def _ssh(places: Places, key: str) -> None:
    authorized, draft = places.state / "authorized_keys", places.state / "authorized_keys.new"
    if not key:
        authorized.unlink(missing_ok=True)
        return
    write_atomically(draft, f"{key}\n".encode())
    try:
        run("ssh-keygen", "-l", "-f", draft)
    except StationError:
        draft.unlink()
        raise ValueError from None
    draft.replace(authorized)


@dataclass(frozen=True)
class Rule:
    """Keys that apply together. `apply` takes their values, and raises ValueError for bad ones."""

    keys: tuple[str, ...]
    apply: Callable[..., None]
    allowed: str


RULES = [
    Rule(
        ("name",),
        partial(_settings, "station", ("id",)),
        "name may have 64 letters, digits, dots, dashes and underscores, and no spaces",
    ),
    Rule(("place",), partial(_settings, "station", ("place",)), "place should be a short text"),
    Rule(
        ("latitude", "longitude"),
        partial(_settings, "station", ("latitude", "longitude")),
        "latitude and longitude should be degrees, such as 41.59 and -93.62",
    ),
    Rule(("time_zone",), _time_zone, "time_zone should be a name such as Asia/Shanghai"),
    Rule(
        ("language",), partial(_settings, "display", ("language",)), "language should be en or zh"
    ),
    Rule(
        ("apn", "apn_user", "apn_password"),
        _mobile,
        "apn may have letters, digits, dots and dashes",
    ),
    Rule(
        ("wifi_name", "wifi_password"),
        _wifi,
        "wifi_name may have 32 letters, and wifi_password needs 8 to 63",
    ),
    Rule(("hotspot_password",), _hotspot, "hotspot_password needs 8 to 63 letters"),
    Rule(
        ("cloud",),
        partial(_settings, "cloud", ("url",)),
        "cloud should look like https://TOKEN@host",
    ),
    Rule(
        ("mqtt",),
        partial(_settings, "mqtt", ("url",)),
        "mqtt should look like mqtts://user:password@host:8883",
    ),
    Rule(("ssh_key",), _ssh, "ssh_key should be the one line of a public key's .pub file"),
]
KEYS = [key for rule in RULES for key in rule.keys]


def _apply_changes(file: BootFile, applied: dict[str, str], places: Places) -> Iterator[str]:
    """Adds to `applied` as it goes, and yields the mistakes. A key that is left out stays."""
    for rule in RULES:
        wanted = {key: file.values.get(key, applied.get(key, "")) for key in rule.keys}
        if changed := [key for key in rule.keys if wanted[key] != applied.get(key, "")]:
            line = file.lines[changed[0]]
            try:
                rule.apply(places, *wanted.values())
                applied |= wanted
            except ValueError:
                yield f"Line {line}: {rule.allowed}."
            except (StationError, OSError) as error:
                yield f"Line {line} cannot be applied. {error}"


def set_up(places: Places) -> None:
    record, applied = places.state / "applied.json", dict[str, str]()
    with suppress(FileNotFoundError, ValueError):
        applied = json.loads(record.read_bytes())
    before = dict(applied)
    if not profiles.profile_path(places.profiles, profiles.MOBILE).exists():
        _mobile(places)
    if not (places.data / LOGIN_FILE).exists():
        _hotspot(places, applied.get("hotspot_password", ""))
    file = read_boot_file(places.boot_file, KEYS)
    mistakes = [*file.mistakes, *_apply_changes(file, applied, places)][:MOST_MISTAKES_TOLD]
    told = [f"{places.boot_file.name} on the card has a mistake.", *mistakes]
    post("boot_file", " ".join(told) if mistakes else None, places)
    if applied != before:
        os.sync()  # After a power cut, what is recorded must have happened.
        write_atomically(record, json.dumps(applied).encode(), PRIVATE)
