"""Every tool, configured or created, under one supervisor."""

import secrets
from collections.abc import Awaitable, Callable, Iterator
from functools import partial
from itertools import chain

import httpx2
import outcome
import trio

from ...state import tool_orders, tools
from ...state.artifacts.catalog import Catalog
from ...state.config import Config, Configured, ToolSettings, supervised
from ...state.errors import LimitReached
from ...state.tools import ToolRecord
from ...supervisor import (
    Journal,
    Restart,
    RestartPolicy,
    Supervisor,
    open_supervisor,
    require_open,
    run_together,
)
from ..errors import ToolConfigured, UnknownTool
from ..runtime import Runtime
from .copies import Copies, is_per_session
from .entry import CopyEntry, Entry, Notice
from .events import ToolEvent
from .kits import Kits
from .log import LogFile, ToolLog
from .ports import LOOPBACK, PORTS, Ports, fixed_address, listens
from .status import ToolStatus
from .tool import Order, Tool

MAX_TOOLS = 1000
_EVENTS_KEPT = 10_000
_ACTOR = RestartPolicy(Restart.ON_FAILURE)


class ToolPool:
    def __init__(
        self, config: Config, runtime: Runtime, catalog: Catalog, http: httpx2.AsyncClient
    ) -> None:
        self.events = Journal[ToolEvent](_EVENTS_KEPT, weigh=lambda event: 1)
        self.notices = Journal[Notice](_EVENTS_KEPT, weigh=lambda notice: 1)
        self.copies = Copies(self._copy)
        self.config = config
        self._store = runtime.store
        self._catalog = catalog
        self._ports = Ports()
        self._kits = Kits(runtime, catalog, http, self._ports)
        self._tools: dict[str, Tool] = {}
        self._supervisor: Supervisor | None = None

    async def restore(self) -> None:
        """Call once, before `run`."""
        if not self.config.server.auto_restore:
            await self._store.write(tool_orders.forget_starts)
        configured = supervised(self.config)
        records = await self.records_for(configured)
        orders = await self._store.read(tool_orders.load)
        for id in [*configured, *(id for id, each in records.items() if each.server_id)]:
            settings = configured.get(id, self.config.created_tools)
            tool = self._admit(records[id], settings, Order(orders.get(id)))
            await self._give_address(tool, settings)

    async def run(self, *, task_status: trio.TaskStatus[None] = trio.TASK_STATUS_IGNORED) -> None:
        try:
            async with open_supervisor() as self._supervisor:
                for tool in list(self):
                    await self._supervisor.start(tool.name, tool.run, _ACTOR)
                task_status.started()
                await trio.sleep_forever()
        except* trio.Cancelled:  # Not after a crash, which a restart follows.
            self.events.close()
            raise

    def __iter__(self) -> Iterator[Tool]:
        return chain(self._tools.values(), self.copies)

    def originals(self) -> list[Tool]:
        return list(self._tools.values())

    def get(self, id: str) -> Tool:
        if (tool := self._tools.get(id) or self.copies.get(id)) is None:
            raise UnknownTool(id)
        return tool

    def servers_in_use(self) -> set[str | None]:
        return {tool.entry.record.server_id for tool in self}

    def check_can_create(self, server_id: str, host: str) -> None:
        self._catalog.get_runnable(server_id)
        if len(self._tools) >= MAX_TOOLS:
            raise LimitReached(f"there are already {MAX_TOOLS:,} tools, which is the limit")
        self._ports.release(self._ports.assign(host))

    async def create(
        self, server_id: str, host: str, arguments: tuple[str, ...], alias: str | None
    ) -> Tool:
        """It is not started. This cannot be cancelled."""
        require_open(self._supervisor)
        id, port = f"tool-{secrets.token_hex(6)}", self._ports.assign(host)
        record = ToolRecord(id, alias or id, host, port, _new_key(), server_id, arguments)
        await self._store.write(tools.add, [record])
        return self._supervised(self._admit(record, self.config.created_tools, Order.NONE))

    async def stop(self, id: str) -> ToolStatus:
        """Return once its processes are gone, and those of its copies."""
        return await self._with_copies_stopped(tool := self.get(id), tool.stop)

    async def restart(self, id: str) -> ToolStatus:
        tool = self.get(id)
        return await self._with_copies_stopped(tool, partial(tool.start, afresh=True))

    async def delete(self, id: str) -> None:
        """Return once its processes, its record, its workspace and its log are gone."""
        if id in supervised(self.config):
            raise ToolConfigured(
                f"{id} is in the configuration; remove it there or with `roost tool remove`, "
                "or stop it"
            )
        if tool := self._tools.get(id):
            await self.remove(tool, with_files=True)
        elif copy := self.copies.get(id):
            await self.copies.end([copy])

    async def records_for(self, configured: dict[str, Configured]) -> dict[str, ToolRecord]:
        """All that are stored, once each of these has one."""
        records = await self._store.read(tools.load)
        if new := [ToolRecord(id, id, "", 0, _new_key()) for id in configured if id not in records]:
            await self._store.write(tools.add, new)
        self._ports.reserve(fixed_address(each)[1] for each in configured.values())
        self._ports.reserve(record.port for record in records.values())
        return records | {record.id: record for record in new}

    async def add(self, record: ToolRecord, settings: Configured) -> None:
        # An earlier tool of the same name may have left an order.
        await self._store.write(tool_orders.save, record.id, None)
        tool = self._admit(record, settings, Order.NONE)
        try:
            await self._give_address(tool, settings)
        finally:
            await require_open(self._supervisor).start(tool.name, tool.run, _ACTOR)

    async def refit(self, original: Tool, settings: ToolSettings) -> None:
        async def refit(tool: Tool) -> None:
            await tool.refit(self._kits.make(tool.entry, settings, tool.kit.log))

        await self._give_address(original, settings)
        await refit(original)
        if is_per_session(original):
            await run_together(partial(refit, copy) for copy in self.copies.of(original))
        else:
            await self.copies.end(self.copies.of(original))

    async def remove(self, tool: Tool, *, with_files: bool) -> None:
        await tool.delete(partial(self._erase, tool, with_files))
        await self.copies.end(self.copies.of(tool))  # Any that a call has made meanwhile.

    async def _with_copies_stopped(
        self, original: Tool, request: Callable[[], Awaitable[ToolStatus]]
    ) -> ToolStatus:
        """Both at once, so that a caller who hangs up cannot leave it half done."""
        outcomes: list[outcome.Outcome[ToolStatus]] = []

        async def make_request() -> None:
            outcomes.append(await outcome.acapture(request))

        await run_together([make_request, partial(self.copies.stop, original)])
        return outcomes[0].unwrap()

    def _admit(self, record: ToolRecord, settings: ToolSettings, order: Order) -> Tool:
        entry = Entry(self._store, self.notices, record)
        file = LogFile(self._catalog.staging.home.tool_logs / f"{record.id}.log")
        kit = self._kits.make(entry, settings, ToolLog(file, file.recall()))
        tool = self._tools[record.id] = Tool(entry, kit, self._store, self.events, order=order)
        entry.announce()
        return tool

    async def _give_address(self, tool: Tool, settings: ToolSettings) -> None:
        """A configured server keeps the port that it was last given, unless it names one."""
        if isinstance(settings, Configured) and listens(settings):
            host, fixed_port = fixed_address(settings)
            last = tool.entry.record.port
            port = fixed_port or (last if last in PORTS else self._ports.assign(LOOPBACK))
            await tool.entry.update(host=host, port=port)

    def _copy(self, original: Tool, id: str, on_retire: Callable[[], None]) -> Tool:
        entry = CopyEntry(original.entry, id)
        kit = self._kits.make(entry, original.kit.settings, ToolLog(original.kit.log.file))
        return self._supervised(Tool(entry, kit, self._store, self.events, on_retire=on_retire))

    async def _erase(self, tool: Tool, with_files: bool) -> None:
        await self.copies.end(self.copies.of(tool))  # They write to its log.
        staging = self._catalog.staging
        files = [staging.home.workspaces / tool.id, *tool.kit.log.file.paths()]
        await staging.delete(lambda db: tools.delete(db, tool.id), files if with_files else [])
        del self._tools[tool.id]
        self._ports.release(tool.entry.record.port)
        tool.entry.announce()

    def _supervised(self, tool: Tool) -> Tool:
        require_open(self._supervisor).start_soon(tool.name, tool.run, _ACTOR)
        return tool


def _new_key() -> str:
    return secrets.token_hex(32)  # Never a comma, a blank or a leading dash, for the command line.
