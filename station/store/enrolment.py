"""The name of what a station and a fleet server have in common: `ID`, then `.TIME-TAG` for each
time that one of them went back to an earlier state."""

import re
import secrets

ENROLMENT_KEY = "enrolment"
# Uploads are dated by the station's clock, and backups by the server's.
CLOCKS_DIFFER_S = 24 * 3600


def original(enrolment: str) -> str:
    return enrolment.partition(".")[0]


def gone_back(enrolment: str, to_s: float) -> str:
    return f"{enrolment}.{to_s:.0f}-{secrets.token_hex(3)}"


def parted_s(known: str | None, heard: str) -> int | None:
    """From when on the server may lack what was sent. None for one that has had nothing."""
    if not known or original(known) != original(heard):
        return None
    ours, theirs = (set(re.findall(r"\.(\d{1,12})-(\w+)", text)) for text in (known, heard))
    return min((int(time) for time, _ in ours ^ theirs), default=0) - CLOCKS_DIFFER_S
