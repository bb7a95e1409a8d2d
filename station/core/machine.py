"""The trap's parts, and what the MCU reports of them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum, auto


class Actuator(StrEnum):
    """A flap that is on is open. A heater that is on is under its thermostat."""

    LAMP = auto()
    RAIN_FLAP = auto()
    KILL_FLAP = auto()
    DRY_FLAP = auto()
    CONVEYOR = auto()
    VIBRATOR = auto()
    FILL_LIGHT = auto()
    KILL_HEATER = auto()
    DRY_HEATER = auto()


HEATERS = frozenset({Actuator.KILL_HEATER, Actuator.DRY_HEATER})
NEVER_IN_RAIN = HEATERS | {Actuator.LAMP}
SAFE_STATE = frozenset({Actuator.RAIN_FLAP})


@dataclass(frozen=True)
class Sensors:
    """None where there is no good reading: a silent sensor never reads as zero."""

    lux: float | None = None
    rain: bool | None = None
    rain_mm: float | None = None
    air_c: float | None = None
    humidity_pct: float | None = None
    kill_c: float | None = None
    dry_c: float | None = None
    battery_v: float | None = None
    lamp_a: float | None = None
    wind_m_s: float | None = None
    wind_deg: float | None = None
    pressure_kpa: float | None = None


SENSOR_NAMES = {
    "lux": "Light",
    "rain": "Rain plate",
    "rain_mm": "Rain gauge",
    "air_c": "Air",
    "humidity_pct": "Humidity",
    "kill_c": "Kill chamber",
    "dry_c": "Drying chamber",
    "battery_v": "Battery",
    "lamp_a": "Lamp current",
    "wind_m_s": "Wind",
    "wind_deg": "Wind from",
    "pressure_kpa": "Air pressure",
}


@dataclass(frozen=True)
class Vitals:
    """The MCU itself."""

    uptime_s: int = 0
    reset: str = "power"
    time: datetime | None = None


@dataclass(frozen=True)
class Readings:
    """The MCU's answer to the order `ordered`."""

    ordered: frozenset[Actuator]
    outputs: frozenset[Actuator]
    faults: frozenset[str]
    service_switch: bool
    sensors: Sensors
    # For each sensor: good, stale, absent or faulty.
    qualities: Mapping[str, str] = field(default_factory=dict)
    warnings: frozenset[str] = frozenset()
    vitals: Vitals = Vitals()
