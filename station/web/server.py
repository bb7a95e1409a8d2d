"""Serves the API on a thread of its own, and never towards the modem."""

import os
import socket
import threading
from contextlib import ExitStack

import uvicorn
from fastapi import FastAPI

from station.config.sections import WebSettings
from station.errors import StationError
from station.network import LOOPBACK, addresses, near_interfaces

from .connections import StationConnection, serving

EVERYWHERE = ("local", "0.0.0.0", "::", "")


def _socket_on(interface: str, host: str, port: int) -> socket.socket:
    listener = socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET)
    try:
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        # Or a reply's body waits 40 ms behind its headers on a kept-alive connection.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        # Linux would otherwise answer for any of its addresses on any interface.
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_BINDTODEVICE, interface.encode())
        listener.bind((host, port))
        listener.listen()
    except OSError:
        listener.close()
        raise
    return listener


class WebServer:
    def __init__(self, api: FastAPI, settings: WebSettings) -> None:
        self._api, self._host, self.port = api, settings.host, settings.port
        self._serving, self._places = ExitStack(), dict[str, str]()
        self._thread: threading.Thread | None = None

    @property
    def url(self) -> str:
        """From the station itself."""
        return f"http://127.0.0.1:{self.port}/"

    def _wanted_places(self) -> dict[str, str]:
        """The address for each interface. The touchscreen always needs loopback."""
        near = near_interfaces()
        if self._host in EVERYWHERE:
            return dict.fromkeys(near, "0.0.0.0")
        interface = LOOPBACK if self._host == "localhost" else addresses().get(self._host)
        if interface not in near:
            raise StationError(
                f'web.host = {self._host!r} is no address on Wi-Fi or Ethernet. Try "local".'
            )
        return {interface: self._host} | {LOOPBACK: "127.0.0.1"}

    def keep_listening(self) -> None:
        """Call it now and then: interfaces come and go, and a port that is taken may come free."""
        try:
            places, mistake = self._wanted_places(), None
        except StationError as error:
            places, mistake = {LOOPBACK: "127.0.0.1"}, error
        if places != self._places or not (self._thread and self._thread.is_alive()):
            self.close()
            self._listen(places)
        if mistake:
            raise mistake

    def try_port(self) -> None:
        """Raises now what listening would raise later."""
        self._bind({LOOPBACK: "127.0.0.1"})
        self.close()

    def _bind(self, places: dict[str, str]) -> list[socket.socket]:
        sockets = []
        try:
            for interface, host in places.items():
                sockets.append(self._serving.enter_context(_socket_on(interface, host, self.port)))
                self.port = sockets[0].getsockname()[1]
        except OSError as error:
            self.close()
            reason = os.strerror(error.errno or 0)
            raise StationError(f"Cannot listen on port {self.port}: {reason}.") from None
        return sockets

    def _listen(self, places: dict[str, str]) -> None:
        sockets = self._bind(places)
        config = uvicorn.Config(
            self._api,
            proxy_headers=False,
            timeout_graceful_shutdown=2,
            **serving(StationConnection),
        )
        server = uvicorn.Server(config)
        self._thread = threading.Thread(target=server.run, args=[sockets], daemon=True)
        self._thread.start()
        self._serving.callback(self._thread.join, 5)
        self._serving.callback(setattr, server, "should_exit", True)
        self._places = places

    @property
    def listening(self) -> bool:
        return bool(self._places)

    def close(self) -> None:
        self._serving.close()
        self._places = {}
