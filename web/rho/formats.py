"""Values as Rho's clients write and read them, which is the way of Go."""

import re
from datetime import UTC, datetime
from typing import Any

from ...state.autonomy import Autonomy
from ...state.strict import unstructure
from ..errors import RequestError

Json = dict[str, Any]

_SESSION_ID = re.compile(r"[A-Za-z0-9._-]{1,128}")
_AUTONOMY_NAMES = {
    **{level.value: level for level in Autonomy},
    **{str(level.level): level for level in Autonomy},
    "acceptedits": Autonomy.SEMI,
    "dontask": Autonomy.YOLO,
}


def timestamp(seconds: float) -> str:
    return str(unstructure(datetime.fromtimestamp(seconds, UTC)))


def duration(seconds: float) -> str:
    """Such as 7ms, 1.2s or 25h0m0s."""
    milliseconds = round(seconds * 1000)
    if 0 < milliseconds < 1000:
        return f"{milliseconds}ms"
    minutes, rest = divmod(milliseconds, 60_000)
    hours, minutes = divmod(minutes, 60)
    larger = f"{hours}h{minutes}m" if hours else f"{minutes}m" if minutes else ""
    return f"{larger}{rest / 1000:g}s"


def without_empty(**members: object) -> Json:
    return {name: value for name, value in members.items() if value}


def parse_session_id(text: str, code: str) -> str:
    session_id = text.strip()
    if not _SESSION_ID.fullmatch(session_id) or session_id in (".", ".."):
        raise RequestError(
            "a session id is 1 to 128 letters, digits, dots, dashes or underscores", code
        )
    return session_id


def parse_autonomy(text: str) -> Autonomy:
    name = re.sub("[-_]", "", text.strip().lower())
    if name not in _AUTONOMY_NAMES:
        raise RequestError(f"autonomy must be one of {', '.join(Autonomy)}", "invalid_chat_request")
    return _AUTONOMY_NAMES[name]


def dollars(amount: float | None) -> float | None:
    """Without the noise that adding floats leaves. Null is unknown."""
    return None if amount is None else round(amount, 10)
