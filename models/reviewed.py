"""Reviewed photos, from a ZIP or a folder."""

import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from station.errors import StationError
from station.spelling import as_key
from station.vision.bundle import UNNAMED, opened_zip

from .dataset import Dataset
from .formats import sound_dataset
from .holdout import FEWEST_PHOTOS

MOST_FILES, MOST_GB = 50_000, 20


@contextmanager
def opened(reviewed: Path) -> Iterator[Dataset]:
    if not reviewed.exists():
        raise StationError(f"{reviewed}: no such file or folder.")
    if reviewed.is_dir():
        yield sound_dataset(reviewed)
        return
    with tempfile.TemporaryDirectory() as home:
        folder = Path(home, "reviewed")
        try:
            with opened_zip(reviewed) as archive:
                members = archive.infolist()
                if len(members) > MOST_FILES or sum(m.file_size for m in members) > MOST_GB * 1e9:
                    raise StationError(
                        f"{reviewed} is past the limit of {MOST_FILES} files or {MOST_GB} GB."
                    )
                archive.extractall(folder)  # It drops `..` and a leading `/`, and makes no links.
        except OSError as error:
            raise StationError(f"{reviewed} cannot be unpacked: {error.strerror}.") from None
        try:
            yield sound_dataset(folder)
        except StationError as error:
            raise StationError(str(error).replace(str(folder), str(reviewed))) from None


def renumber(dataset: Dataset, known: list[str]) -> list[str]:
    """Puts the `known` classes first, then the new ones that have a box.

    One stray insect must not hold up the rest, so a new species in too few photos stays by-catch
    for now, if there is anything else to learn. Returns the names of those.
    """
    first_spellings = {as_key(name): name for name in reversed(known + dataset.classes)}
    names = [first_spellings[as_key(name)] for name in dataset.classes]
    photos = Counter(
        name for entry in dataset.entries for name in {names[int(box[4])] for box in entry.boxes}
    )
    new = [name for name in dict.fromkeys(names) if photos[name] and name not in known]
    may_wait = UNNAMED in known and max(photos.values()) >= FEWEST_PHOTOS
    waiting = [name for name in new if may_wait and photos[name] < FEWEST_PHOTOS]
    classes = known + [name for name in new if name not in waiting]
    for entry in dataset.entries:
        for box in entry.boxes:
            name = names[int(box[4])]
            box[4] = classes.index(UNNAMED if name in waiting else name)
    dataset.classes = classes
    return waiting
