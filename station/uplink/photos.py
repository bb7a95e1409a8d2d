"""Photos go by HTTP, after the counts, and as large as the month's budget allows."""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from station.errors import StationError
from station.records import CaptureRecord
from station.store import Store, StoreError
from station.store.outbox import Letter, Turn
from station.vision.photo import jpeg_bytes, read_photo, resized

from .bell import Bell
from .budget import Budget
from .cloud import Cloud
from .courier import THRIFTY_BACK_OFF_S
from .line import Later, Lost
from .messages import PhotoSize
from .retries import AFTER_LOSS, AFTER_REFUSAL, Retries

log = logging.getLogger("station")

# Half the camera's side, at which a crop can still be reviewed. 18 a night are 200 MB a month.
PREVIEW_PX = 2028
MOST_PREVIEW_BYTES, SMALLEST_PREVIEW_BYTES = 350_000, 20_000


def preview(path: Path, most_bytes: int) -> bytes:
    picture = read_photo(path, PREVIEW_PX).picture
    px = min(PREVIEW_PX, max(picture.shape))
    while len(jpeg := jpeg_bytes(resized(picture, px), quality=70)) > most_bytes:
        px = px * 3 // 4
    return jpeg


def upload(
    cloud: Cloud, store: Store, topic: str, record_id: str, size: PhotoSize, photo: bytes
) -> None:
    reply, _ = cloud.send("PUT", f"{topic}/{record_id}/{size}", photo)
    if reply.status_code != 204:
        raise StationError(cloud.refusal(reply))
    with suppress(StoreError):  # Then the card keeps it longer.
        store.photos.note_sent(record_id, size)


def send_whole(cloud: Cloud, store: Store, record_id: str) -> None:
    """For a photo that someone has asked for, whatever the budget."""
    record = store.capture(record_id) or store.scouting(record_id)
    if not record or not store.photo_path(record).is_file():
        raise StationError("The station has no such photo.")
    topic = "captures" if isinstance(record, CaptureRecord) else "scouting"
    photo = store.photo_path(record).read_bytes()
    send = partial(upload, cloud, store, topic, record.id, "full", photo)
    for pause_s in (2, 10):
        with suppress(Lost):
            return send()
        time.sleep(pause_s)
    return send()


@dataclass
class PhotoCourier:
    cloud: Cloud
    size: PhotoSize
    store: Store
    budget: Budget
    # Whether counts get through. If they do not, a photo would only cost data.
    is_online: Callable[[], bool]
    bell: Bell = field(default_factory=Bell)

    def run(self, stopping: threading.Event) -> None:
        pause_s, retries = 1, Retries(self.store.outbox, "photos")
        with closing(self.cloud):
            while not stopping.is_set():
                try:
                    if self._send_next(retries):
                        pause_s = 1
                    else:
                        self.bell.doze()
                except Exception as error:  # Whatever it is, the next photo may fare better.
                    log.info("A photo waits. %s", error)
                    pause_s = min(2 * pause_s, THRIFTY_BACK_OFF_S)
                    stopping.wait(pause_s)

    def _send_next(self, retries: Retries) -> bool:
        outbox = self.store.outbox
        if not self.is_online() or (turn := outbox.first_turn("photos")) is None:
            return False
        if outbox.first_turn("cloud") in (Turn.ANSWER, Turn.NEWS) or self.budget.is_spent():
            return False
        if not (
            letter := retries.due() if turn >= Turn.REFUSED else outbox.letters("photos", 1)[0]
        ):
            return False
        try:
            if photo := self._photo(letter):
                upload(self.cloud, self.store, letter.topic, letter.payload, *photo)
        except Later:
            raise
        except Exception as error:
            retries.put_off(letter, AFTER_LOSS if isinstance(error, Lost) else AFTER_REFUSAL)
            raise
        retries.got_through(letter)
        outbox.confirm([letter.number])
        return True

    def _photo(self, letter: Letter) -> tuple[PhotoSize, bytes] | None:
        """None for one that is gone or cannot be read."""
        find = self.store.capture if letter.topic == "captures" else self.store.scouting
        if record := find(letter.payload):
            with suppress(OSError, StationError):
                path = self.store.photo_path(record)
                # One that has failed before has a better chance as a preview.
                whole = self.size == "full" and letter.turn < Turn.REFUSED
                if whole and self.budget.has_room_for(path.stat().st_size):
                    return "full", path.read_bytes()
                # And from its third failure on, as an ever smaller one.
                halved = MOST_PREVIEW_BYTES >> max(0, letter.turn - Turn.REFUSED - 1)
                return "preview", preview(path, max(halved, SMALLEST_PREVIEW_BYTES))
        return None
