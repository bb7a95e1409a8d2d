"""The line by MQTT: keeps the retained status true, sends letters, and takes commands."""

import logging
import queue
import threading
from contextlib import suppress

from paho.mqtt.client import MQTTMessage
from pydantic import ValidationError

from station.config.sections import MqttSettings
from station.core.state import Phase
from station.records import Status
from station.store.outbox import Letter

from .broker import Broker, Post, Refused
from .budget import EXCHANGE_BYTES, OVERHEAD
from .home_assistant import discovery
from .line import CYCLING, DRIFTING, Desk, runs_by_itself
from .messages import UNNUMBERED, Acknowledgement
from .thingsboard import ThingsBoard
from .topics import OwnTopics

log = logging.getLogger("station")

LARGEST_PACKET = 256 * 1024
CLOUD_ANSWERS_S = 10
# Over in seconds. The events tell of them, and a status for each would double the month's data.
BRIEF = {Phase.DROP_TO_DRYER, Phase.DROP_TO_BELT, Phase.SHAKE, Phase.PHOTO, Phase.CLEAR}


class MqttLine:
    most_letters, routine_wait_s = 1, 0.0

    def __init__(self, settings: MqttSettings, desk: Desk, stopping: threading.Event) -> None:
        self._settings, self._desk, self._stopping = settings, desk, stopping
        self._own = OwnTopics(desk.station_id)
        self._topics = ThingsBoard() if settings.profile == "thingsboard" else self._own
        self._acknowledgements: queue.SimpleQueue[tuple[int | None, Acknowledgement]]
        self._acknowledgements = queue.SimpleQueue()
        self._awaited: int | None = None
        self._told: dict[str, object] = {}
        self.status_refusal: str | None = None

    def open(self, *, listen: bool) -> str | None:
        # Under the station's own id, a trial would throw the working connection out.
        client_id = f"station-{self._desk.station_id}{'' if listen else '-trial'}"
        self._listening, status = listen, self._desk.status()
        self._broker = broker = Broker(
            self._settings,
            client_id,
            self._hear,
            self._stopping,
            self._desk.count_bytes,
            self._desk.wake,
        )
        broker.open(self._topics.last_will(status) if listen else None, LARGEST_PACKET)
        verdict = broker.subscribe(self._topics.commands)
        if self._settings.profile == "cloud":
            broker.subscribe(self._own.topic("ack"))
        self._tell(status)
        try:
            if self._settings.profile == "home_assistant" and listen:
                for post in discovery(self._own, status):
                    broker.publish(post)
        except Refused as refusal:
            return str(refusal)
        return f"{broker.name} passes on no commands: {verdict}." if verdict.is_failure else None

    def close(self) -> None:
        self._broker.close()

    def _is_news(self, status: Status) -> bool:
        facts = status.model_dump(exclude=DRIFTING)
        changed = {key for key, value in facts.items() if self._told.get(key) != value}
        passing = runs_by_itself(status) and status.phase in BRIEF
        return bool(changed - (CYCLING if passing else set()))

    def _tell(self, status: Status) -> None:
        """Only the first waits for the fleet server, to show that it is there."""
        post, is_first = self._topics.status(status), not self._told
        self._told = status.model_dump(exclude=DRIFTING)
        # A trial leaves no retained "online" behind.
        post = post._replace(retain=post.retain and self._listening)
        try:
            self._deliver(post, UNNUMBERED if is_first or self.status_refusal else None)
            self.status_refusal = None
        except Refused as refusal:
            self.status_refusal = str(refusal)

    def send(self, letters: list[Letter]) -> dict[int, str]:
        self._broker.check()
        if self._is_news(status := self._desk.status()):
            self._tell(status)
        refusals = {}
        for letter in letters:
            try:
                if post := self._topics.letter(letter):
                    self._deliver(post, letter.number)
            except Refused as refusal:
                refusals[letter.number] = str(refusal)
        return refusals

    def _deliver(self, post: Post, number: int | None) -> None:
        if self._settings.profile != "cloud" or number is None:
            return self._broker.publish(post)
        self._awaited = number
        self._broker.publish(post, number)
        whose = "The fleet server behind the broker"
        reply = self._broker.wait_for(number, self._acknowledgements, CLOUD_ANSWERS_S, whose)
        if number in reply.refused:
            raise Refused(f"The fleet server refuses {post.topic}: {reply.refused[number]}")
        return self._desk.introduce(reply.enrolment)

    def _hear(self, message: MQTTMessage) -> None:
        self._desk.count_bytes(int(OVERHEAD * len(message.payload)) + EXCHANGE_BYTES // 2)
        if message.retain or not message.payload:  # An empty one only clears a retained one.
            log.debug("A retained command is ignored.")
        elif message.topic == self._own.topic("ack"):
            with suppress(ValidationError):
                reply = Acknowledgement.model_validate_json(message.payload)
                if (number := self._awaited) in (*reply.stored, *reply.refused):
                    self._awaited = None  # Or repeats would pile up.
                    self._acknowledgements.put((number, reply))
        elif self._listening:
            receipt = self._desk.submit(self._topics.command(bytes(message.payload)), "mqtt")
            if receipt.is_answered and (post := self._topics.reply(message.topic, receipt)):
                self._broker.send_off(post)
