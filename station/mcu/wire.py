"""Generated from the TOML files in firmware_gd32 by `make protocol`. Do not edit."""

from struct import Struct
from typing import NamedTuple

PROTOCOL_HASH = 0x700A86A7
BAUD = 115200
LEASE_MS = 4000
MAX_SET_POINT_C = 90
CUT_OFF_C = 105
PATIENCE_STEP_MIN = 15
OUTPUT_BITS = (
    "lamp",
    "rain_flap",
    "kill_flap",
    "dry_flap",
    "conveyor",
    "vibrator",
    "fill_light",
    "kill_heater",
    "dry_heater",
)
GUARD_BITS = (
    "heat_relay",
    "pi_off",
)
FAULT_BITS = (
    "kill_overheated",
    "dry_overheated",
    "kill_stuck",
    "dry_stuck",
    "kill_cold",
    "dry_cold",
    "kill_probe",
    "dry_probe",
    "battery_low",
    "motor_too_long",
    "night_too_long",
)
WARNING_BITS = (
    "lamp_dead",
    "watchdog",
    "pi_restarted",
    "crystal",
    "clock_crystal",
)
QUALITY_NAMES = (
    "absent",
    "good",
    "stale",
    "faulty",
)
RESET_NAMES = (
    "power",
    "pin",
    "watchdog",
)
COUNTS_PER_UNIT = {
    "lux": 10,
    "rain": 1,
    "rain_mm": 100,
    "air_c": 100,
    "humidity_pct": 100,
    "kill_c": 100,
    "dry_c": 100,
    "battery_v": 1000,
    "lamp_a": 1000,
    "wind_m_s": 10,
    "wind_deg": 1,
    "pressure_kpa": 10,
}


class Hello(NamedTuple):
    protocol_hash: int


class Identity(NamedTuple):
    protocol_hash: int


class Order(NamedTuple):
    outputs: int
    set_point_c: int
    patience: int


class Report(NamedTuple):
    outputs: int
    faults: int
    warnings: int
    service_switch: int


class Reading(NamedTuple):
    sensor: int
    quality: int
    value: int


class Vitals(NamedTuple):
    uptime_s: int
    reset: int


class Rtc(NamedTuple):
    time_s: int


Message = Hello | Identity | Order | Report | Reading | Vitals | Rtc
# In the order of their types, which count from 1.
LAYOUTS: dict[type[Message], Struct] = {
    Hello: Struct("<I"),
    Identity: Struct("<I"),
    Order: Struct("<HBB"),
    Report: Struct("<HHBB"),
    Reading: Struct("<BBi"),
    Vitals: Struct("<IB"),
    Rtc: Struct("<I"),
}
