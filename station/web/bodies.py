"""What comes with a request, within limits."""

from collections.abc import Awaitable, Callable
from typing import Annotated, TypeVar

from fastapi import Depends, HTTPException, Request
from pydantic import TypeAdapter, ValidationError

from station.core.commands import MAX_COMMAND_BYTES
from station.errors import explain

Body = TypeVar("Body")


def body_up_to(most_bytes: int) -> Callable[[Request], Awaitable[bytes]]:
    async def body(request: Request) -> bytes:
        """Stops reading just past the limit."""
        content = bytearray()
        async for chunk in request.stream():
            content += chunk
            if len(content) > most_bytes:
                break
        return bytes(content)

    return body


SmallBody = Annotated[bytes, Depends(body_up_to(MAX_COMMAND_BYTES))]


def parsed(body: bytes, kind: type[Body]) -> Body:
    if len(body) > MAX_COMMAND_BYTES:
        raise HTTPException(413, f"A request may have {MAX_COMMAND_BYTES} bytes at most.")
    try:
        return TypeAdapter(kind).validate_json(body)
    except ValidationError as error:
        raise HTTPException(422, explain(error)) from None


def sender(request: Request) -> str:
    return f"api {request.client.host if request.client else ''}"
