"""Writes the C and the Python side of protocol.toml. Run it with `make protocol`."""

import json
import struct
import tomllib
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

HERE = Path(__file__).parent
NOTICE = "Generated from firmware_gd32/protocol.toml by `make protocol`. Do not edit."
TYPES = {
    "u8": ("uint8_t", "B"),
    "u16": ("uint16_t", "H"),
    "u32": ("uint32_t", "I"),
    "i32": ("int32_t", "i"),
}

Definition = dict[str, Any]


@dataclass(frozen=True)
class Field:
    name: str
    c_type: str
    code: str
    per_sensor: bool


def _messages(definition: Definition) -> dict[str, list[Field]]:
    return {
        message: [
            Field(name, *TYPES[kind.removesuffix("[sensors]")], kind.endswith("[sensors]"))
            for name, kind in fields.items()
        ]
        for message, fields in definition["messages"].items()
    }


def _layout(fields: list[Field], definition: Definition) -> str:
    sensors = len(definition["sensors"])
    return "<" + "".join(f"{sensors if f.per_sensor else ''}{f.code}" for f in fields)


def _hash(definition: Definition) -> str:
    return f"0x{zlib.crc32(json.dumps(definition).encode()):08X}"


def c_header(definition: Definition) -> str:
    def enum(prefix: str, values: dict[str, Any]) -> list[str]:
        entries = [f"    {prefix}{name.upper()} = {value}," for name, value in values.items()]
        return ["enum {", *entries, "};", ""]

    def numbered(names: list[str], start: int = 0) -> dict[str, int]:
        return {name: n for n, name in enumerate(names, start)}

    messages = _messages(definition)
    lines = [f"/* {NOTICE} */", "#pragma once", "", "#include <stdint.h>", ""]
    lines += [f"#define PROTOCOL_HASH {_hash(definition)}u", ""]
    lines += enum("", definition["constants"])
    for mask, names in definition["bits"].items():
        lines += enum(f"{mask.upper()}_", {name: f"1 << {n}" for n, name in enumerate(names)})
    for kind, names in definition["enums"].items():
        lines += enum(f"{kind.upper()}_", numbered(names))
    lines += enum("SENSOR_", numbered([*definition["sensors"], "count"]))
    lines += enum("COUNTS_PER_", definition["sensors"])
    lines += enum("MESSAGE_", numbered(list(messages), start=1))
    for message, fields in messages.items():
        size = struct.calcsize(_layout(fields, definition))
        lines += [
            "typedef struct __attribute__((packed)) {",
            *(f"    {f.c_type} {f.name}{'[SENSOR_COUNT]' * f.per_sensor};" for f in fields),
            f"}} {message}_t;",
            f'_Static_assert(sizeof({message}_t) == {size}, "the wire has no padding");',
            "",
        ]
    lines += ["typedef union {", *(f"    {m}_t {m};" for m in messages), "} message_t;", ""]
    return "\n".join(lines)


def python_module(definition: Definition) -> str:
    def names(constant: str, values: list[str]) -> list[str]:
        return [f"{constant} = (", *(f'    "{value}",' for value in values), ")"]

    lines = [
        f'"""{NOTICE}"""',
        "",
        "from dataclasses import dataclass",
        "from struct import Struct",
    ]
    lines += ["from typing import ClassVar, Self", "", f"PROTOCOL_HASH = {_hash(definition)}"]
    lines += [f"{name.upper()} = {value}" for name, value in definition["constants"].items()]
    for mask, values in definition["bits"].items():
        lines += names(f"{mask.upper()}_BITS", values)
    for kind, values in definition["enums"].items():
        lines += names(f"{kind.upper()}_NAMES", values)
    scales = [f'    "{name}": {counts},' for name, counts in definition["sensors"].items()]
    lines += ["COUNTS_PER_UNIT = {", *scales, "}"]

    messages = _messages(definition)
    for number, (message, fields) in enumerate(messages.items(), start=1):
        taken, start = [], 0
        for field in fields:
            stop = start + (len(definition["sensors"]) if field.per_sensor else 1)
            taken.append(f"flat[{start}:{stop}]" if field.per_sensor else f"flat[{start}]")
            start = stop
        given = [f"{'*' * f.per_sensor}self.{f.name}" for f in fields]
        lines += [
            *("", "", "@dataclass(frozen=True)", f"class {message.title()}:"),
            f"    TYPE: ClassVar[int] = {number}",
            f'    LAYOUT: ClassVar[Struct] = Struct("{_layout(fields, definition)}")',
            "",
            *(f"    {f.name}: {'tuple[int, ...]' if f.per_sensor else 'int'}" for f in fields),
            *("", "    def pack(self) -> bytes:", "        return self.LAYOUT.pack("),
            *(f"            {value}," for value in given),
            "        )",
            *("", "    @classmethod", "    def unpack(cls, fields: bytes) -> Self:"),
            "        flat = cls.LAYOUT.unpack(fields)",
            f"        return cls({', '.join(taken)})",
        ]
    titles = [message.title() for message in messages]
    lines += ["", "", f"Message = {' | '.join(titles)}"]
    lines += [f"MESSAGES: tuple[type[Message], ...] = ({', '.join(titles)})", ""]
    return "\n".join(lines)


def generated() -> dict[Path, str]:
    definition = tomllib.loads((HERE / "protocol.toml").read_text("utf-8"))
    return {
        HERE / "core" / "protocol.h": c_header(definition),
        HERE.parent / "station" / "mcu" / "wire.py": python_module(definition),
    }


if __name__ == "__main__":
    for path, text in generated().items():
        path.write_text(text, "utf-8")
