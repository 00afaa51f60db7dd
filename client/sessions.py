"""What is stored of sessions."""

from collections.abc import Iterator
from datetime import datetime
from itertools import count

from attrs import frozen

from ..state.json_object import Json
from ..state.strict import structure
from .agents import AgentStatus
from .connection import Connection, segment

_PAGE = 1000


@frozen
class Sessions:
    _rho: Connection

    def latest(self, limit: int, search: str = "") -> list[AgentStatus]:
        """The latest to be used, of those with `search` in their id or name."""
        return self._list(latest=1, search=search, limit=limit)

    def status(self, id: str) -> AgentStatus | None:
        return next((each for each in self.latest(_PAGE, id) if each.session_id == id), None)

    def all(self) -> list[AgentStatus]:
        """Oldest first."""
        found: list[AgentStatus] = []
        while page := self._list(all=1, offset=len(found), limit=_PAGE):
            found += page
        return found

    def get(self, id: str) -> Json:
        session: Json = self._rho.request("GET", f"/v1/sessions/{segment(id)}")
        return session

    def messages(self, id: str, *, images: bool = False) -> Iterator[Json]:
        for offset in count(0, _PAGE):
            query = {"offset": offset, "limit": _PAGE, "images": int(images)}
            page = self._rho.request("GET", f"/v1/sessions/{segment(id)}/messages", query=query)
            yield from page["data"]
            if not page["has_more"]:
                return

    def delete(self, id: str, *, unused_since: datetime | None = None) -> None:
        """With a time, one that has work or has been used since is refused as `in_use`."""
        query = {"unused_since": unused_since.astimezone().isoformat() if unused_since else None}
        self._rho.request("DELETE", f"/v1/sessions/{segment(id)}", query=query, slow=True)

    def _list(self, **query: str | int) -> list[AgentStatus]:
        reply = self._rho.request("GET", "/v1/agent/status", query=query)
        return structure(reply["agents"], list[AgentStatus])
