"""The clients of `/mcp`.

A session is no more than an id and a few facts, with no task of its own. So one whose client has
vanished holds nothing, and its id goes on working under the next daemon.
"""

import re
import secrets
from collections import OrderedDict
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TypeVar

import trio

from ...actors.gateway import FOR_CLIENTS, Patron
from ...actors.tool import ToolPool
from .changes import Subscriptions

V = TypeVar("V")

REMEMBERED = 1000
"""Of the sessions with nothing open, and of those that have ended."""
RECONNECT_TIME = 10
"""For which a client whose stream has closed keeps its own copies of tools."""

_ID = re.compile(r"[0-9a-f]{32}")


def new_session_id() -> str:
    return secrets.token_hex(16)


class Guest:
    def __init__(self, pool: ToolPool, id: str | None) -> None:
        self.id = id
        self.owner = id and f"mcp:{id}"
        self.patron = Patron(pool, self.owner, FOR_CLIENTS)
        self.log_level = "debug"
        self.subscriptions: Subscriptions = {}
        self.known_lists: dict[str, int] = {}
        """Their digests. There are none for a session that began under another daemon."""
        self.requests: dict[str, trio.CancelScope] = {}
        self.stream: trio.CancelScope | None = None
        self.visits = 0


class Guests:
    def __init__(self, pool: ToolPool) -> None:
        self._pool = pool
        self._present: dict[str, Guest] = {}
        self._absent = OrderedDict[str, Guest]()
        self._ended = OrderedDict[str, None]()

    def is_valid(self, id: str) -> bool:
        return bool(_ID.fullmatch(id)) and id not in self._ended

    @contextmanager
    def visit(self, id: str | None) -> Iterator[Guest]:
        """Surrounds a request or a stream. Its tools are held while any is open."""
        known = id and (self._present.get(id) or self._absent.pop(id, None))
        guest = known or Guest(self._pool, id)
        if id:
            self._present[id] = guest
        guest.visits += 1
        try:
            yield guest
        finally:
            guest.visits -= 1
            if not guest.visits:
                self._see_off(guest)

    async def end(self, id: str) -> None:
        """Return once its own copies of tools are gone."""
        _remember(self._ended, id, None)
        with self.visit(id) as guest:
            for scope in filter(None, [guest.stream, *guest.requests.values()]):
                scope.cancel()
            await self._pool.copies.end_owned_by(str(guest.owner))

    def _see_off(self, guest: Guest) -> None:
        # One that never had a stream may only be between two requests.
        guest.patron.leave(RECONNECT_TIME if guest.stream else None)
        guest.stream = None
        if guest.id and self._present.pop(guest.id) and guest.id not in self._ended:
            _remember(self._absent, guest.id, guest)


def _remember(recent: OrderedDict[str, V], id: str, value: V) -> None:
    recent[id] = value
    if len(recent) > REMEMBERED:
        recent.popitem(last=False)
