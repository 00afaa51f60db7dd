"""Following a session's events."""

import json
from collections.abc import Iterator

import httpx2

from ..state.json_object import Json


class Events:
    """Iterate for each as it arrives, until the daemon ends the stream."""

    def __init__(self, response: httpx2.Response, session_id: str) -> None:
        self.session_id = session_id
        self.last_id: str | None = None
        """To resume with."""
        self._source = httpx2.EventSource(response, max_event_size=None)

    def __iter__(self) -> Iterator[Json]:
        for event in self._source:
            if event.data:
                self.last_id = event.id or self.last_id
                yield json.loads(event.data)
