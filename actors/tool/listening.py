"""What the dialects of HTTP servers share: a port of their own, readiness and probes."""

import logging
from abc import ABC, abstractmethod
from typing import Generic, TypeVar

from ...state.config import ToolSettings
from ...supervisor import ChildFailed
from ...supervisor.process import ProcessTree, TreePort
from ..errors import InvalidTool
from .dialect import Dialect
from .entry import Entry
from .health import Health
from .link import Link
from .ports import Ports, dialled, is_free
from .program import Launch

logger = logging.getLogger(__name__)

L = TypeVar("L", bound=Link)


class ListeningDialect(Dialect, ABC, Generic[L]):
    _link: L
    _tree: ProcessTree

    def __init__(self, entry: Entry, settings: ToolSettings, ports: Ports | None) -> None:
        """With no `ports` to choose from, the tool keeps to the one that it has."""
        self._entry = entry
        self._settings = settings
        self._ports = ports

    async def prepare(self, launch: Launch) -> Launch:
        record = self._entry.record
        if not is_free(record.host, record.port):
            if self._ports is None:
                raise ChildFailed(f"cannot listen on port {record.port} of {record.host}")
            try:
                await self._entry.update(port=self._ports.assign(record.host))
            except InvalidTool as error:
                raise ChildFailed(str(error)) from None
            self._ports.release(record.port)
            logger.warning("tool %s: moved, because port %d is in use", record.id, record.port)
        return self._with_address(launch)

    def lost_a_race(self) -> bool:
        record = self._entry.record
        return self._ports is not None and not is_free(record.host, record.port)

    def spawned(self, tree: ProcessTree) -> None:
        record, self._tree = self._entry.record, tree
        self._link = self._connect(TreePort(tree, dialled(record.host), record.port))

    async def wait_ready(self) -> None:
        await Health(self._settings, self._link).wait_ready()

    async def watch(self) -> None:
        await Health(self._settings, self._link).watch()

    async def goes_on_in_background(self, *, was_ready: bool) -> bool:
        return not was_ready or await self.is_listening()

    async def is_listening(self) -> bool:
        return await self._link.port.is_held()

    @abstractmethod
    def _with_address(self, launch: Launch) -> Launch:
        """Tell the program where to listen, and its key."""

    @abstractmethod
    def _connect(self, port: TreePort) -> L: ...
