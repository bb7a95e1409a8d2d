"""Which insects the photo before did not already show."""

import numpy as np

from station.vision.boxes import overlaps
from station.vision.detection import Detection

# High, so that on a full belt a new insect seldom passes for an old one by chance.
SAME_PLACE_IOU = 0.6


def newcomers(now: list[Detection], before: list[Detection]) -> list[Detection]:
    """Goes by place alone: a moth that lies still may well be named differently each time."""
    if not now or not before:
        return now
    fit = overlaps(*(np.array([d.box for d in photo], np.float32) for photo in (now, before)))
    known: set[int] = set()
    claimed: set[int] = set()
    pairs = np.argwhere(fit >= SAME_PLACE_IOU).tolist()
    for new, old in sorted(pairs, key=lambda pair: -fit[pair[0], pair[1]]):
        if new not in known and old not in claimed:
            known.add(new)
            claimed.add(old)
    return [detection for n, detection in enumerate(now) if n not in known]
