"""Server-sent events."""

import re
from collections.abc import AsyncGenerator, Mapping

from quart import Response, current_app

HEARTBEAT = ": keep-alive\n\n"
HEARTBEAT_INTERVAL = 15
_LINE_END = re.compile(r"\r\n?|\n")


def frame(data: str, event: str | None = None) -> str:
    """The space after each colon is one that Rho's clients insist on."""
    name = f"event: {event}\n" if event else ""
    return name + "data: " + _LINE_END.sub("\ndata: ", data) + "\n\n"


def stream(frames: AsyncGenerator[str, None], headers: Mapping[str, str]) -> Response:
    all_headers = {"Cache-Control": "no-cache", "Connection": "keep-alive", **headers}
    return current_app.response_class(frames, 200, all_headers, content_type="text/event-stream")
