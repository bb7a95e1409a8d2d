"""Which insects the photo before did not already show."""

from station.vision.boxes import box_array, pair_up
from station.vision.detection import Detection

# High, so that on a full belt a new insect seldom passes for an old one by chance.
SAME_PLACE_IOU = 0.6


def newcomers(now: list[Detection], before: list[Detection]) -> list[Detection]:
    """Goes by place alone: a moth that lies still may well be named differently each time."""
    known = pair_up(box_array(now), box_array(before), SAME_PLACE_IOU)
    return [detection for n, detection in enumerate(now) if n not in known]
