"""Moves one paho client's bytes, on a thread of its own.

paho's `loop_start` is not used. It wakes every second, keeps two sockets until the garbage
collector comes, and ends without a word on a socket numbered 1024 or more, as a busy fleet
server's are.
"""

import select
import socket
import ssl
import threading
from collections.abc import Callable
from contextlib import suppress

from paho.mqtt.client import Client

# A broker waits for one and a half keep-alives, so a ping may be this share of one late.
PING_SLACK = 0.1
GOODBYE_S = 1


class Pump:
    """For a client that has just dialled. `ended` is called last, however the connection ends."""

    def __init__(self, client: Client, ended: Callable[[], None]) -> None:
        connection = client.socket()
        assert isinstance(connection, socket.socket)
        # Or an answer waits 40 ms behind the acknowledgement of its command.
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._client, self._connection, self._ended = client, connection, ended
        self._nudges, self._nudged = socket.socketpair()
        self._nudges.setblocking(False)
        # With this set, paho only queues what other threads send.
        client.on_socket_register_write = lambda *_: self._nudge()
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def finish(self) -> None:
        """After the client's `disconnect`, which on a dead link would never get out."""
        self._thread.join(GOODBYE_S)
        with suppress(OSError):  # It is closed by now.
            self._connection.shutdown(socket.SHUT_RDWR)
        self._thread.join()

    def _nudge(self) -> None:
        with suppress(OSError):  # It has nudges enough, or has ended.
            self._nudges.send(b"!")

    def _run(self) -> None:
        try:
            with self._connection, self._nudges, self._nudged:
                while self._client.socket():
                    self._wait()
                    self._client.loop_read()
                    self._client.loop_write()
                    self._client.loop_misc()
        finally:
            self._ended()

    def _wait(self) -> None:
        if isinstance(self._connection, ssl.SSLSocket) and self._connection.pending():
            return
        poll = select.poll()
        poll.register(self._connection, select.POLLIN | select.POLLOUT * self._client.want_write())
        poll.register(self._nudged, select.POLLIN)
        # A broker may set the keep-alive, and 0 turns it off.
        patience_ms = 1000 * PING_SLACK * self._client.keepalive or None
        if self._nudged.fileno() in dict(poll.poll(patience_ms)):
            self._nudged.recv(4096)
