"""Calls to the fleet server, each counted against the budget as it goes out."""

import hashlib
import io
from collections.abc import Callable, Iterator
from pathlib import Path
from urllib.parse import unquote, urlsplit

import requests
import urllib3
from requests.adapters import HTTPAdapter

from station.config.sections import CloudSettings
from station.errors import StationError

from .budget import EXCHANGE_BYTES, FAILED_DIAL_BYTES, HANDSHAKE_BYTES, OVERHEAD
from .line import Later, Lost, Rejected
from .messages import MOST_MESSAGE_BYTES

PATIENCE_S = 30
# A connection that has been quiet for longer may be one that the carrier has forgotten.
LONGEST_QUIET_S = 60
HEADER_BYTES = 450
BLOCK_BYTES = 64 * 1024
FAILURES = (OSError, urllib3.exceptions.HTTPError)


class _Counted(io.BytesIO):
    """A body that counts only as far as it was sent."""

    def __init__(self, content: bytes, count: Callable[[int], None]) -> None:
        super().__init__(content)
        self._count = count

    def read(self, size: int | None = -1) -> bytes:
        block = super().read(size)
        self._count(len(block))
        return block


def _cause(error: BaseException) -> BaseException:
    deeper = error.__cause__ or error.__context__
    return _cause(deeper) if deeper else error


class Cloud:
    """For one thread."""

    def __init__(
        self,
        settings: CloudSettings,
        count_bytes: Callable[[int], None],
        now_s: Callable[[], float],
    ) -> None:
        url = urlsplit(settings.url)
        host = url.netloc.rpartition("@")[2]
        self.name = f"The fleet server {host}"
        self.not_ours = f"{self.name} answers as no fleet server would."
        self._base = f"{url.scheme}://{host}{url.path.rstrip('/')}/uplink/"
        self._count_bytes, self._now_s = count_bytes, now_s
        self._used_s: float | None = None
        token = unquote(url.password or url.username or "")
        self._login = {"Authorization": b"Bearer " + "".join(token.split()).encode()}
        # Not a session, which reads the whole of a redirect even where it does not follow it.
        self._adapter, self._trusted = HTTPAdapter(), settings.ca_file or True

    def close(self) -> None:
        self._adapter.close()
        self._used_s = None

    def count(self, payload_bytes: int) -> None:
        self._count_bytes(int(OVERHEAD * payload_bytes))

    def lost(self, error: BaseException) -> Lost:
        cause = _cause(error)
        failure = Rejected if "certificate" in str(cause).lower() else Lost
        return failure(f"{self.name} cannot be reached: {getattr(cause, 'strerror', 0) or cause}.")

    def _ask(
        self, method: str, path: str, body: bytes, quiet_s: float, headers: dict[str, str]
    ) -> requests.Response:
        if self._used_s is not None and self._now_s() - self._used_s > LONGEST_QUIET_S:
            self.close()
        cost = HEADER_BYTES + EXCHANGE_BYTES + HANDSHAKE_BYTES * (self._used_s is None)
        request = requests.Request(
            method,
            self._base + path,
            self._login | {name.replace("_", "-"): value for name, value in headers.items()},
            data=_Counted(body, self.count) if body else None,
        )
        try:
            reply = self._adapter.send(
                request.prepare(), stream=True, timeout=(PATIENCE_S, quiet_s), verify=self._trusted
            )
        except FAILURES as error:
            dialled = "Failed to establish" not in str(error) and "resolve" not in str(error)
            self._count_bytes(cost if dialled else FAILED_DIAL_BYTES)
            self.close()
            raise self.lost(error) from None
        self._count_bytes(cost)
        self._used_s = self._now_s()
        return reply

    def _blocks(self, reply: requests.Response) -> Iterator[bytes]:
        try:
            for block in reply.iter_content(BLOCK_BYTES):
                self.count(len(block))
                yield block
        except FAILURES as error:
            self.close()
            raise self.lost(error) from None

    def _check(self, reply: requests.Response) -> None:
        """Raises for what is no fault of the request."""
        if reply.status_code == 401:
            raise Rejected(f"{self.name} does not know this token. Check cloud.url.")
        if reply.status_code == 429:
            raise Later(self.refusal(reply))
        if reply.is_redirect or reply.status_code >= 500 or reply.status_code == 408:
            raise Lost(self.refusal(reply))

    def get(self, path: str, quiet_s: float = PATIENCE_S, **headers: str) -> requests.Response:
        """The reply is still to be read."""
        self._check(reply := self._ask("GET", path, b"", quiet_s, headers))
        return reply

    def send(
        self, method: str, path: str, body: bytes, **headers: str
    ) -> tuple[requests.Response, bytes]:
        """The reply and its content."""
        content = b""
        with self._ask(method, path, body, PATIENCE_S, headers) as reply:
            for block in self._blocks(reply):
                if len(content := content + block) > MOST_MESSAGE_BYTES:
                    self.close()
                    raise Rejected(self.not_ours)
        self._check(reply)
        return reply, content

    def refusal(self, reply: requests.Response) -> str:
        return f"{self.name} answers {reply.status_code} {reply.reason}."

    def download(
        self,
        sha256: str,
        path: Path,
        pause: Callable[[float], bool],
        make_room: Callable[[int], None],
    ) -> None:
        """Goes on from what `path` already holds, until five tries in a row bring nothing."""
        path.touch()
        fruitless = 0
        while True:
            had = path.stat().st_size
            try:
                self._download_from(had, sha256, path, make_room)
                break
            except Lost:
                fruitless = 0 if path.stat().st_size > had else fruitless + 1
                if fruitless == 5 or pause(2**fruitless):
                    raise
        with path.open("rb") as file:
            if hashlib.file_digest(file, "sha256").hexdigest() != sha256:
                path.unlink()
                raise StationError("The file does not match its checksum. Send it again.")

    def _download_from(
        self, start: int, sha256: str, path: Path, make_room: Callable[[int], None]
    ) -> None:
        with self.get(f"files/{sha256}", Range=f"bytes={start}-") as reply:
            if reply.status_code == 416:  # It is all here.
                return
            if not reply.ok:
                raise StationError(self.refusal(reply))
            make_room(int(reply.headers.get("Content-Length", 0)))
            with path.open("ab" if reply.status_code == 206 else "wb") as file:
                file.writelines(self._blocks(reply))
