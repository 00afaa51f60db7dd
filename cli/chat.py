"""`roost chat`."""

import json
import sys

import httpx2

from ..state.home import Home
from .client import connect
from .errors import CommandError
from .terminal import printable


def chat(home: Home, request: dict[str, str | None]) -> None:
    """Only the reply goes to standard output. Hanging up, as Ctrl-C does, cancels it."""
    with (
        connect(home) as (client, _),
        client.sse(
            "/v1/chat", method="POST", content=json.dumps(request), max_event_size=None
        ) as events,
    ):
        session_id = events.response.headers["X-Rho-Session-ID"]
        try:
            _print_reply(events)
        finally:
            if session_id != request["session_id"]:
                print(f"To continue: roost chat --session {session_id} PROMPT", file=sys.stderr)


def _print_reply(events: httpx2.EventSource) -> None:
    last_text = "\n"
    try:
        for event in events:
            if event.event == "error":
                raise CommandError(event.data)
            if event.event == "done":
                if (reason := json.loads(event.data)["stop_reason"]) != "completed":
                    raise CommandError(f"the reply ended early: {reason}")
                return
            print(printable(last_text := event.data), end="", flush=True)
        raise CommandError("the daemon closed the stream before the reply was complete")
    finally:
        if not last_text.endswith("\n"):
            print(flush=True)
