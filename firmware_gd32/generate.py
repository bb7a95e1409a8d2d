"""Writes all that follows from protocol.toml and pins.toml. Run it with `make protocol`."""

import json
import re
import struct
import tomllib
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

HERE = Path(__file__).parent
NOTICE = "Generated from the TOML files in firmware_gd32 by `make protocol`. Do not edit."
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


def _messages(definition: Definition) -> dict[str, list[Field]]:
    return {
        message: [Field(name, *TYPES[kind]) for name, kind in fields.items()]
        for message, fields in definition["messages"].items()
    }


def _layout(fields: list[Field]) -> str:
    return "<" + "".join(field.code for field in fields)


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
        size = struct.calcsize(_layout(fields))
        lines += [
            "typedef struct __attribute__((packed)) {",
            *(f"    {f.c_type} {f.name};" for f in fields),
            f"}} {message}_t;",
            f'_Static_assert(sizeof({message}_t) == {size}, "the wire has no padding");',
            "",
        ]
    lines += ["typedef union {", *(f"    {m}_t {m};" for m in messages), "} message_t;", ""]
    return "\n".join(lines)


def python_module(definition: Definition) -> str:
    def names(constant: str, values: list[str]) -> list[str]:
        return [f"{constant} = (", *(f'    "{value}",' for value in values), ")"]

    lines = [f'"""{NOTICE}"""', "", "from struct import Struct"]
    lines += ["from typing import NamedTuple", "", f"PROTOCOL_HASH = {_hash(definition)}"]
    lines += [f"{name.upper()} = {value}" for name, value in definition["constants"].items()]
    for mask, values in definition["bits"].items():
        lines += names(f"{mask.upper()}_BITS", values)
    for kind, values in definition["enums"].items():
        lines += names(f"{kind.upper()}_NAMES", values)
    scales = [f'    "{name}": {counts},' for name, counts in definition["sensors"].items()]
    lines += ["COUNTS_PER_UNIT = {", *scales, "}"]

    messages = _messages(definition)
    for message, fields in messages.items():
        lines += [
            *("", "", f"class {message.title()}(NamedTuple):"),
            *(f"    {field.name}: int" for field in fields),
        ]
    titles = [message.title() for message in messages]
    lines += ["", "", f"Message = {' | '.join(titles)}"]
    layouts = [f'    {m.title()}: Struct("{_layout(fields)}"),' for m, fields in messages.items()]
    lines += ["# In the order of their types, which count from 1."]
    lines += ["LAYOUTS: dict[type[Message], Struct] = {", *layouts, "}", ""]
    return "\n".join(lines)


def wiring() -> dict[str, list[str]]:
    pins: dict[str, list[str]] = tomllib.loads((HERE / "pins.toml").read_text("utf-8"))["pins"]
    return pins


def pins_header(definition: Definition) -> str:
    """A pin is 16 times its port's number, plus its own."""
    lines = [f"/* {NOTICE} */", "#pragma once", "", "enum {"]
    for name, (pin, _, _) in wiring().items():
        lines.append(f"    PIN_{name.upper()} = {16 * 'AB'.index(pin[1]) + int(pin[2:])},")
    modes = [f"{{PIN_{name.upper()}, MODE_{pin[1].upper()}}}" for name, pin in wiring().items()]
    lines += ["};", "", " \\\n    ".join(["#define PIN_MODES", *(f"{mode}," for mode in modes)])]
    for mask in ("output", "guard"):
        pins = (f"PIN_{name.upper()}," for name in definition["bits"][mask])
        lines += ["", " \\\n    ".join([f"#define {mask.upper()}_PINS", *pins])]
    return "\n".join([*lines, ""])


def with_pin_table(page: str) -> str:
    rows = [f"| {pin} | `{name}` | {wired} |\n" for name, (pin, _, wired) in wiring().items()]
    return re.sub(r"(\| P[AB]\d+ \|.*\n)+", "".join(rows), page, count=1)


def generated() -> dict[Path, str]:
    definition = tomllib.loads((HERE / "protocol.toml").read_text("utf-8"))
    page = HERE.parent / "docs" / "hardware.md"
    return {
        page: with_pin_table(page.read_text("utf-8")),
        HERE / "board" / "pins.h": pins_header(definition),
        HERE / "core" / "protocol.h": c_header(definition),
        HERE.parent / "station" / "mcu" / "wire.py": python_module(definition),
    }


if __name__ == "__main__":
    for path, text in generated().items():
        path.write_text(text, "utf-8")
