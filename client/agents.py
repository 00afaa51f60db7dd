"""Chat sessions."""

import json
from collections.abc import Iterator
from contextlib import contextmanager

import httpx2
from attrs import frozen

from ..state.strict import Tolerant, structure
from .connection import Connection
from .errors import ApiError, ConnectionFailed


@frozen(kw_only=True)
class AgentStatus(Tolerant):
    session_id: str
    state: str
    phase: str | None = None
    last_progress: str
    turns: int
    cwd: str
    last_used: str


class Reply:
    """Iterate for its text, as it arrives. `stop_reason` is set at the end."""

    def __init__(self, response: httpx2.Response) -> None:
        self.session_id = response.headers["X-Rho-Session-ID"]
        self.stop_reason: str | None = None
        self._events = httpx2.EventSource(response, max_event_size=None)

    def __iter__(self) -> Iterator[str]:
        for event in self._events:
            if event.event == "error":
                raise ApiError(event.data, None)
            if event.event == "done":
                self.stop_reason = json.loads(event.data)["stop_reason"]
                return
            yield event.data
        raise ConnectionFailed("the daemon closed the stream before the reply was complete")


@frozen
class Agents:
    _rho: Connection

    def statuses(self) -> list[AgentStatus]:
        return structure(self._rho.request("GET", "/v1/agent/status")["agents"], list[AgentStatus])

    @contextmanager
    def chat(
        self,
        prompt: str,
        *,
        session_id: str | None = None,
        model: str | None = None,
        autonomy: str | None = None,
    ) -> Iterator[Reply]:
        """Leaving the block before the reply has ended cancels it."""
        body = {"prompt": prompt, "session_id": session_id, "model": model, "autonomy": autonomy}
        headers = {"Accept": "text/event-stream"}
        with self._rho.open("POST", "/v1/chat", body=body, headers=headers) as response:
            yield Reply(response)

    def cancel(self, session_id: str, *, queued_too: bool = False) -> None:
        body = {"session_id": session_id, "all": queued_too}
        self._rho.request("POST", "/v1/cancel", body=body, slow=True)
