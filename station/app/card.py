"""What the service does about a card that is full, or has damaged the store."""

from functools import partial

from station.errors import StationError
from station.records import EventRecord
from station.store import Store

from .journal import Journal

LEAST_FREE_BYTES = 200_000_000


def _account_for_photos(store: Store, journal: Journal) -> None:
    def event(loss: str) -> EventRecord:
        return journal.stamp(EventRecord, kind="photos_dropped", value=loss)

    journal.write_when_possible(partial(store.account_for_photos, event))


def look_over(store: Store, journal: Journal) -> None:
    if store.needs_tidying:
        with journal.surviving_the_disk():
            if damage := store.tidy():
                journal.fault("store", damage)
                journal.write_when_possible(store.forget_damage)
            _account_for_photos(store, journal)


def make_room(store: Store, journal: Journal, wanted_bytes: int) -> None:
    """Drops old photos, and more than it must, so that it need not again for a while."""
    if (lacking_bytes := wanted_bytes - store.room.free_bytes()) > 0:
        drop_photos(store, journal, lacking_bytes, lacking_bytes + LEAST_FREE_BYTES)


def make_room_for(store: Store, journal: Journal, file_bytes: int) -> None:
    """No photo goes for a file that would not fit all the same."""
    if file_bytes + LEAST_FREE_BYTES > store.room.most_free_bytes():
        raise StationError(f"The card has no room for {file_bytes // 10**6} MB.")
    make_room(store, journal, file_bytes + LEAST_FREE_BYTES)


def drop_photos(store: Store, journal: Journal, least_bytes: int, most_bytes: int) -> None:
    # The files go first, as a card that is quite full has no room for saying so.
    if store.room.drop(least_bytes, most_bytes):
        _account_for_photos(store, journal)
