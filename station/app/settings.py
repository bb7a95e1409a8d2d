"""Changes the settings for any interface, and hands the running parts those that apply at once."""

import logging

from station.config import Settings, SettingsFile
from station.config.sections import LIVE_SECTIONS, Values
from station.errors import StationError
from station.uplink.ways import Uplink
from station.vision.bundle import shipped_names

from .controller import Controller
from .journal import Journal

log = logging.getLogger("station")

CONNECTING = {"url", "ca_file", "profile"}
WAYS = ("mqtt", "cloud")


def _changed(before: Settings, after: Settings) -> Values:
    was = before.values()
    changes = {
        name: {key: value for key, value in values.items() if value != was[name][key]}
        for name, values in after.values().items()
    }
    return {name: values for name, values in changes.items() if values}


class SettingsDesk:
    def __init__(
        self,
        file: SettingsFile,
        in_force: Settings,
        controller: Controller,
        uplink: Uplink,
        journal: Journal,
    ) -> None:
        self._file, self._controller, self._uplink = file, controller, uplink
        self._journal = journal
        self._at_start = self._applied = file.current
        # The file's, and over them a simulator's options until the file changes the same key.
        self.in_force = in_force

    def change(self, given: Values, source: str) -> list[str]:
        """Returns the sections that wait for a restart."""
        return self._save(self._file.current.differences(given), source)

    def _save(self, changes: Values, source: str) -> list[str]:
        self._file.change(changes)
        if keys := [f"{name}.{key}" for name, values in changes.items() for key in values]:
            self._journal.change("settings", f"{', '.join(keys)} by {source}")
        return self._waiting_for_restart()

    def change_from_afar(self, given: Values, source: str) -> list[str]:
        """Nobody is there to put right a change that cuts the station off, so none is made."""
        changes = self._file.current.differences(given)
        wanted = self.in_force.with_options(changes)
        if wanted.station.id != self.in_force.station.id and self._uplink.is_set_up:
            raise StationError("The servers know it by its name, so change that at the station.")
        if changes.get("station", {}).get("model", "pests") not in shipped_names():
            raise StationError("From afar, send a model with install_model, which checks it.")
        if touched := tuple(way for way in WAYS if CONNECTING & changes.get(way, {}).keys()):
            if not (wanted.mqtt.url or wanted.cloud.url):
                raise StationError("The old settings stay, as the station would have no uplink.")
            # One that is left alone has to work, and two to a fleet server have to agree.
            both = wanted.mqtt.profile == "cloud" or not (wanted.mqtt.url and wanted.cloud.url)
            try:
                self._uplink.try_out(wanted, WAYS if both else touched)
            except StationError as error:
                raise StationError(f"The old settings stay. {error}") from None
        return self._save(changes, source)

    def _waiting_for_restart(self) -> list[str]:
        changes = _changed(self._at_start, self._file.current)
        return [
            name
            for name, values in changes.items()
            if name not in LIVE_SECTIONS and (name != "station" or "id" in values)
        ]

    def apply(self) -> None:
        """Also finds the edits that someone has made to the file."""
        self._file.reload()
        saved, mistake = self._file.current, self._file.mistake
        if saved is not self._applied and saved != self._applied:
            changes = _changed(self._applied, saved)
            changes.get("station", {}).pop("id", None)
            try:
                self.in_force, self._applied = self.in_force.with_options(changes), saved
            except StationError as error:
                mistake = str(error)
            self._uplink.change(self.in_force)
        if saved.trap != self._controller.state.settings:
            self._controller.handle(saved.trap)
            log.info("The new [trap] settings apply.")
        later = "" if saved is self._at_start else ", ".join(self._waiting_for_restart())
        restart = f"The new [{later}] settings apply after a restart." if later else None
        self._journal.fault("settings", mistake or restart)
