"""Every tool, configured or created, under one supervisor."""

import secrets
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from urllib.parse import urlsplit

import httpx2
import trio

from ...state import tool_orders, tools
from ...state.artifacts.catalog import Catalog
from ...state.config import Config, ProviderConfig, ToolConfig, server_id
from ...state.errors import LimitReached
from ...state.tools import ToolRecord
from ...supervisor import (
    Journal,
    NotRunning,
    Restart,
    RestartPolicy,
    Supervisor,
    open_supervisor,
)
from ..errors import ToolConfigured, UnknownTool
from ..runtime import Runtime
from .dialect import Dialect
from .entry import Entry
from .events import ToolEvent
from .log import ToolLog
from .model_server import ModelServerDialect
from .opentool import OpenToolDialect
from .ports import LOOPBACK, Ports
from .program import ConfiguredProgram, Launch, PackagedProgram, Program
from .run import Kit
from .tool import Tool

MAX_TOOLS = 1000
OPENTOOL = "opentool"
MODEL = "model"
_EVENTS_KEPT = 10_000
_ACTOR = RestartPolicy(Restart.ON_FAILURE)


class ToolPool:
    def __init__(
        self, config: Config, runtime: Runtime, catalog: Catalog, http: httpx2.AsyncClient
    ) -> None:
        self.events = Journal[ToolEvent](_EVENTS_KEPT, weigh=lambda event: 1)
        self._config = config
        self._configured: dict[str, ToolConfig | ProviderConfig] = {
            **config.tools,
            **{server_id(name): each for name, each in config.providers.items() if each.command},
        }
        self._runtime = runtime
        self._catalog = catalog
        self._http = http
        self._tools: dict[str, Tool] = {}
        self._ports = Ports([])
        self._supervisor: Supervisor | None = None

    async def restore(self) -> None:
        """Call once, before `run`."""
        store, configured = self._runtime.store, self._configured
        if not self._config.server.auto_restore:
            await store.write(tool_orders.forget_starts)
        orders, records = await store.read(tool_orders.load), await store.read(tools.load)
        if new := [ToolRecord(id, id, "", 0, _new_key()) for id in configured if id not in records]:
            await store.write(tools.add, new)
            records |= {record.id: record for record in new}
        fixed = [_address(config)[1] for config in configured.values()]
        self._ports = Ports([*fixed, *(record.port for record in records.values())])
        for id in [*configured, *(id for id, each in records.items() if each.server_id)]:
            tool = self._tools[id] = self._assemble(records[id], orders.get(id))
            if id in configured and tool.protocol in (OPENTOOL, MODEL):
                await self._apply_address(tool.entry, *_address(configured[id]))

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
        return iter(self._tools.values())

    def get(self, id: str) -> Tool:
        if id not in self._tools:
            raise UnknownTool(id)
        return self._tools[id]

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
        if self._supervisor is None or self._supervisor.closing:
            raise NotRunning("the daemon is starting or stopping")
        id, port = f"tool-{secrets.token_hex(6)}", self._ports.assign(host)
        record = ToolRecord(id, alias or id, host, port, _new_key(), server_id, arguments)
        await self._runtime.store.write(tools.add, [record])
        tool = self._tools[id] = self._assemble(record, order=None)
        self._supervisor.start_soon(tool.name, tool.run, _ACTOR)
        return tool

    async def delete(self, id: str) -> None:
        """Return once its processes, its record and its workspace are gone."""
        if id in self._configured:
            raise ToolConfigured(f"{id} is in the configuration; remove it there, or stop it")
        if tool := self._tools.get(id):
            await tool.delete(partial(self._erase, tool))

    async def _erase(self, tool: Tool) -> None:
        staging = self._catalog.staging
        workspace = [staging.home.workspaces / tool.id]
        await staging.delete(lambda db: tools.delete(db, tool.id), workspace)
        del self._tools[tool.id]
        self._ports.release(tool.entry.record.port)

    async def _apply_address(self, entry: Entry, host: str, fixed_port: int) -> None:
        port = fixed_port or entry.record.port or self._ports.assign(LOOPBACK)
        await entry.update(host=host, port=port)

    def _assemble(self, record: ToolRecord, order: bool | None) -> Tool:
        runtime, config = self._runtime, self._configured.get(record.id)
        entry, redact = Entry(runtime.store, record), runtime.redact.including(record.api_key)
        settings = config or self._config.created_tools
        ports = None if config and _address(config)[1] else self._ports
        protocol, dialect, idle_timeout = OPENTOOL, Dialect(), None
        if isinstance(config, ProviderConfig):
            protocol, idle_timeout = MODEL, config.idle_timeout
            dialect = ModelServerDialect(entry, config, self._http, ports)
        elif config and config.protocol != OPENTOOL:
            protocol = config.protocol
        else:
            dialect = OpenToolDialect(entry, settings, self._http, redact, ports)
        program = self._program(entry, config)
        kit = Kit(settings, program, dialect, runtime.spawner, ToolLog(redact), idle_timeout)
        boots = isinstance(config, ToolConfig) and config.start == "boot"
        return Tool(entry, protocol, kit, runtime.store, self.events, order=order, boots=boots)

    def _program(self, entry: Entry, config: ToolConfig | ProviderConfig | None) -> Program:
        if config and config.command:
            cwd = Path(config.cwd or self._runtime.workspace)
            return ConfiguredProgram(Launch(config.command, cwd, config.env))
        inherited = self._runtime.spawner.environment
        return PackagedProgram(entry, self._catalog, inherited, self._config.created_tools.env)


def _address(config: ToolConfig | ProviderConfig) -> tuple[str, int]:
    """A port of 0 leaves the choice to the pool."""
    if isinstance(config, ToolConfig):
        return config.host, config.port
    url = urlsplit(config.base_url or "")
    return (url.hostname or LOOPBACK).replace("localhost", LOOPBACK), url.port or 0


def _new_key() -> str:
    return secrets.token_hex(32)  # Never a comma, a blank or a leading dash, for the command line.
