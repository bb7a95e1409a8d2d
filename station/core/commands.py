"""What an operator can ask for, and the answers."""

from enum import StrEnum, auto
from typing import Annotated, Literal, NamedTuple
from uuid import uuid4

from pydantic import AwareDatetime, BaseModel, ConfigDict, Field, JsonValue, TypeAdapter

from .machine import Actuator
from .settings import Plain, without_secret

MAX_COMMAND_BYTES = 4096
PIN, SHA256 = r"^[0-9]{4,8}$", r"^[0-9a-f]{64}$"


class Mode(StrEnum):
    AUTO = auto()
    MANUAL = auto()


class Envelope(BaseModel):
    """What all commands share. It can be read from one that is otherwise wrong."""

    model_config = ConfigDict(strict=True, frozen=True)

    id: str = Field(default_factory=lambda: uuid4().hex, pattern=r"^[^\x00-\x1f\x7f-\x9f]{1,128}$")


class _Command(Envelope):
    model_config = ConfigDict(extra="forbid")

    format: Literal[1] = 1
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


class ChangeSettings(_Command):
    action: Literal["settings"] = "settings"
    changes: dict[str, dict[str, Plain]]


class SetPin(_Command):
    action: Literal["set_pin"] = "set_pin"
    pin: str = Field(pattern=PIN)


class Power(_Command):
    action: Literal["restart", "shutdown"]


class Examine(_Command):
    action: Literal["self_test", "diagnostics"]


class SendPhoto(_Command):
    action: Literal["send_photo"] = "send_photo"
    capture: str


class Install(_Command):
    action: Literal["install_model", "update"]
    file: str = Field(pattern=SHA256, description="The SHA-256 of a file in the cloud.")


class LearnMarks(_Command):
    action: Literal["learn_marks"] = "learn_marks"
    capture: str = Field(description="A photo of the empty belt.")


Command = SetMode | Capture | Trap | SetActuator
"""For the trap itself, so the core decides."""
Errand = ChangeSettings | SetPin | Power | Examine | SendPhoto | Install | LearnMarks
"""For the station around it."""
AnyCommand = Annotated[Command | Errand, Field(discriminator="action")]
COMMAND: TypeAdapter[Command | Errand] = TypeAdapter(AnyCommand)


def as_logged(command: Command | Errand) -> str:
    """Its JSON, without secrets."""
    if isinstance(command, ChangeSettings):
        command = command.model_copy(update={"changes": without_secret(command.changes)})
    return command.model_dump_json(exclude_none=True, exclude={"format", "pin"})


class Answer(BaseModel):
    """`accepted` is always followed by `done` or `failed`."""

    model_config = ConfigDict(frozen=True)

    format: Literal[1] = Field(1, description="Left out while it is 1.")
    id: str | None
    status: Literal["accepted", "rejected", "done", "failed"]
    reason: str | None = None
    capture: str | None = None
    result: JsonValue = None
    repeated: bool = False

    def as_json(self) -> str:
        return self.model_dump_json(exclude_defaults=True)


class Receipt(NamedTuple):
    """A command's first answer. Only a recorded one is on its way to the uplink."""

    kind: Literal["recorded", "repeated", "malformed", "too_large", "unrecordable", "too_many"]
    answer: Answer
    # Past a limit: how long the sender should wait, and whether saying so is still worth the data.
    wait_s: int = 0
    is_answered: bool = True
