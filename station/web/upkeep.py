"""The routes for looking after a station: settings, PIN, self-test, model, restart and shutdown."""

from typing import Annotated

from fastapi import APIRouter, Request
from pydantic import BaseModel, Field

from station.config.sections import Values
from station.records import Check
from station.vision.bundle import Manifest

from .backend import Backend, Ending
from .bodies import (
    SmallBody,
    body_up_to,
    described,
    described_bytes,
    parsed,
    sender,
    users_mistakes,
)
from .gate import at_most
from .records import Items

MOST_MODEL_BYTES = 100_000_000


class GivenPin(BaseModel):
    pin: Annotated[str, Field(max_length=20)]


class Power(BaseModel):
    action: Ending


def upkeep_routes(backend: Backend) -> APIRouter:
    routes, file, pin = APIRouter(), backend.settings_file, backend.pin

    @routes.get("/settings")
    def settings() -> Values:
        return file.current.shown()

    @routes.patch("/settings", dependencies=[at_most()], openapi_extra=described(Values))
    def change_settings(body: SmallBody, request: Request) -> Values:
        with users_mistakes():
            backend.change_settings(parsed(body, Values), sender(request))
        return file.current.shown()

    @routes.put(
        "/pin", status_code=204, dependencies=[at_most()], openapi_extra=described(GivenPin)
    )
    def set_pin(body: SmallBody) -> None:
        pin.set(parsed(body, GivenPin).pin)

    @routes.post("/pin/check", status_code=204, openapi_extra=described(GivenPin))
    def check_pin(body: SmallBody) -> None:
        pin.check(parsed(body, GivenPin).pin)

    @routes.post("/self-test", dependencies=[at_most()])
    def self_test() -> Items[Check]:
        return Items(items=backend.self_test())

    @routes.put(
        "/model",
        dependencies=[at_most()],
        openapi_extra=described_bytes("application/octet-stream"),
    )
    def install_model(
        bundle: Annotated[bytes, body_up_to(MOST_MODEL_BYTES, "A model")],
    ) -> Manifest:
        """The body is a model's ZIP. It is tried on a photo before it takes over."""
        with users_mistakes():
            return backend.install_model(bundle)

    @routes.post("/power", status_code=202, openapi_extra=described(Power))
    def power(body: SmallBody) -> None:
        backend.end(parsed(body, Power).action)

    return routes
