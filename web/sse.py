"""Server-sent events."""

from collections.abc import AsyncGenerator, Mapping

from quart import Response, current_app

HEARTBEAT = ": keep-alive\n\n"
HEARTBEAT_INTERVAL = 15


def frame(data: str, event: str | None = None) -> str:
    """`data` must have no CR. The space after each colon is one that Rho's clients insist on."""
    name = f"event: {event}\n" if event else ""
    return name + "data: " + data.replace("\n", "\ndata: ") + "\n\n"


def stream(frames: AsyncGenerator[str, None], headers: Mapping[str, str]) -> Response:
    all_headers = {"Cache-Control": "no-cache", "Connection": "keep-alive", **headers}
    return current_app.response_class(frames, 200, all_headers, content_type="text/event-stream")
