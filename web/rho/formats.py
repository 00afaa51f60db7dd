"""Values as Rho's clients write and read them, which is the way of Go."""

import os
import re
from importlib.metadata import version
from pathlib import Path
from typing import Annotated

import trio

from ...state.autonomy import Autonomy
from ...state.strict import Must, at_most
from ..errors import RequestError

VERSION = version("roost")

Name = Annotated[str, at_most(256)]

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")
_SESSION_ID = re.compile(r"[A-Za-z0-9._-]{1,128}")
# Only for the document: `parse_session_id` has the whole rule, and each route's own code for it.
SessionId = Annotated[str, Must("any", lambda _: True, {"pattern": "^[A-Za-z0-9._-]{0,128}$"})]
_AUTONOMY_NAMES = {
    **{level.value: level for level in Autonomy},
    **{str(level.level): level for level in Autonomy},
    "acceptedits": Autonomy.SEMI,
    "dontask": Autonomy.YOLO,
}


def duration(seconds: float) -> str:
    """Such as 7ms, 1.2s or 25h0m0s."""
    milliseconds = round(seconds * 1000)
    if 0 < milliseconds < 1000:
        return f"{milliseconds}ms"
    minutes, rest = divmod(milliseconds, 60_000)
    hours, minutes = divmod(minutes, 60)
    larger = f"{hours}h{minutes}m" if hours else f"{minutes}m" if minutes else ""
    return f"{larger}{rest / 1000:g}s"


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


async def parse_directory(field: str, path: str) -> str | None:
    return await trio.to_thread.run_sync(_real_directory, field, path) if path else None


def _real_directory(field: str, path: str) -> str:
    try:
        real = os.path.realpath(os.path.expanduser(path), strict=True)
        real.encode()
        if Path(real).is_dir():
            return real
        cause = "not a directory"
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", None) or str(error)
    raise RequestError(f"{field} must be an existing directory", f"invalid_{field}", cause)


def has_control_characters(text: str) -> bool:
    return bool(_CONTROL.search(text))
