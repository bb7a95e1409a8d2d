"""MQTT: empties the outbox, keeps the retained status true, and takes commands."""

import json
import logging
import queue
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from urllib.parse import unquote, urlsplit

from paho.mqtt.client import Client, MQTTMessage, MQTTv5
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties
from paho.mqtt.reasoncodes import ReasonCode
from paho.mqtt.subscribeoptions import SubscribeOptions

from station.config import Settings
from station.core.commands import Answer
from station.records import Status
from station.store import Letter, Store, StoreError

log = logging.getLogger("station")

KEEPALIVE_S = 60
LONGEST_BACK_OFF_S = 60
RETRY_REFUSED_S = 60
LOOK_S = 0.25
# The broker drops larger messages for us, so they cost neither memory nor data.
LARGEST_PACKET = 256 * 1024
# These change all the time and go in telemetry. Alone, they are not worth a new status.
DRIFTING = {"time", "uptime_s", "sensors"}


class MqttUplink:
    def __init__(
        self,
        settings: Settings,
        store: Store,
        status: Callable[[], Status],
        submit: Callable[[bytes, str], tuple[Answer, bool]],
        trouble: Callable[[str | None], None],
    ) -> None:
        self._store, self._status, self._submit, self._trouble = store, status, submit, trouble
        self._settings, self._url = settings.mqtt, urlsplit(settings.mqtt.url)
        self._port = self._url.port or (8883 if self._url.scheme == "mqtts" else 1883)
        self._broker = f"The MQTT broker {self._url.hostname}:{self._port}"
        self._prefix = f"stations/{settings.station.id}/"
        self._acknowledged: queue.SimpleQueue[tuple[int, ReasonCode]] = queue.SimpleQueue()
        self._told: object = None
        self._ready = False
        self._retry_at_s = 0.0
        offline = status().model_dump(include={"format", "station", "simulated"})
        self._offline = json.dumps(offline | {"online": False})

        client_id = f"station-{settings.station.id}"
        self._client = client = Client(CallbackAPIVersion.VERSION2, client_id, protocol=MQTTv5)
        if self._url.username:
            client.username_pw_set(unquote(self._url.username), unquote(self._url.password or ""))
        client.will_set(self._prefix + "status", self._offline, qos=1, retain=True)
        client.reconnect_delay_set(1, LONGEST_BACK_OFF_S)
        # Otherwise an exception in a callback silently ends paho's thread.
        client.suppress_exceptions = True
        client.enable_logger(logging.getLogger("paho"))
        client.on_connect, client.on_subscribe = self._connected, self._subscribed
        client.on_connect_fail, client.on_disconnect = self._unreachable, self._disconnected
        client.on_message, client.on_publish = self._commanded, self._published

    def run(self, stopping: threading.Event) -> None:
        if self._url.scheme == "mqtts":
            try:
                self._client.tls_set(self._settings.ca_file or None)
            except OSError as error:
                self._trouble(f"mqtt.ca_file = {self._settings.ca_file!r} cannot be used: {error}.")
                return
        limits = Properties(PacketTypes.CONNECT)  # type: ignore[no-untyped-call]
        limits.MaximumPacketSize = LARGEST_PACKET
        # A clean start each time, so the broker queues no commands for an absent station.
        host = self._url.hostname or ""
        self._client.connect_async(
            host, self._port, KEEPALIVE_S, clean_start=True, properties=limits
        )
        self._client.loop_start()
        try:
            while not stopping.is_set():
                self._store.outbox_filled.clear()
                try:
                    busy = self._ready and self._send_next(stopping)
                except StoreError:
                    busy = False  # Whoever writes to the store reports that.
                if not busy:
                    self._store.outbox_filled.wait(LOOK_S)
        finally:
            if self._ready:  # A clean goodbye cancels the last will.
                self._client.publish(self._prefix + "status", self._offline, qos=1, retain=True)
                with suppress(queue.Empty):
                    self._acknowledged.get(timeout=1)
            self._client.disconnect()
            self._client.loop_stop()

    def _send_next(self, stopping: threading.Event) -> bool:
        """One message at a time, so paho's queue, which is only in memory, never holds more."""
        status = self._status()
        if (told := status.model_dump(exclude=DRIFTING)) != self._told:
            self._told = told
            self._publish("status", status.model_dump_json(), stopping, retain=True)
        letter = self._store.next_letter()
        if not letter or (letter.refused and time.monotonic() < self._retry_at_s):
            return False
        self._deliver(letter, stopping)
        return True

    def _deliver(self, letter: Letter, stopping: threading.Event) -> None:
        verdict = self._publish(letter.topic, letter.payload, stopping)
        if verdict is None:
            return
        if verdict.is_failure:
            self._trouble(f"{self._broker} refuses {self._prefix}{letter.topic}: {verdict}.")
            self._store.postpone_letter(letter)
            self._retry_at_s = time.monotonic() + RETRY_REFUSED_S
        else:
            self._store.confirm_letter(letter)
            if letter.refused:
                self._trouble(None)

    def _publish(
        self, topic: str, payload: str, stopping: threading.Event, *, retain: bool = False
    ) -> ReasonCode | None:
        """Waits for the PUBACK, across reconnections: paho itself sends the message again."""
        sent = self._client.publish(self._prefix + topic, payload, qos=1, retain=retain)
        while not stopping.is_set():
            with suppress(queue.Empty):
                mid, verdict = self._acknowledged.get(timeout=LOOK_S)
                if mid == sent.mid:
                    return verdict
        return None

    # paho's callbacks, on its own thread.

    def _connected(
        self, _: Client, __: object, ___: object, code: ReasonCode, *____: object
    ) -> None:
        if code.is_failure:
            self._trouble(f"{self._broker} refuses the connection: {code}.")
            return
        # Version 5 lets us see that a command is retained even when it arrives live.
        options = SubscribeOptions(
            qos=1, retainAsPublished=True, retainHandling=SubscribeOptions.RETAIN_DO_NOT_SEND
        )
        self._client.subscribe(self._prefix + "cmd", options=options)

    def _subscribed(
        self, _: Client, __: object, ___: int, codes: list[ReasonCode], *____: object
    ) -> None:
        refused = f"{self._broker} will not pass on commands: {codes[0]}."
        self._trouble(refused if codes[0].is_failure else None)
        self._told, self._ready = None, True
        self._store.outbox_filled.set()

    def _unreachable(self, *_: object) -> None:
        distrust = ", or its certificate is not trusted" if self._url.scheme == "mqtts" else ""
        self._trouble(f"{self._broker} cannot be reached{distrust}. Messages wait on disk.")

    def _disconnected(self, *_: object) -> None:
        self._ready = False

    def _published(self, _: Client, __: object, mid: int, code: ReasonCode, *___: object) -> None:
        self._acknowledged.put((mid, code))

    def _commanded(self, _: Client, __: object, message: MQTTMessage) -> None:
        if message.retain or not message.payload:  # An empty one only clears a retained one.
            log.warning("A retained command is ignored.")
            return
        answer, recorded = self._submit(bytes(message.payload), "mqtt")
        if not recorded:
            payload = answer.model_dump_json(exclude_defaults=True)
            self._client.publish(self._prefix + "cmd/result", payload)
