"""Generated from firmware_gd32/protocol.toml by `make protocol`. Do not edit."""

from dataclasses import dataclass
from struct import Struct
from typing import ClassVar, Self

PROTOCOL_HASH = 0x461F483A
BAUD = 115200
LEASE_MS = 4000
MAX_SET_POINT_C = 90
CUT_OFF_C = 105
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
FAULT_BITS = (
    "kill_overheated",
    "dry_overheated",
    "kill_probe",
    "dry_probe",
)
QUALITY_NAMES = (
    "absent",
    "good",
    "stale",
    "faulty",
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
}


@dataclass(frozen=True)
class Hello:
    TYPE: ClassVar[int] = 1
    LAYOUT: ClassVar[Struct] = Struct("<I")

    protocol_hash: int

    def pack(self) -> bytes:
        return self.LAYOUT.pack(
            self.protocol_hash,
        )

    @classmethod
    def unpack(cls, fields: bytes) -> Self:
        flat = cls.LAYOUT.unpack(fields)
        return cls(flat[0])


@dataclass(frozen=True)
class Identity:
    TYPE: ClassVar[int] = 2
    LAYOUT: ClassVar[Struct] = Struct("<I")

    protocol_hash: int

    def pack(self) -> bytes:
        return self.LAYOUT.pack(
            self.protocol_hash,
        )

    @classmethod
    def unpack(cls, fields: bytes) -> Self:
        flat = cls.LAYOUT.unpack(fields)
        return cls(flat[0])


@dataclass(frozen=True)
class Order:
    TYPE: ClassVar[int] = 3
    LAYOUT: ClassVar[Struct] = Struct("<HB")

    outputs: int
    set_point_c: int

    def pack(self) -> bytes:
        return self.LAYOUT.pack(
            self.outputs,
            self.set_point_c,
        )

    @classmethod
    def unpack(cls, fields: bytes) -> Self:
        flat = cls.LAYOUT.unpack(fields)
        return cls(flat[0], flat[1])


@dataclass(frozen=True)
class Report:
    TYPE: ClassVar[int] = 4
    LAYOUT: ClassVar[Struct] = Struct("<HHB8i8B")

    outputs: int
    faults: int
    service_switch: int
    values: tuple[int, ...]
    qualities: tuple[int, ...]

    def pack(self) -> bytes:
        return self.LAYOUT.pack(
            self.outputs,
            self.faults,
            self.service_switch,
            *self.values,
            *self.qualities,
        )

    @classmethod
    def unpack(cls, fields: bytes) -> Self:
        flat = cls.LAYOUT.unpack(fields)
        return cls(flat[0], flat[1], flat[2], flat[3:11], flat[11:19])


Message = Hello | Identity | Order | Report
MESSAGES: tuple[type[Message], ...] = (Hello, Identity, Order, Report)
