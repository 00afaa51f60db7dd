"""RFC 3339 times, as text. A `datetime` would lose the nanoseconds that Go's have."""

import re
from datetime import UTC, datetime
from typing import Annotated

from .strict import Must, unstructure

UNSET = "0001-01-01T00:00:00Z"
"""Go's zero time."""

_TIME = re.compile(
    r"(\d{4}-\d\d-\d\d)T(\d\d:\d\d:\d\d)(?:\.(\d+))?(Z|[+-](?:[01]\d|2[0-3]):[0-5]\d)", re.A | re.I
)


def timestamp(seconds: float) -> str:
    return str(unstructure(datetime.fromtimestamp(seconds, UTC)))


def seconds_of(time: str) -> float:
    return datetime.fromisoformat(time.upper()).timestamp()


def normalised(text: str) -> str | None:
    """As Go would write it again, or None if it is no time."""
    if not (parts := _TIME.fullmatch(text)):
        return None
    day, clock, fraction, zone = parts.groups("")
    try:
        datetime.fromisoformat(f"{day}T{clock}")
    except ValueError:
        return None
    fraction = f".{fraction[:9]}".rstrip("0").rstrip(".")
    return f"{day}T{clock}{fraction}{'Z' if zone[1:] in ('', '00:00') else zone}"


def is_set(time: str) -> bool:
    has_fraction = "." in (time := normalised(time) or UNSET)
    return has_fraction or datetime.fromisoformat(time) != datetime.fromisoformat(UNSET)


Time = Annotated[
    str, Must('a time such as "2030-01-31T12:00:00Z"', normalised, {"format": "date-time"})
]
