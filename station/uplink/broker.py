"""One connection to a broker.

paho would reconnect by itself and send its unconfirmed messages again, for ever if one of them
is why the broker hangs up. So each connection has a new client, and the outbox does the retrying.
"""

import logging
import queue
import ssl
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple, TypeVar
from urllib.parse import unquote, urlsplit

from paho.mqtt.client import Client, MQTTMessage, MQTTMessageInfo, MQTTv5
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties
from paho.mqtt.reasoncodes import ReasonCode
from paho.mqtt.subscribeoptions import SubscribeOptions

from station.config.sections import MqttSettings
from station.errors import StationError

from .budget import EXCHANGE_BYTES, FAILED_DIAL_BYTES, HANDSHAKE_BYTES, OVERHEAD
from .line import LOOK_S, Lost, Rejected
from .pump import Pump

# Just longer than from one telemetry to the next, so that no ping is paid for.
KEEPALIVE_S = 330
REPLY_S = 30
SLOWEST_BYTES_A_SECOND = 1000
PUBLISH_HEADER_BYTES = 32

Reply = TypeVar("Reply")


class Refused(StationError):
    """The other side does not take this message. The connection is still good."""


class Post(NamedTuple):
    topic: str
    payload: str
    retain: bool = False


class Broker:
    """`hear` gets each message, and `wake` is told of the end, both on the pump's thread."""

    def __init__(
        self,
        settings: MqttSettings,
        client_id: str,
        hear: Callable[[MQTTMessage], None],
        stopping: threading.Event,
        count_bytes: Callable[[int], None] = lambda _: None,
        wake: Callable[[], None] = lambda: None,
    ) -> None:
        self._settings, self._url = settings, urlsplit(settings.url)
        self._stopping, self._count_bytes, self._wake = stopping, count_bytes, wake
        self._port = self._url.port or (8883 if self._url.scheme == "mqtts" else 1883)
        self.name = f"The MQTT broker {self._url.hostname}:{self._port}"
        self._replies: queue.SimpleQueue[tuple[int | None, ReasonCode]] = queue.SimpleQueue()
        self._ended: Lost | None = None
        self._pump: Pump | None = None
        self._largest_bytes = 2**28

        self._client = client = Client(
            CallbackAPIVersion.VERSION2, client_id, protocol=MQTTv5, reconnect_on_failure=False
        )
        if self._url.username:
            password = self._url.password and unquote(self._url.password)
            client.username_pw_set(unquote(self._url.username), password)
        # Otherwise an exception in a callback ends the connection.
        client.suppress_exceptions = True
        client.connect_timeout = REPLY_S
        client.enable_logger(logging.getLogger("paho"))
        client.on_connect, client.on_disconnect = self._connected, self._disconnected
        client.on_message = lambda _, __, message: hear(message)
        client.on_subscribe = lambda _, __, mid, codes, ___: self._replies.put((mid, max(codes)))

    def open(self, will: Post | None, largest_bytes: int, keepalive_s: int = KEEPALIVE_S) -> None:
        """The broker drops larger messages for us, so they cost neither memory nor data."""
        if self._url.scheme == "mqtts":
            try:
                self._client.tls_set(self._settings.ca_file or None)
            except OSError as error:
                raise Rejected(f"mqtt.ca_file = {self._settings.ca_file!r}: {error}.") from None
        if will:
            self._client.will_set(will.topic, will.payload, qos=1, retain=will.retain)
        limits = Properties(PacketTypes.CONNECT)  # type: ignore[no-untyped-call]
        limits.MaximumPacketSize, limits.ReceiveMaximum = largest_bytes, 1000
        try:
            # A clean start each time, so the broker queues no commands for an absent station.
            host = self._url.hostname or ""
            self._client.connect(host, self._port, keepalive_s, clean_start=True, properties=limits)
        except OSError as error:
            shook_hands = isinstance(error, ssl.SSLError | ConnectionResetError)
            self._count_bytes(HANDSHAKE_BYTES if shook_hands else FAILED_DIAL_BYTES)
            failure = Rejected if isinstance(error, ssl.SSLCertVerificationError) else Lost
            raise failure(f"{self.name} cannot be reached: {error.strerror or error}.") from None
        self._count_bytes(HANDSHAKE_BYTES)
        if self._client.socket():
            self._pump = Pump(self._client, self._pump_ended)
        self.wait_for(None, self._replies, REPLY_S)

    def subscribe(self, *topics: str) -> ReasonCode:
        """Returns the worst verdict."""
        # Version 5 lets us see that a message is retained even when it arrives live.
        options = SubscribeOptions(
            qos=1, retainAsPublished=True, retainHandling=SubscribeOptions.RETAIN_DO_NOT_SEND
        )
        mid = self._client.subscribe([(topic, options) for topic in topics])[1]
        return self.wait_for(mid, self._replies, REPLY_S)

    def check(self) -> None:
        if self._ended or self._stopping.is_set():
            raise self._ended or Lost("It is stopping.")

    def send_off(self, post: Post, qos: int = 0, number: int | None = None) -> MQTTMessageInfo:
        """`number` asks the fleet server for its acknowledgement."""
        properties = None
        if number is not None:
            properties = Properties(PacketTypes.PUBLISH)  # type: ignore[no-untyped-call]
            properties.CorrelationData = b"%d" % number
        self._count_bytes(int(OVERHEAD * len(post.topic + post.payload)) + EXCHANGE_BYTES)
        return self._client.publish(post.topic, post.payload, qos, post.retain, properties)

    def publish(self, post: Post, number: int | None = None) -> None:
        """Returns when the broker has acknowledged it."""
        refusal, size = (
            f"{self.name} refuses {post.topic}",
            len((post.topic + post.payload).encode()),
        )
        if size + PUBLISH_HEADER_BYTES > self._largest_bytes:
            raise Refused(f"{refusal}: it takes {self._largest_bytes} bytes at most.")
        self._client.on_publish = lambda _, __, mid, code, ___: self._replies.put((mid, code))
        try:
            mid = self.send_off(post, 1, number).mid
            verdict = self.wait_for(mid, self._replies, REPLY_S + size / SLOWEST_BYTES_A_SECOND)
        finally:  # paho calls it for QoS 0 too, and nobody would take those from the queue.
            self._client.on_publish = None
        if verdict.is_failure:
            raise Refused(f"{refusal}: {verdict}.")

    def close(self) -> None:
        # A plain goodbye would cancel the last will, and leave the status saying "online".
        self._client.disconnect(ReasonCode(PacketTypes.DISCONNECT, "Disconnect with will message"))
        if self._pump:
            self._pump.finish()

    def wait_for(
        self,
        key: int | None,
        replies: queue.SimpleQueue[tuple[int | None, Reply]],
        seconds: float,
        whose: str = "",
    ) -> Reply:
        deadline_s = time.monotonic() + seconds
        while time.monotonic() < deadline_s:
            with suppress(queue.Empty):
                answered, reply = replies.get(timeout=LOOK_S)
                if answered == key:
                    return reply
            self.check()
        raise Lost(f"{whose or self.name} does not answer.")

    # On the pump's thread.

    def _pump_ended(self) -> None:
        self._ended = self._ended or Lost(f"{self.name} has dropped the connection.")
        self._wake()

    def _connected(
        self, _: Client, __: object, ___: object, code: ReasonCode, terms: Properties | None
    ) -> None:
        if code.is_failure:
            self._ended = Rejected(f"{self.name} refuses the connection: {code}.")
        else:
            self._largest_bytes = getattr(terms, "MaximumPacketSize", self._largest_bytes)
            self._replies.put((None, code))

    def _disconnected(
        self, _: Client, __: object, ___: object, code: ReasonCode, *____: object
    ) -> None:
        self._ended = self._ended or Lost(f"{self.name} has dropped the connection: {code}.")
