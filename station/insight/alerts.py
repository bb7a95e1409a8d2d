"""What is worth a message: a flight, and a catch past the user's own threshold."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, timedelta

from station.spelling import as_key

from .advice import UNREVIEWED, began
from .flights import LONGEST_PAUSE
from .nights import Night, dates
from .season import Season
from .species import spoken

# An episode that ended longer ago is history, such as on the day a threshold is first set.
NEWS = timedelta(days=7)
# A threshold is armed again after so many whole nights below it.
CALM_NIGHTS = 3
# A review, or a photo counted late, may move the first night of an episode by a few.
SAME_EPISODE = timedelta(days=3)
# An episode may outlast the nights that a season holds, so its key follows its latest night.
# At a distance, since a flight's last nights may turn out to be the next one's first.
KEY_LAG = timedelta(days=60)


@dataclass(frozen=True)
class Alert:
    key: str
    text: str
    label: str
    night: date
    unreviewed: bool
    is_new: bool


def _episodes(nights: Sequence[Night], label: str, threshold: float) -> list[list[Night]]:
    episodes: list[list[Night]] = []
    calm = 0
    for night in nights:
        if (night.counts or {}).get(label, 0) >= max(threshold, 1):
            if not episodes or calm >= CALM_NIGHTS or _paused(episodes[-1][-1], night):
                episodes.append([])
            episodes[-1].append(night)
            calm = 0
        elif night.state in ("caught", "none_caught"):
            calm += 1
    return episodes


def _paused(before: Night, night: Night) -> bool:
    return night.night - before.night > LONGEST_PAUSE


def alerts(
    season: Season, thresholds: Mapping[str, float], sent: Collection[str] = ()
) -> list[Alert]:
    """One for each current episode. Send the new ones, and keep the keys of all as `sent`."""

    def alert(
        kind: str, label: str, first: date, last: date, text: str, unreviewed: bool
    ) -> Iterator[Alert]:
        if season.tonight - last <= NEWS:
            keys = {night: f"{kind}/{label}/{night}" for night in dates(first - SAME_EPISODE, last)}
            whole = f"{text} {UNREVIEWED}" if unreviewed else text
            is_new = not any(key in sent for key in keys.values())
            yield Alert(keys[max(first, last - KEY_LAG)], whole, label, first, unreviewed, is_new)

    found: list[Alert] = []
    for trend in season.trends:
        label, name = trend.label, spoken(trend.label)
        for flight in trend.flights:
            text = f"{began(name, flight)} Plan to scout."
            found += alert("flight", label, flight.start, flight.last, text, flight.unreviewed > 0)
        if not (threshold := thresholds.get(as_key(label))):
            continue
        for episode in _episodes(season.nights, label, threshold):
            first, last = episode[0], episode[-1]
            text = (
                f"{name}: {(first.counts or {})[label]} caught in the night of {first.night}, "
                f"and your threshold is {threshold:g}."
            )
            unreviewed = label in first.unreviewed
            found += alert("threshold", label, first.night, last.night, text, unreviewed)
    return found
