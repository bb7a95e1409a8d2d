"""What an operator can ask for, and the answers."""

from enum import StrEnum, auto
from typing import Annotated, Literal, NamedTuple
from uuid import uuid4

from pydantic import AwareDatetime, BaseModel, ConfigDict, Field, TypeAdapter

from .machine import Actuator

MAX_COMMAND_BYTES = 4096


class Mode(StrEnum):
    AUTO = auto()
    MANUAL = auto()


class Envelope(BaseModel):
    """What all commands share. It can be read from one that is otherwise wrong."""

    model_config = ConfigDict(strict=True, frozen=True)

    id: str = Field(default_factory=lambda: uuid4().hex, pattern=r"^[^\p{C}]{1,128}$")


class _Command(Envelope):
    model_config = ConfigDict(extra="forbid")

    expires: AwareDatetime | None = None


class SetMode(_Command):
    action: Literal["set_mode"] = "set_mode"
    mode: Mode


class Capture(_Command):
    action: Literal["capture"] = "capture"


class Trap(_Command):
    action: Literal["trap"] = "trap"
    on: bool


class SetActuator(_Command):
    action: Literal["actuator"] = "actuator"
    name: Actuator
    on: bool


Command = SetMode | Capture | Trap | SetActuator
COMMAND: TypeAdapter[Command] = TypeAdapter(Annotated[Command, Field(discriminator="action")])


class Answer(BaseModel):
    """`accepted` is always followed by `done` or `failed`."""

    model_config = ConfigDict(frozen=True)

    id: str | None
    status: Literal["accepted", "rejected", "done", "failed"]
    reason: str | None = None
    capture: str | None = None
    repeated: bool = False

    def as_json(self) -> str:
        return self.model_dump_json(exclude_defaults=True)


class Receipt(NamedTuple):
    """A command's first answer. Only a recorded one is on its way to the uplink."""

    kind: Literal["recorded", "repeated", "malformed", "too_large", "unrecordable"]
    answer: Answer
