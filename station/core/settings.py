"""The settings that the core decides by."""

import re
import unicodedata
from datetime import time
from typing import Annotated, Literal, Self

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    TypeAdapter,
    ValidationInfo,
    field_validator,
    model_validator,
)

from station.spelling import as_keyword

FLAP_S = 7
SHAKE_S = 5
CLEAR_S = 20
HIDDEN = "***"

Plain = str | int | float | bool


def without_secret(values: dict[str, dict[str, Plain]]) -> dict[str, dict[str, Plain]]:
    """Some servers take a token as the user's name, so that is hidden too."""

    def hidden(key: str, value: Plain) -> Plain:
        if key == "notify" and value:
            return HIDDEN
        if key == "url" or "://" in str(value):
            return re.sub(r"(?s)^(\w+://)?.*@", rf"\1{HIDDEN}@", str(value))
        return value

    return {name: {k: hidden(k, v) for k, v in part.items()} for name, part in values.items()}


def _time_of_day(value: object) -> time:
    if isinstance(value, time):
        return value
    # A Chinese keyboard types at full width, and a phone puts a narrow space before "PM".
    text = unicodedata.normalize("NFKC", str(value)).strip().lower()
    spelled = re.fullmatch(r"(\d{1,2})(?: ?[:.h] ?(\d\d))?(?::00)? *(?:([ap])\.?m\.?)?", text)
    # A bare number could be hours or minutes, and 20.5 is not 20:50.
    if not isinstance(value, str) or not spelled or not (spelled[2] or spelled[3]):
        raise ValueError('should be a time of day in quotes, such as "20:30" or "8:30 pm"')
    hour = int(spelled[1])
    if spelled[3] and hour <= 12:
        hour = hour % 12 + (12 if spelled[3] == "p" else 0)
    return time(hour, int(spelled[2] or 0))


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, frozen=True, allow_inf_nan=False)

    @field_validator("*", mode="before")
    @classmethod
    def _needlessly_quoted(cls, value: object, about: ValidationInfo) -> object:
        kind = cls.model_fields[about.field_name or ""].annotation
        return (
            TypeAdapter(kind).validate_python(value)
            if isinstance(value, str) and kind in (int, float, bool)
            else value
        )


class TrapSettings(Section):
    trigger: Annotated[Literal["light", "clock"], BeforeValidator(as_keyword)] = Field(
        "light",
        title="Start by",
        description='"light" or "clock". The clock also serves when the sensor fails.',
    )
    dusk_lux: float = Field(
        10, gt=0, le=1000, title="Dusk (lux)", description="Night begins at this light or less."
    )
    dawn_lux: float = Field(
        200,
        le=20_000,
        title="Dawn (lux)",
        description="Night ends at this light. Keep it above the lamp's own glow.",
    )
    confirm_minutes: float = Field(
        3,
        ge=0,
        le=60,
        title="Confirm dusk and dawn (min)",
        description="How long dusk or dawn must last, to rule out headlights.",
    )
    start_time: Annotated[time, BeforeValidator(_time_of_day)] = Field(
        time(20), title="Start time", description="When a night by the clock begins, in local time."
    )
    hours: float = Field(
        9, gt=0, le=24, title="Hours a night", description="How long a night by the clock lasts."
    )
    interval_minutes: float = Field(
        30, le=720, title="Photo every (min)", description="From one photo to the next."
    )
    kill_minutes: float = Field(
        4, ge=1, le=30, title="Kill (min)", description="Heat before the kill flap opens."
    )
    dry_minutes: float = Field(
        10, ge=0, le=120, title="Dry (min)", description="Heat before the dry flap opens."
    )
    temperature_c: int = Field(
        85, ge=50, le=90, title="Temperature (°C)", description="Of both chambers."
    )
    preheat_minutes: float = Field(
        30,
        ge=1,
        le=60,
        title="Longest preheat (min)",
        description="Heaters that need longer are taken to be broken.",
    )
    rain_delay_minutes: float = Field(
        10,
        ge=0,
        le=240,
        title="Wait after rain (min)",
        description="How long it must be dry before trapping resumes.",
    )
    manual_minutes: float = Field(
        60,
        ge=1,
        le=720,
        title="Manual mode lasts (min)",
        description="Manual mode returns to auto this long after a command.",
    )

    @property
    def processing_s(self) -> float:
        """From the end of luring to an empty belt."""
        return 60 * (self.kill_minutes + self.dry_minutes) + 2 * FLAP_S + SHAKE_S + CLEAR_S

    @model_validator(mode="after")
    def _fit_together(self) -> Self:
        if self.dawn_lux <= self.dusk_lux:
            raise ValueError(f"dawn_lux = {self.dawn_lux:g} must be above dusk_lux")
        shortest = self.kill_minutes + self.dry_minutes + 1
        if self.interval_minutes < shortest:
            raise ValueError(
                f"interval_minutes = {self.interval_minutes:g} must be at least {shortest:g}, "
                "a minute more than kill_minutes and dry_minutes together"
            )
        return self
