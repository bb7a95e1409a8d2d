"""`POST /api/sim`: sets the weather."""

from typing import Annotated

from fastapi import APIRouter, Depends, HTTPException
from pydantic import ValidationError

from station.errors import explain
from station.web.api import small_body

from .world import Conditions, World


def sim_routes(world: World) -> APIRouter:
    routes = APIRouter()

    @routes.post("/sim")
    async def change(body: Annotated[bytes, Depends(small_body)]) -> Conditions:
        try:
            given = Conditions.model_validate_json(body).model_dump(exclude_unset=True)
        except ValidationError as error:
            raise HTTPException(422, explain(error)) from None
        world.conditions = world.conditions.model_copy(update=given)
        return world.conditions

    return routes
