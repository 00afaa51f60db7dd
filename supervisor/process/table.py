"""The machine's processes, listed once for all the trees that want to know at one time."""

import os
from collections import defaultdict
from functools import cached_property

import psutil
import trio

from .system import System


class Listing:
    def __init__(self, system: System) -> None:
        self.pids = set(psutil.pids()) - {os.getpid()}  # It has a mark itself during a spawn.
        self._system = system

    def having(self, mark: int, session: int) -> set[int]:
        """Either that mark or that OS session. A pid may have passed to a stranger since."""
        by_mark, by_session = self._index
        return {*by_mark.get(mark, ()), *by_session.get(session, ())}

    @cached_property
    def _index(self) -> tuple[dict[int | None, list[int]], dict[int, list[int]]]:
        by_mark, by_session = defaultdict(list), defaultdict(list)
        for pid in self.pids:
            try:
                session = os.getsid(pid)
            except (ProcessLookupError, PermissionError):
                session = -1
            if session:  # The kernel's own threads have none, and may be most of the list.
                by_session[session].append(pid)
                by_mark[self._system.mark_of(pid)].append(pid)
        return by_mark, by_session


class ProcessTable:
    """With a listing each, stopping a thousand trees would look at a million processes."""

    def __init__(self, system: System) -> None:
        self.system = system
        self._latest: Listing | None = None

    async def take_listing(self) -> Listing:
        """One from after this call. All who call in one turn of the event loop get the same."""
        earlier = self._latest
        await trio.lowlevel.cancel_shielded_checkpoint()
        if self._latest is None or self._latest is earlier:
            self._latest = Listing(self.system)
        return self._latest
