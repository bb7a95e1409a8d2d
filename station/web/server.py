"""Serves the API on a thread of the service."""

import os
import socket

import uvicorn
from fastapi import FastAPI

from station.config import WebSettings
from station.errors import StationError


class WebServer:
    def __init__(self, api: FastAPI, settings: WebSettings) -> None:
        ipv6 = ":" in settings.host
        try:
            self._socket = socket.create_server(
                (settings.host, settings.port), family=socket.AF_INET6 if ipv6 else socket.AF_INET
            )
        except (OSError, TypeError) as error:  # TypeError is for a name that IDNA cannot spell.
            code = getattr(error, "errno", None) or 0
            raise StationError(
                f"Cannot listen on web.host = {settings.host!r}, port {settings.port}: "
                f"{os.strerror(code) if code > 0 else 'there is no such address'}."
            ) from None
        # Or a reply's body waits 40 ms behind its headers on a kept-alive connection.
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        host = f"[{settings.host}]" if ipv6 else settings.host
        self.url = f"http://{host}:{self._socket.getsockname()[1]}/"
        config = uvicorn.Config(api, log_config=None, access_log=False, timeout_graceful_shutdown=2)
        self._server = uvicorn.Server(config)

    def run(self) -> None:
        self._server.run([self._socket])

    def stop(self) -> None:
        self._server.should_exit = True
