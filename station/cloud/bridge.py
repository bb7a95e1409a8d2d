"""A worker's share of the broker's messages. A station keeps each until it is acknowledged."""

import logging
import queue
import secrets
import threading
from contextlib import closing, suppress

from paho.mqtt.client import MQTTMessage

from station.config.sections import MqttSettings
from station.limits import Limiter, TooMany
from station.uplink.broker import Broker, Post
from station.uplink.line import LOOK_S, Lost
from station.uplink.messages import MOST_MESSAGE_BYTES, MOST_MESSAGES, TOPICS
from station.uplink.topics import OwnTopics

from .database import Database
from .intake import Arrival, take_in

log = logging.getLogger("station")

KEEPALIVE_S = 30
UNASKED = -1
# A message counts once more for each so many bytes.
MESSAGE_BYTES = 10_000


class Bridge:
    def __init__(
        self, settings: MqttSettings, database: Database, stopping: threading.Event
    ) -> None:
        self._settings, self._database, self._stopping = settings, database, stopping
        self._broker: Broker | None = None
        self._arrivals: queue.Queue[Arrival] = queue.Queue(2 * MOST_MESSAGES)
        self._messages, self._warnings = Limiter(2000, 0.01, "messages"), Limiter(10, 60)

    def publish(self, station: str, command: str) -> None:
        if broker := self._broker:
            broker.send_off(Post(OwnTopics(station).commands, command))

    def _hear(self, message: MQTTMessage) -> None:
        _, station, topic = message.topic.split("/", 2)
        try:
            self._messages.admit(station, 1 + len(message.payload) // MESSAGE_BYTES)
        except TooMany as error:  # Left unacknowledged, it comes again.
            return self._warn(station, str(error))
        asked = getattr(message.properties, "CorrelationData", b"")
        number = int(asked) if asked.isdigit() and len(asked) < 19 else UNASKED
        # Waiting here slows the broker down to the database's pace.
        while self._broker and not self._stopping.is_set():
            with suppress(queue.Full):
                arrival = Arrival(station, number, topic, bytes(message.payload))
                return self._arrivals.put(arrival, timeout=LOOK_S)
        return None

    def _warn(self, station: str, reason: str) -> None:
        with suppress(TooMany):
            self._warnings.admit(station)
            log.warning("A message from %s is refused: %r", station, reason)

    def serve(self) -> None:
        """One connection, until it or the database is lost."""
        client_id = f"cloud-{secrets.token_hex(6)}"
        with closing(Broker(self._settings, client_id, self._hear, self._stopping)) as broker:
            try:
                broker.open(None, MOST_MESSAGE_BYTES + 4096, KEEPALIVE_S)
                self._broker = broker
                shared = [f"$share/cloud/{OwnTopics('+').topic(topic)}" for topic in TOPICS]
                if (verdict := broker.subscribe(*shared)).is_failure:
                    raise Lost(f"{broker.name} refuses a shared subscription: {verdict}.")
                log.info("%s is connected.", broker.name)
                while True:
                    broker.check()
                    self._store_some(broker)
            finally:
                self._broker = None

    def _store_some(self, broker: Broker) -> None:
        try:
            arrivals = [self._arrivals.get(timeout=LOOK_S)]
        except queue.Empty:
            return
        more = min(self._arrivals.qsize(), MOST_MESSAGES - 1)
        arrivals += [self._arrivals.get() for _ in range(more)]
        for station, reply in take_in(self._database, arrivals, by_broker=True).items():
            if reason := reply.refused.pop(UNASKED, None):
                self._warn(station, reason)
            reply.stored = [number for number in reply.stored if number != UNASKED]
            if reply.stored or reply.refused:
                payload = reply.model_dump_json(exclude_defaults=True)
                broker.send_off(Post(OwnTopics(station).topic("ack"), payload))
