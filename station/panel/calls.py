"""Calls to the station, off the thread that draws. Their results come back to it."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from queue import SimpleQueue
from typing import Any

import cv2
import numpy as np

from station.client import Client

from .widgets import Action

View = dict[str, Any]
Then = Callable[[Any], object]
MOST_UNDER_WAY = 6


class Calls:
    def __init__(self, client: Client, refused: Callable[[str], object]) -> None:
        self.inbox: SimpleQueue[Action] = SimpleQueue()
        self.language, self.under_way = "en", 0
        self._client, self._refused = client, refused
        self._pool = ThreadPoolExecutor(MOST_UNDER_WAY + 1)

    def ask(
        self,
        request: str,
        then: Then = lambda _: None,
        body: object = None,
        refused: Callable[[str], object] | None = None,
        **query: Any,
    ) -> None:
        """`request` is a method and a path. A JPEG comes back decoded."""

        method, path = request.split()

        def call() -> None:
            try:
                reply = self._client.call(method, path, body, lang=self.language, **query)
                if isinstance(reply, bytes) and reply:
                    reply = cv2.imdecode(np.frombuffer(reply, np.uint8), cv2.IMREAD_COLOR)
                result = partial(then, reply)
            except Exception as error:  # Lost in the pool, it would leave the screen as it was.
                result = partial(refused or self._refused, str(error))
            self.inbox.put(partial(self._finish, result))

        # Taps must not pile up behind a hung station, and then all happen at once.
        if self.under_way >= MOST_UNDER_WAY and not refused:
            self._refused("The station is busy. Try again in a moment.")
        else:
            self.under_way += 1
            self._pool.submit(call)

    def _finish(self, result: Action) -> None:
        self.under_way -= 1
        result()

    def close(self) -> None:
        self._pool.shutdown(wait=False, cancel_futures=True)
