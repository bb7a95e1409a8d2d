"""`POST /api/sim`: sets the weather."""

from fastapi import APIRouter

from station.web.bodies import SmallBody, parsed

from .world import Conditions, World


def sim_routes(world: World) -> APIRouter:
    routes = APIRouter()

    @routes.post("/sim")
    async def change(body: SmallBody) -> Conditions:
        given = parsed(body, Conditions).model_dump(exclude_unset=True)
        world.conditions = world.conditions.model_copy(update=given)
        return world.conditions

    return routes
