"""Nights, which run from local noon to noon and bear the date of their evening."""

from collections import Counter
from collections.abc import Iterable
from datetime import date, datetime, timedelta


def night_of(local: datetime) -> date:
    return (local - timedelta(hours=12)).date()


def catches(
    photos: Iterable[tuple[date, dict[str, int]]], first: date, last: date
) -> dict[date, Counter[str] | None]:
    """From each counted photo's night and new insects. A night without one has None, not zero."""
    nights = (first + timedelta(days=n) for n in range((last - first).days + 1))
    caught: dict[date, Counter[str] | None] = dict.fromkeys(nights)
    for night, new in photos:
        caught[night] = (caught[night] or Counter()) + Counter(new)
    return caught
