"""The settings file."""

import ipaddress
import shutil
import socket
import threading
from contextlib import suppress
from datetime import time
from pathlib import Path
from typing import Annotated, Literal, Self
from urllib.parse import urlsplit

import tomlkit
from pydantic import BeforeValidator, Field, ValidationError, model_validator

from station.core.settings import Section, TrapSettings, lower_case
from station.errors import StationError, explain
from station.files import read_toml, write_atomically

SETTINGS_FILE = "settings.toml"
LAST_GOOD_FILE = "settings.last-good.toml"
MISTAKEN_FILE = "settings.mistaken.toml"
# Changes to the others apply at the next start.
LIVE_SECTIONS = ("trap", "display")
PRIVATE = 0o600

Plain = str | int | float | bool


class StationSettings(Section):
    # It becomes a level of MQTT topics, so it cannot hold / + or #.
    id: str = Field(
        default_factory=lambda: socket.gethostname().partition(".")[0],
        pattern=r"^[\w.-]{1,64}$",
        title="Station name",
        description="Letters, digits, dot, dash and underscore. The host name by default.",
    )
    model: str = Field(
        "pests", title="Model", description="A shipped model, or the folder of your own."
    )


class McuSettings(Section):
    port: str = Field(
        "/dev/serial0",
        pattern=r"^[^\x00]+$",
        title="Serial port",
        description="The UART to the MCU.",
    )
    wind_in_hundredths: bool = Field(
        False,
        title="Wind in 0.01 m/s",
        description="For a weather head that counts wind in 0.01 m/s, not in 0.1.",
    )


class WebSettings(Section):
    host: str = Field(
        "local",
        title="Listen on",
        description='"local" for Wi-Fi, Ethernet and the Pi itself, or one address.',
    )
    port: int = Field(8080, ge=0, le=65535, title="Port", description="Of the page and the API.")


class DisplaySettings(Section):
    language: Annotated[Literal["en", "zh"], BeforeValidator(lower_case)] = Field(
        "en",
        title="Language",
        description='Of the touchscreen: "en" for English, "zh" for Chinese.',
    )
    upside_down: bool = Field(
        False, title="Upside down", description="Turns the touchscreen's picture by 180°."
    )
    dim_minutes: float = Field(
        2,
        ge=0.1,
        le=60,
        title="Dark after (min)",
        description="The touchscreen goes dark this long after a touch.",
    )


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


class MqttSettings(Section):
    url: str = Field(
        "", title="Broker", description="mqtts://user:password@host:8883, or empty for no MQTT."
    )
    ca_file: str = Field(
        "", title="CA file", description="The broker's CA, if the system does not trust it."
    )
    allow_plain: bool = Field(
        False,
        title="Allow unencrypted",
        description="Allows mqtt:// to another machine, unencrypted.",
    )

    @model_validator(mode="after")
    def _usable(self) -> Self:
        if not self.url:
            return self
        try:
            parts = urlsplit(self.url)
            sound = parts.scheme in ("mqtt", "mqtts") and parts.port != 0
            host = (parts.hostname or "").encode("idna").decode()
        except ValueError:
            sound = False
        if not sound or not host:
            raise ValueError("url should look like mqtts://user:password@host:8883")
        if parts.scheme == "mqtt" and not self.allow_plain and not _is_loopback(host):
            raise ValueError(
                f"mqtt:// would let anyone on the way to {host} command the trap. "
                "Use mqtts://, or set mqtt.allow_plain = true"
            )
        return self


class Settings(Section):
    format: Literal[1] = 1
    station: StationSettings = Field(default_factory=StationSettings)
    trap: TrapSettings = TrapSettings()
    display: DisplaySettings = DisplaySettings()
    mcu: McuSettings = McuSettings()
    web: WebSettings = WebSettings()
    mqtt: MqttSettings = MqttSettings()

    def with_options(self, options: dict[str, dict[str, object]]) -> "Settings":
        """With other values, by section and key. None means not given."""
        merged = self.model_dump()
        for section, values in options.items():
            if not isinstance(merged.get(section), dict):
                raise StationError(f"{section!r:.60} is no section of the settings.")
            merged[section] |= {key: value for key, value in values.items() if value is not None}
        try:
            return Settings.model_validate(merged)
        except ValidationError as error:
            raise StationError(explain(error)) from None


def plain(value: Plain | time) -> Plain:
    """A setting as TOML and JSON hold it."""
    return f"{value:%H:%M}" if isinstance(value, time) else value


def template() -> str:
    """Every setting at its default, commented out, under its description."""
    lines = ["# Remove the # before a setting to change it.", "format = 1"]
    for name, section in Settings():
        if isinstance(section, Section):
            lines += ["", f"[{name}]"]
            for key, value in section:
                lines.append(f"## {type(section).model_fields[key].description}")
                lines.append(f"# {key} = {tomlkit.item(plain(value)).as_string()}")
    return "\n".join(lines) + "\n"


def _read(path: Path) -> tuple[Settings, bytes]:
    settings, content = read_toml(path, Settings)
    if not content.strip():  # What a power cut or a full card leaves of an edit.
        raise StationError(f"{path} is empty. For the defaults, write `format = 1` in it.")
    return settings, content


class SettingsFile:
    """`current` is always usable. `mistake` says why it is not what the file holds."""

    def __init__(self, folder: Path) -> None:
        self._path, self._last_good = folder / SETTINGS_FILE, folder / LAST_GOOD_FILE
        try:
            self.current, self._kept = _read(self._last_good)
        except StationError:
            self.current, self._kept = Settings(), b""
        if not self._path.exists():
            write_atomically(self._path, self._kept or template().encode(), PRIVATE)
        self.mistake: str | None = None
        self._lock = threading.RLock()
        self.reload()

    def change(self, changes: dict[str, dict[str, object]]) -> None:
        """All of them or none. The file keeps its comments."""
        with self._lock:
            self.reload()
            wanted = self.current.with_options(changes)
            document = tomlkit.parse(self._kept.decode("utf-8-sig") or template())
            for section, values in changes.items():
                for key in values:
                    value = plain(getattr(getattr(wanted, section), key))
                    document.setdefault(section, {})[key] = value
            try:
                if self.mistake and self._path.exists():  # Someone's edit, and not ours to lose.
                    shutil.copy(self._path, self._path.with_name(MISTAKEN_FILE))
                write_atomically(self._path, document.as_string().encode(), PRIVATE)
            except OSError as error:
                raise StationError(f"The settings cannot be saved: {error.strerror}.") from None
            self.reload()

    def reload(self) -> None:
        with self._lock:
            self._reload()

    def _reload(self) -> None:
        try:
            self.current, content = _read(self._path)
        except StationError as error:
            self.mistake = f"{error} The {'last good' if self._kept else 'default'} settings apply."
            return
        self.mistake = None
        if content != self._kept:
            with suppress(OSError):  # The store reports a full disk, and this is tried again.
                write_atomically(self._last_good, content, PRIVATE)
                self._kept = content
