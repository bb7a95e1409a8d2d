"""The station's own store, as an `Archive`."""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from datetime import date
from pathlib import Path

from station.archive import About, Archive
from station.config import SettingsFile
from station.errors import StationError
from station.insight.species import Species, load_species
from station.records import CaptureRecord, ScoutingRecord
from station.store import Store

from .folder import database_in


class OwnArchive:
    def __init__(
        self,
        folder: Path,
        store: Store,
        about: Callable[[], About],
        note: Callable[[str, str, str, date | None], None],
    ) -> None:
        self._folder, self._store, self.about, self._note = folder, store, about, note
        self.catches, self.lamp_s, self.events = store.catches, store.hours.lamp_s, store.events
        self.capture, self.captures = store.capture, store.captures
        self.captures_of, self.amend_capture = store.captures_of, store.amend_capture
        self.scouting, self.latest_scouting = store.scouting, store.latest_scouting
        self.history, self.hours = store.history, store.hours.of_nights

    def species(self) -> dict[str, Species]:
        return load_species(self._folder)

    def photo(self, record: CaptureRecord | ScoutingRecord) -> bytes | None:
        try:
            return self._store.photo_path(record).read_bytes()
        except FileNotFoundError:
            return None

    def note(self, kind: str, value: str, message: str, day: date | None = None) -> None:
        self._note(kind, value, message, day)


@contextmanager
def archive_in(folder: Path) -> Iterator[Archive]:
    """For reading, whether or not the station runs. Its present is its last record."""

    def refuse(*_: object) -> None:
        raise StationError("The store is open for reading.")

    with closing(Store(database_in(folder).parent)) as store:
        if not (last := store.last_record()):
            raise StationError(f"The station in {folder} has recorded nothing yet.")
        position = SettingsFile(folder).current.station.position
        about = About(last.station, last.simulated, last.time, *position)
        yield OwnArchive(folder, store, lambda: about, refuse)
