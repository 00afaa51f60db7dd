"""Read all that a server offers, page by page, and again whenever it says that it has changed."""

import math
from collections.abc import Awaitable, Callable

import trio
from attrs import astuple, evolve

from ....state.json_object import Json
from ...errors import ActorError, CallFailed
from ..log import ToolLog
from ..offer import Offer, as_text
from .connection import Connection
from .mending import LISTS

MAX_ENTRIES = 10_000
MAX_SIZE = 16 * 1024 * 1024
SIDE_LIST_TIME = 10
"""Prompts and resources must not keep a server's functions waiting."""

_FIELDS_BY_KIND = {
    "tools": {"tools": "tools/list"},
    "prompts": {"prompts": "prompts/list"},
    "resources": {"resources": "resources/list", "templates": "resources/templates/list"},
}
_CATCH_UP = 2
_PAUSE = 0.05
_LONGEST_PAUSE = 60


class Lists:
    def __init__(
        self, connection: Connection, log: ToolLog, keep: Callable[[Offer], Awaitable[None]]
    ) -> None:
        self._connection = connection
        self._log = log
        self._keep = keep
        self._offer = Offer()
        self._stale: set[str] = set()
        self._pause = _PAUSE
        self._has_changed = trio.Event()
        self._is_current = trio.Event()
        connection.on_list_change = self._note_change

    async def read_all(self) -> None:
        session = self._connection.session
        version = session.server_info.version if session.server_info else None
        self._offer = Offer(instructions=session.instructions, version=version)
        for kind in _FIELDS_BY_KIND:
            await self._read(kind, is_essential=kind == "tools")
        await self._keep(self._offer)
        if not self._stale:
            self._is_current.set()

    async def keep_fresh(self) -> None:
        while True:
            await self._has_changed.wait()
            stale, self._stale, self._has_changed = self._stale, set(), trio.Event()
            before = astuple(self._offer, recurse=False)
            for kind in stale:
                await self._read(kind, is_essential=False)
            await self._keep(self._offer)
            # Some servers announce a change whenever they are asked for the list.
            is_noise = self._stale and astuple(self._offer, recurse=False) == before
            self._pause = min(self._pause * 2, _LONGEST_PAUSE) if is_noise else _PAUSE
            if is_noise or "tools" not in self._stale:
                self._is_current.set()
            await trio.sleep(self._pause)

    async def catch_up(self) -> None:
        """So that whoever has made a call can use the functions that it has brought about."""
        if not self._is_current.is_set():
            with trio.move_on_after(_CATCH_UP):
                await self._is_current.wait()

    def _note_change(self, kind: str) -> None:
        if kind in _FIELDS_BY_KIND:
            self._stale.add(kind)
            self._has_changed.set()
            if kind == "tools" and self._is_current.is_set() and self._pause == _PAUSE:
                self._is_current = trio.Event()

    async def _read(self, kind: str, *, is_essential: bool) -> None:
        """A list that cannot be read stays as it was."""
        is_declared = getattr(self._connection.session.server_capabilities, kind) is not None
        if not is_declared and kind != "tools":  # Some servers forget to declare their functions.
            return
        for field, method in _FIELDS_BY_KIND[kind].items():
            entries: list[Json] = []
            try:
                patience = math.inf if is_essential and is_declared else SIDE_LIST_TIME
                with trio.move_on_after(patience) as waiting:
                    await self._read_pages(method, entries)
            except ActorError as error:
                if is_essential and (is_declared or not isinstance(error, CallFailed)):
                    raise
                if is_declared and field != "templates":  # Many have resources, and none of those.
                    self._log.note(f"{method} failed: {error}")
                continue
            if waiting.cancelled_caught:
                self._log.note(f"{method} took over {SIDE_LIST_TIME} s")
            if entries or not waiting.cancelled_caught:
                self._offer = evolve(self._offer, **{field: entries})  # type: ignore[arg-type]

    async def _read_pages(self, method: str, entries: list[Json]) -> None:
        cursors: list[str] = []
        size = 0
        while True:
            page = await self._connection.request(
                method, {"cursor": cursors[-1]} if cursors else {}
            )
            for entry in page[LISTS[method]]:
                if len(entries) == MAX_ENTRIES or (size := size + len(as_text(entry))) > MAX_SIZE:
                    limits = f"{MAX_ENTRIES:,} entries or {MAX_SIZE:,} characters"
                    return self._log.note(f"{method} is cut at its limit of {limits}")
                entries.append(entry)
            cursor = page.get("nextCursor")
            if not cursor or cursor in cursors or len(cursors) == MAX_ENTRIES:
                return None
            cursors.append(cursor)
