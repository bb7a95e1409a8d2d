"""One connection to the broker.

paho would reconnect by itself and send its unconfirmed messages again, for ever if one of them
is why the broker hangs up. So each connection has a new client, and the outbox does the retrying.
"""

import logging
import queue
import threading
from collections.abc import Callable
from contextlib import suppress
from urllib.parse import unquote, urlsplit

from paho.mqtt.client import Client, MQTTMessage, MQTTv5
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties
from paho.mqtt.reasoncodes import ReasonCode
from paho.mqtt.subscribeoptions import SubscribeOptions

from station.config import MqttSettings
from station.errors import StationError

log = logging.getLogger("station")

KEEPALIVE_S = 60
LOOK_S = 0.25
# The broker drops larger messages for us, so they cost neither memory nor data.
LARGEST_PACKET = 256 * 1024
PUBLISH_HEADER_BYTES = 10


class Lost(StationError):
    """The connection is over, or never came about."""


class Refused(StationError):
    """The broker does not take this message. The connection is still good."""


class Connection:
    """`obey` gets each command, and may return an answer to send straight back."""

    def __init__(
        self,
        settings: MqttSettings,
        station_id: str,
        last_will: str,
        obey: Callable[[bytes], str | None],
        stopping: threading.Event,
    ) -> None:
        self._settings, self._url = settings, urlsplit(settings.url)
        self._prefix = f"stations/{station_id}/"
        self._obey, self._stopping = obey, stopping
        self._port = self._url.port or (8883 if self._url.scheme == "mqtts" else 1883)
        self._broker = f"The MQTT broker {self._url.hostname}:{self._port}"
        self._replies: queue.SimpleQueue[tuple[int | None, ReasonCode]] = queue.SimpleQueue()
        self._ended: str | None = None
        self._largest_bytes = 2**28

        self._client = client = Client(
            CallbackAPIVersion.VERSION2,
            f"station-{station_id}",
            protocol=MQTTv5,
            reconnect_on_failure=False,
        )
        if self._url.username:
            client.username_pw_set(unquote(self._url.username), unquote(self._url.password or ""))
        client.will_set(self._prefix + "status", last_will, qos=1, retain=True)
        # Otherwise an exception in a callback silently ends paho's thread.
        client.suppress_exceptions = True
        client.enable_logger(logging.getLogger("paho"))
        client.on_connect, client.on_disconnect = self._connected, self._disconnected
        client.on_message = self._commanded
        client.on_publish = lambda _, __, mid, code, ___: self._replies.put((mid, code))
        client.on_subscribe = lambda _, __, mid, codes, ___: self._replies.put((mid, codes[0]))

    def open(self) -> str | None:
        """Returns why no commands will come, if the broker says so."""
        if self._url.scheme == "mqtts":
            try:
                self._client.tls_set(self._settings.ca_file or None)
            except OSError as error:
                raise Lost(f"mqtt.ca_file = {self._settings.ca_file!r}: {error}.") from None
        limits = Properties(PacketTypes.CONNECT)  # type: ignore[no-untyped-call]
        limits.MaximumPacketSize = LARGEST_PACKET
        try:
            # A clean start each time, so the broker queues no commands for an absent station.
            host = self._url.hostname or ""
            self._client.connect(host, self._port, KEEPALIVE_S, clean_start=True, properties=limits)
        except OSError as error:
            raise Lost(f"{self._broker} cannot be reached: {error.strerror or error}.") from None
        self._client.loop_start()
        self._reply_to(None)
        # Version 5 lets us see that a command is retained even when it arrives live.
        options = SubscribeOptions(
            qos=1, retainAsPublished=True, retainHandling=SubscribeOptions.RETAIN_DO_NOT_SEND
        )
        verdict = self._reply_to(self._client.subscribe(self._prefix + "cmd", options=options)[1])
        return f"{self._broker} passes on no commands: {verdict}." if verdict.is_failure else None

    def check(self) -> None:
        if self._ended or self._stopping.is_set():
            raise Lost(self._ended)

    def publish(self, topic: str, payload: str, *, retain: bool = False) -> None:
        """Returns when the broker has acknowledged it."""
        topic, refusal = self._prefix + topic, f"{self._broker} refuses {self._prefix}{topic}"
        if len((topic + payload).encode()) + PUBLISH_HEADER_BYTES > self._largest_bytes:
            raise Refused(f"{refusal}: it takes {self._largest_bytes} bytes at most.")
        verdict = self._reply_to(self._client.publish(topic, payload, qos=1, retain=retain).mid)
        if verdict.is_failure:
            raise Refused(f"{refusal}: {verdict}.")

    def close(self) -> None:
        # A plain goodbye would cancel the last will, and leave the status saying "online".
        self._client.disconnect(ReasonCode(PacketTypes.DISCONNECT, "Disconnect with will message"))
        self._client.loop_stop()

    def _reply_to(self, mid: int | None) -> ReasonCode:
        while True:
            with suppress(queue.Empty):
                answered, verdict = self._replies.get(timeout=LOOK_S)
                if answered == mid:
                    return verdict
            self.check()

    # paho's callbacks, on its own thread.

    def _connected(
        self, _: Client, __: object, ___: object, code: ReasonCode, terms: Properties | None
    ) -> None:
        if code.is_failure:
            self._ended = f"{self._broker} refuses the connection: {code}."
        else:
            self._largest_bytes = getattr(terms, "MaximumPacketSize", self._largest_bytes)
            self._replies.put((None, code))

    def _disconnected(
        self, _: Client, __: object, ___: object, code: ReasonCode, *____: object
    ) -> None:
        self._ended = self._ended or f"{self._broker} has dropped the connection: {code}."

    def _commanded(self, _: Client, __: object, message: MQTTMessage) -> None:
        if message.retain or not message.payload:  # An empty one only clears a retained one.
            log.warning("A retained command is ignored.")
        elif answer := self._obey(bytes(message.payload)):
            self._client.publish(self._prefix + "cmd/result", answer)
