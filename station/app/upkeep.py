"""What is done for the station and not for the trap, whichever interface asks for it."""

import time
from contextlib import closing, suppress
from dataclasses import dataclass
from functools import partial

from pydantic import JsonValue

from station.core.commands import (
    ChangeSettings,
    Errand,
    Examine,
    Install,
    LearnMarks,
    Power,
    SendPhoto,
    SetPin,
)
from station.core.machine import Readings
from station.errors import StationError
from station.records import Check
from station.system.update import install_update
from station.uplink.photos import send_whole
from station.web.backend import Ending

from .card import make_room_for
from .diagnostics import diagnostics
from .doctor import Patient, examine
from .parts import Parts
from .photographer import CameraBusy

PATIENCE_S = 10


@dataclass(frozen=True)
class Upkeep:
    parts: Parts

    def do(self, errand: Errand, source: str) -> JsonValue:
        match errand:
            case ChangeSettings():
                return {
                    "restart_for": [*self.parts.settings.change_from_afar(errand.changes, source)]
                }
            case SetPin():
                self.parts.pin.set(errand.pin)
            case Power():
                self.end(errand.action)
            case Examine(action="self_test"):
                return [check.model_dump() for check in self.self_test()]
            case Examine():
                return diagnostics(
                    self.parts.controller.status(), self.parts.file.current, self.parts.store
                )
            case SendPhoto():
                with closing(self.parts.uplink.cloud()) as cloud:
                    send_whole(cloud, self.parts.store, errand.capture)
            case LearnMarks():
                return {"marks": self.parts.counter.learn_marks(errand.capture)}
            case Install():
                return self._install(errand)
        return None

    def _install(self, errand: Install) -> JsonValue:
        (downloads := self.parts.folder / "downloads").mkdir(exist_ok=True)
        path = downloads / errand.file
        for given_up in set(downloads.iterdir()) - {path}:
            given_up.unlink()
        make_room = partial(make_room_for, self.parts.store, self.parts.journal)
        with closing(self.parts.uplink.cloud()) as cloud:
            cloud.download(errand.file, path, self.parts.restart.wait, make_room)
        try:
            if errand.action == "update":
                install_update(path)
                return None
            return self.parts.model.install(path.read_bytes()).model_dump(
                include={"name", "sha256"}
            )
        finally:
            path.unlink()

    def end(self, ending: Ending) -> None:
        if ending == "shutdown":
            self.parts.hardware.power_off()
        else:
            self.parts.restart.set()

    def self_test(self) -> list[Check]:
        return examine(self.patient())

    def patient(self) -> Patient:
        def readings() -> Readings:
            if latest := self.parts.controller.state.readings:
                return latest
            faults = self.parts.journal.faults
            raise StationError(faults.get("protocol") or faults.get("mcu") or "It does not answer.")

        def photo() -> bytes:
            for _ in range(PATIENCE_S):
                with suppress(CameraBusy):
                    return self.parts.photographer.preview()
                time.sleep(1)
            return self.parts.photographer.preview()

        clock = self.parts.hardware.clock
        return Patient(
            self.parts.folder,
            self.parts.file,
            self.parts.model.name(),
            clock,
            readings,
            photo,
            self.parts.uplink,
        )
