"""Names as people type them: in any case, with spaces or dashes, or at full width."""

import re
import unicodedata


def as_key(typed: str) -> str:
    return re.sub(r"[\s_-]+", "_", unicodedata.normalize("NFKC", typed).strip().lower())


def as_keyword(value: object) -> object:
    return as_key(value) if isinstance(value, str) else value


def tidied(saved: object) -> object:
    """A file's tables, with plain keys, and no spaces around their texts."""
    if isinstance(saved, str):
        return saved.strip()
    if isinstance(saved, list):
        return list(map(tidied, saved))
    if not isinstance(saved, dict):
        return saved
    table = {}
    for typed, value in saved.items():
        if (key := as_key(typed)) in table:
            raise ValueError(f"{key:.60} is given twice, in two spellings")
        table[key] = tidied(value)
    return table
