"""The species behind the model's classes, with their degree-day constants."""

import re
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, RootModel, ValidationError, model_validator

from station.core.settings import Section
from station.errors import StationError, explain
from station.reading import read_toml
from station.spelling import as_key, as_keyword, tidied

SPECIES_FILE = "species.toml"
Method = Literal["average", "modified", "sine", "sine_intermediate"]
# No insect starts to develop outside these, so a base beyond them is in the other unit.
LIKELY_BASES = {"C": (0, 25), "F": (32, 77)}


def spoken(name: str) -> str:
    words = name.replace("_", " ")
    return words[:1].upper() + words[1:]


def _unit(value: object) -> object:
    return as_key(value).upper().removeprefix("°") if isinstance(value, str) else value


def _unquoted(value: object) -> object:
    is_number = isinstance(value, str) and re.fullmatch(r"\s*\d+(\.\d+)?\s*", value)
    return float(str(value)) if is_number else value


Degrees = Annotated[float | None, BeforeValidator(_unquoted)]


class Stage(Section):
    name: str = Field(min_length=1, max_length=80)
    at: float = Field(ge=0)
    until: Degrees = None
    """With this, the stage is a time to scout."""

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.until is not None and self.until <= self.at:
            raise ValueError(f"until = {self.until:g} must be above at = {self.at:g}")
        return self


class Species(Section):
    label: str = Field(min_length=1)
    """The model's class that it is counted under."""
    name: str = Field(min_length=1, max_length=80)
    scientific_name: str = ""
    source: str = ""
    unit: Annotated[Literal["C", "F"], BeforeValidator(_unit)] = "C"
    base: Degrees = None
    cap: Degrees = None
    method: Annotated[Method, BeforeValidator(as_keyword)] = "average"
    after_flight: list[Stage] = Field(default_factory=list)
    from_january: list[Stage] = Field(default_factory=list)
    """With these, an entered total counts from 1 January, and without, from a flight's start."""
    january_source: str = ""

    @model_validator(mode="after")
    def _usable(self) -> Self:
        has_stages = bool(self.after_flight or self.from_january)
        if self.base is None:
            if has_stages:
                raise ValueError("base is missing, and the stages count from it")
            return self
        lowest, highest = LIKELY_BASES[self.unit]
        if not lowest <= self.base <= highest:
            raise ValueError(f"base = {self.base:g} is not likely in °{self.unit}, so check unit")
        if self.cap is not None and self.cap <= self.base:
            raise ValueError(f"cap = {self.cap:g} must be above base = {self.base:g}")
        if not has_stages:
            raise ValueError("base needs stages, in after_flight or from_january")
        if not self.source.strip():
            raise ValueError("source is missing, and advice always names one")
        return self


Tables = dict[str, dict[str, object]]
Saved = RootModel[Annotated[dict[str, object], BeforeValidator(tidied)]]


@cache
def _shipped() -> Tables:
    return read_toml(Path(__file__).with_name(SPECIES_FILE), RootModel[Tables])[0].root


def _over_shipped(key: str, own: dict[str, object]) -> dict[str, object]:
    shipped = _shipped().get(key, {})
    if "base" in shipped:
        if _unit(own.get("unit", shipped["unit"])) != shipped["unit"]:
            # Its constants are in the other unit, and would be misread.
            shipped = {k: v for k, v in shipped.items() if k.endswith(("label", "name"))}
        elif own.keys() & {"base", "cap", "method", "after_flight", "from_january"}:
            changed = f", changed in {SPECIES_FILE}"
            shipped = shipped | {k: f"{v}{changed}" for k, v in shipped.items() if "source" in k}
    # A class of the user's own model stays as it is spelled.
    if (label := as_keyword(own.get("label"))) in [one["label"] for one in _shipped().values()]:
        own = own | {"label": label}
    return {"name": spoken(key), "label": key} | shipped | own


def load_species(folder: Path | None = None) -> dict[str, Species]:
    """The shipped species, and over them those of the folder's species.toml, key by key."""
    path, own = (folder or Path()) / SPECIES_FILE, Tables()
    if folder and path.exists():
        for key, table in read_toml(path, Saved)[0].root.items():
            if not isinstance(table, dict):
                raise StationError(f"{path}: {key} must stand under a [species_name] of its own.")
            own[key] = table
    tables = {key: _over_shipped(key, own.get(key, {})) for key in _shipped() | own}
    try:
        return RootModel[dict[str, Species]].model_validate(tables).root
    except ValidationError as error:
        raise StationError(f"{path}: {explain(error)}") from None


def candidates(species: Mapping[str, Species]) -> dict[str, list[str]]:
    """For each class, the species that it may stand for."""
    by_label: dict[str, list[str]] = {}
    for key, one in species.items():
        by_label.setdefault(one.label, []).append(key)
    return by_label


def local_species(species: Mapping[str, Species], choices: Mapping[str, str]) -> dict[str, str]:
    """For each class, the species that was chosen, or its only one."""
    return {
        label: keys[0] if len(keys) == 1 else choices[label]
        for label, keys in candidates(species).items()
        if len(keys) == 1 or choices.get(label) in keys
    }
