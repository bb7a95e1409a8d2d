"""Every setting, with its limits and its description."""

import ipaddress
import socket
from collections.abc import Mapping
from contextlib import suppress
from datetime import time
from typing import Annotated, ClassVar, Literal, Self
from urllib.parse import urlsplit

from pydantic import BeforeValidator, Field, ValidationError, model_validator

from station.core.settings import HIDDEN, Plain, Section, TrapSettings, without_secret
from station.errors import StationError, explain
from station.spelling import as_keyword

# Changes to the others apply at the next start.
LIVE_SECTIONS = ("trap", "display", "mqtt", "cloud", "alerts")
LOWEST_FREE_PORT = 1024

Changes = Mapping[str, Mapping[str, object]]
Values = dict[str, dict[str, Plain]]


def _degrees(most: int) -> BeforeValidator:
    def checked(value: object) -> str:
        text = str(value).strip().replace(",", ".").replace("\u2212", "-").removesuffix("°")
        with suppress(ValueError):
            if not text or abs(float(text)) <= most:
                return text
        raise ValueError(f"should be degrees from -{most} to {most}, such as 41.88")

    return BeforeValidator(checked)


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
    place: str = Field("", max_length=100, title="Place", description="Where it stands, in words.")
    latitude: Annotated[str, _degrees(90)] = Field(
        "", title="Latitude", description="In degrees, negative in the south."
    )
    longitude: Annotated[str, _degrees(180)] = Field(
        "", title="Longitude", description="In degrees, negative in the west."
    )

    @property
    def position(self) -> tuple[float | None, float | None]:
        latitude, longitude = (float(x) if x else None for x in (self.latitude, self.longitude))
        return latitude, longitude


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
    host: Annotated[str, BeforeValidator(as_keyword)] = Field(
        "local",
        title="Listen on",
        description='"local" for Wi-Fi, Ethernet and the Pi itself, or one address.',
    )
    port: int = Field(8080, ge=0, le=65535, title="Port", description="Of the page and the API.")


class DisplaySettings(Section):
    language: Annotated[Literal["en", "zh"], BeforeValidator(as_keyword)] = Field(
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


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


class _Server(Section):
    name: ClassVar[str]
    plain_scheme: ClassVar[str]
    example: ClassVar[str]

    url: str
    ca_file: str = Field(
        "",
        pattern=r"^[^\x00]*$",
        title="CA file",
        description="The server's CA, if the system does not trust it.",
    )
    allow_plain: bool = Field(
        False,
        title="Allow unencrypted",
        description="Allows a connection to another machine without encryption.",
    )

    @model_validator(mode="after")
    def _usable(self) -> Self:
        if not self.url:
            return self
        scheme = self.plain_scheme
        try:
            parts = urlsplit(self.url)
            sound = parts.scheme in (scheme, f"{scheme}s") and parts.port != 0
            host = (parts.hostname or "").encode("idna").decode()
        except ValueError:
            sound = False
        # A / in a password would make the rest of it the path, and its start the host.
        if not sound or not host or "@" in parts.path + parts.query + parts.fragment:
            raise ValueError(f"url should look like {self.example}")
        if parts.scheme == scheme and not self.allow_plain and not is_loopback(host):
            raise ValueError(
                f"{scheme}:// would let anyone on the way to {host} command the trap. "
                f"Use {scheme}s://, or set {self.name}.allow_plain = true"
            )
        return self


class MqttSettings(_Server):
    name, plain_scheme, example = "mqtt", "mqtt", "mqtts://user:password@host:8883"

    url: str = Field("", title="Broker", description=f"{example}, or empty for no MQTT.")
    profile: Annotated[
        Literal["plain", "cloud", "home_assistant", "thingsboard"], BeforeValidator(as_keyword)
    ] = Field(
        "plain",
        title="Broker is for",
        description='"plain", "cloud" (the fleet server), "home_assistant" or "thingsboard".',
    )


class CloudSettings(_Server):
    name, plain_scheme, example = "cloud", "http", "https://token@host"

    url: str = Field("", title="Fleet server", description=f"{example}, or empty for none.")
    photos: Annotated[Literal["preview", "full", "none"], BeforeValidator(as_keyword)] = Field(
        "preview", title="Photos to send", description='"preview", "full" or "none".'
    )
    budget_mb: float = Field(
        500,
        ge=0,
        le=1_000_000,
        title="Data a month (MB)",
        description="Photos shrink and then wait to keep within it. Counts always pass.",
    )


class AlertSettings(Section):
    notify: str = Field(
        "", title="Send alerts to", description="Apprise addresses, with spaces between them."
    )


class Settings(Section):
    format: Literal[1] = 1
    station: StationSettings = Field(default_factory=StationSettings)
    trap: TrapSettings = TrapSettings()
    display: DisplaySettings = DisplaySettings()
    mcu: McuSettings = McuSettings()
    web: WebSettings = WebSettings()
    mqtt: MqttSettings = MqttSettings()
    cloud: CloudSettings = CloudSettings()
    alerts: AlertSettings = AlertSettings()

    def with_options(self, options: Changes) -> "Settings":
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

    def values(self) -> Values:
        sections = ((name, part) for name, part in self if isinstance(part, Section))
        return {name: {key: plain(value) for key, value in part} for name, part in sections}

    def shown(self) -> Values:
        return without_secret(self.values())

    def differences(self, given: Values) -> Values:
        """What a user's values would change. A hidden secret that comes back changes nothing."""
        shown, changes = self.shown(), Values()
        for name, values in given.items():
            for key, value in values.items():
                if value != shown.get(name, {}).get(key):
                    changes.setdefault(name, {})[key] = value
                    if HIDDEN in str(value):
                        raise StationError("Type the whole address again, with its secret.")
        # The service could never listen there, and then no page could undo it.
        port = self.with_options(changes).web.port
        if "port" in changes.get("web", {}) and port < LOWEST_FREE_PORT:
            raise StationError(f"The port must be {LOWEST_FREE_PORT} or more.")
        return changes


def plain(value: Plain | time) -> Plain:
    """A setting as TOML and JSON hold it."""
    return f"{value:%H:%M}" if isinstance(value, time) else value
