"""What comes with a request, within limits."""

import asyncio
from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Annotated, Any, TypeVar

from fastapi import Depends, HTTPException, Request
from pydantic import TypeAdapter, ValidationError
from starlette.requests import ClientDisconnect

from station.core.commands import MAX_COMMAND_BYTES
from station.errors import StationError, Unavailable, explain
from station.limits import Share, TooMany

from .connections import PATIENCE_S
from .gate import address

Body = TypeVar("Body")
MOST_BYTES_UNDER_WAY = 130_000_000
_uploads = Share(MOST_BYTES_UNDER_WAY)
_adapter = cache(TypeAdapter)


def _too_large(what: str, most_bytes: int) -> HTTPException:
    size = f"{most_bytes} bytes" if most_bytes % 10**6 else f"{most_bytes // 10**6} MB"
    return HTTPException(413, f"{what} may have {size} at most.")


async def _chunks(request: Request) -> AsyncIterator[bytes]:
    stream = request.stream()
    try:
        while chunk := await asyncio.wait_for(anext(stream), PATIENCE_S):
            yield chunk
    except ClientDisconnect:
        raise HTTPException(400, "The request was cut short.") from None
    except TimeoutError:
        raise HTTPException(408, f"Nothing has come for {PATIENCE_S} s.") from None


def _announced_bytes(request: Request) -> int | None:
    length = request.headers.get("content-length")
    return None if length is None or "transfer-encoding" in request.headers else int(length)


async def chunks_up_to(request: Request, most_bytes: int, what: str) -> AsyncIterator[bytes]:
    """A body that says it is too large is refused unread."""
    if (_announced_bytes(request) or 0) > most_bytes:
        raise _too_large(what, most_bytes)
    size = 0
    async for chunk in _chunks(request):
        if (size := size + len(chunk)) > most_bytes:
            raise _too_large(what, most_bytes)
        yield chunk


def body_up_to(most_bytes: int, what: str = "A request") -> Any:  # noqa: ANN401
    """A dependency, for a route behind a login. One user's bodies share a limit on memory."""

    async def body(request: Request) -> AsyncIterator[bytes]:
        with _uploads.holding(
            request.state.user, min(_announced_bytes(request) or most_bytes, most_bytes)
        ):
            yield b"".join([chunk async for chunk in chunks_up_to(request, most_bytes, what)])

    return Depends(body)


async def _small_body(request: Request) -> bytes:
    """Stops reading just past the limit, which is for whoever parses it to refuse."""
    content = b""
    async for chunk in _chunks(request):
        if len(content := content + chunk) > MAX_COMMAND_BYTES:
            break
    return content


SmallBody = Annotated[bytes, Depends(_small_body)]


def parsed(body: bytes, kind: type[Body], most_bytes: int = MAX_COMMAND_BYTES) -> Body:
    if len(body) > most_bytes:
        raise _too_large("A request", most_bytes)
    try:
        return _adapter(kind).validate_json(body)  # type: ignore[arg-type, no-any-return]
    except ValidationError as error:
        raise HTTPException(422, explain(error)) from None


def described(kind: Any) -> dict[str, object]:  # noqa: ANN401
    """For OpenAPI, which cannot see into a body that is read within a limit."""
    schema = TypeAdapter(kind).json_schema()
    definitions = schema.pop("$defs", {})

    def whole(part: object) -> object:
        if isinstance(part, list):
            return list(map(whole, part))
        if not isinstance(part, dict):
            return part
        if "$ref" in part:
            return whole(definitions[part["$ref"].rpartition("/")[2]])
        return {key: whole(value) for key, value in part.items() if key != "discriminator"}

    content = {"application/json": {"schema": whole(schema)}}
    return {"requestBody": {"required": True, "content": content}}


def described_bytes(media_type: str) -> dict[str, object]:
    content = {media_type: {"schema": {"type": "string", "format": "binary"}}}
    return {"requestBody": {"required": True, "content": content}}


@contextmanager
def users_mistakes() -> Iterator[None]:
    """A refusal within it is the request's fault, unless a disk or a database has failed."""
    try:
        yield
    except StationError as error:
        if isinstance(error, Unavailable | TooMany):
            raise
        raise HTTPException(422, str(error)) from None


def sender(request: Request) -> str:
    return f"api {address(request)}"
