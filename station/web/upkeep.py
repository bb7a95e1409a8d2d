"""The routes for looking after a station: settings, PIN, self-test, data, restart and shutdown."""

import re
from typing import Annotated

from fastapi import APIRouter, HTTPException, Request, Response
from pydantic import BaseModel, Field

from station.config import Plain, Settings, plain
from station.core.settings import Section
from station.errors import StationError
from station.records import Check

from .backend import Backend, Ending
from .bodies import SmallBody, parsed, sender
from .download import data_zip
from .secrets import Pin

HIDDEN = "***"
LOWEST_FREE_PORT = 1024
Values = dict[str, dict[str, Plain]]


class Checks(BaseModel):
    items: list[Check]


class GivenPin(BaseModel):
    pin: Annotated[str, Field(max_length=20)]


class Power(BaseModel):
    action: Ending


def shown_settings(settings: Settings) -> Values:
    sections = ((name, part) for name, part in settings if isinstance(part, Section))
    values = {name: {key: plain(value) for key, value in part} for name, part in sections}
    # Some brokers take a token as the user's name, so that is hidden too.
    values["mqtt"]["url"] = re.sub("//.*@", f"//{HIDDEN}@", settings.mqtt.url)
    return values


def upkeep_routes(backend: Backend, pin: Pin) -> APIRouter:
    routes, file = APIRouter(), backend.settings_file

    @routes.get("/settings")
    def settings() -> Values:
        return shown_settings(file.current)

    @routes.patch("/settings")
    def change_settings(body: SmallBody, request: Request) -> Values:
        shown = shown_settings(file.current)
        changes: dict[str, dict[str, object]] = {
            name: {
                key: value for key, value in given.items() if value != shown.get(name, {}).get(key)
            }
            for name, given in parsed(body, Values).items()
        }
        if HIDDEN in str(changes.get("mqtt", {}).get("url")):
            raise HTTPException(422, "Type the broker's user and password again.")
        try:
            # The service could never listen there, and then nothing here could undo it.
            port = file.current.with_options(changes).web.port
            if "port" in changes.get("web", {}) and port < LOWEST_FREE_PORT:
                raise StationError(f"The port must be {LOWEST_FREE_PORT} or more.")
            file.change(changes)
        except StationError as error:
            raise HTTPException(422, str(error)) from None
        if keys := [f"{name}.{key}" for name, values in changes.items() for key in values]:
            backend.note_change("settings", f"{', '.join(keys)} by {sender(request)}")
        return shown_settings(file.current)

    @routes.put("/pin", status_code=204)
    def set_pin(body: SmallBody) -> None:
        pin.set(parsed(body, GivenPin).pin)

    @routes.post("/pin/check", status_code=204)
    def check_pin(body: SmallBody) -> None:
        pin.check(parsed(body, GivenPin).pin)

    @routes.post("/self-test")
    def self_test() -> Checks:
        return Checks(items=backend.self_test())

    @routes.get("/data.zip")
    def download() -> Response:
        return Response(data_zip(backend.store), media_type="application/zip")

    @routes.post("/power", status_code=202)
    def power(body: SmallBody) -> None:
        backend.end(parsed(body, Power).action)

    return routes
