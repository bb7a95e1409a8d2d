"""MQTT: empties the outbox, keeps the retained status true, and takes commands."""

import json
import threading
import time
from collections import Counter
from collections.abc import Callable
from contextlib import closing, suppress

from station.config import Settings
from station.core.commands import Receipt
from station.records import Status
from station.store import Letter, Store, StoreError

from .connection import LOOK_S, Connection, Lost, Refused

LONGEST_BACK_OFF_S = 60
RETRY_REFUSED_S = 600
# A message that was on its way at so many lost connections is taken to be their cause.
MOST_LOSSES = 3
# These change all the time and go in telemetry. Alone, they are not worth a new status.
DRIFTING = {"time", "uptime_s", "sensors", "mcu", "next"}


class MqttUplink:
    def __init__(
        self,
        settings: Settings,
        store: Store,
        status: Callable[[], Status],
        submit: Callable[[bytes, str], Receipt],
        fault: Callable[[str, str | None], None],
    ) -> None:
        self._settings, self._store = settings, store
        self._status, self._submit, self._fault = status, submit, fault
        self._losses: Counter[int] = Counter()
        self._acknowledged: int | None = None
        self._retry_at_s = 0.0
        self.connected = threading.Event()

    def run(self, stopping: threading.Event) -> None:
        who = self._status().model_dump(include={"format", "station", "simulated"})
        offline, station_id = json.dumps(who | {"online": False}), self._settings.station.id
        back_off_s = 1
        while not stopping.is_set():
            started_s = time.monotonic()
            connection = Connection(self._settings.mqtt, station_id, offline, self._obey, stopping)
            try:
                with closing(connection):
                    self._fault("uplink", connection.open())
                    self.connected.set()
                    self._report(connection)
            except Lost as loss:
                self.connected.clear()
                if not stopping.is_set():
                    self._fault("uplink", f"{loss} Messages wait on disk.")
            if time.monotonic() - started_s > LONGEST_BACK_OFF_S:
                back_off_s = 1
            stopping.wait(back_off_s)
            back_off_s = min(2 * back_off_s, LONGEST_BACK_OFF_S)

    def _obey(self, payload: bytes) -> str | None:
        receipt = self._submit(payload, "mqtt")
        return None if receipt.kind == "recorded" else receipt.answer.as_json()

    def _report(self, connection: Connection) -> None:
        told = None
        while True:
            connection.check()
            self._store.outbox_filled.clear()
            status = self._status()
            if (news := status.model_dump(exclude=DRIFTING)) != told:
                told = news
                try:
                    connection.publish("status", status.model_dump_json(), retain=True)
                except Refused as refusal:
                    self._fault("outbox", str(refusal))
            with suppress(StoreError):  # Whoever writes to the store reports that.
                letter = self._store.next_letter()
                if letter and not (letter.refused and time.monotonic() < self._retry_at_s):
                    self._deliver(connection, letter)
                    continue
            self._store.outbox_filled.wait(LOOK_S)

    def _deliver(self, connection: Connection, letter: Letter) -> None:
        try:
            # On a full disk it cannot be deleted, and must not be sent again for that.
            if letter.number != self._acknowledged:
                connection.publish(letter.topic, letter.payload)
        except Refused as refusal:
            self._postpone(letter, str(refusal))
        except Lost as loss:
            self._losses[letter.number] += 1
            if self._losses[letter.number] >= MOST_LOSSES:
                self._postpone(letter, f"A message on {letter.topic} does not get through. {loss}")
            raise
        else:
            self._acknowledged = letter.number
            del self._losses[letter.number]
            self._store.confirm_letter(letter)
            if letter.refused:
                self._fault("outbox", None)

    def _postpone(self, letter: Letter, reason: str) -> None:
        self._fault("outbox", reason)
        self._retry_at_s = time.monotonic() + RETRY_REFUSED_S
        self._store.postpone_letter(letter)
