"""Which network to build: YOLO11n, with each module of the two papers as a switch."""

from dataclasses import dataclass
from enum import StrEnum

from station.errors import StationError


class Switch(StrEnum):
    R = "R"
    M = "M"
    S = "S"
    AFE = "AFE"
    ADOWN = "ADown"
    CAS = "CAS"


PEST_SWITCHES = (Switch.R, Switch.M, Switch.S)
LEAF_SWITCHES = (Switch.AFE, Switch.ADOWN, Switch.CAS)


@dataclass(frozen=True)
class Design:
    """The `fast` size has a narrow, separable neck and head, ReLU6 for SiLU, and no attention."""

    fast: bool
    switches: frozenset[Switch] = frozenset()

    def __contains__(self, switch: Switch) -> bool:
        return switch in self.switches

    def __str__(self) -> str:
        return "+".join(["fast" if self.fast else "yolo11n", *(s for s in Switch if s in self)])


def parse_design(text: str) -> Design:
    """From the form that `str` gives, such as yolo11n+R+M."""
    size, *names = (word.strip() for word in text.lower().split("+"))
    switches = {switch.lower(): switch for switch in Switch}
    if size not in ("fast", "yolo11n") or not set(names) <= set(switches):
        raise StationError(
            f"{text!r} is no network. Write fast or yolo11n, then any of +{', +'.join(Switch)}."
        )
    return Design(size == "fast", frozenset(switches[name] for name in names))
