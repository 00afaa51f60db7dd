"""From a tool's configuration to the parts that run it."""

import hashlib
import json
from pathlib import Path

import httpx2
from attrs import fields, frozen

from ...state.artifacts.catalog import Catalog
from ...state.config import PooledSettings, ProviderConfig, ToolConfig, ToolSettings
from ..runtime import Runtime
from .dialect import Dialect
from .entry import CopyEntry, Entry
from .kit import MCP, MODEL, OPENTOOL, Kit
from .log import ToolLog
from .mcp import McpDialect
from .memory import MEGABYTE
from .model_server import ModelServerDialect
from .opentool import OpenToolDialect
from .ports import Ports, fixed_address
from .probe import Prober
from .program import ConfiguredProgram, Launch, PackagedProgram

Configured = ToolConfig | ProviderConfig

# A running program knows nothing of these.
_LIVE = {"agents", "call_timeout", "idle_timeout", "log_size_mb"}
_LIVE |= {"api", "api_key_env", "context_window", "extra_body", "stall_timeout"}


def needs_relaunch(old: ToolSettings, new: ToolSettings) -> bool:
    names = {field.name for field in fields(type(new))} - _LIVE
    return type(old) is not type(new) or any(getattr(old, n) != getattr(new, n) for n in names)


@frozen
class Kits:
    runtime: Runtime
    catalog: Catalog
    http: httpx2.AsyncClient
    ports: Ports

    def make(self, entry: Entry, settings: ToolSettings, log: ToolLog) -> Kit:
        log.file.maxBytes = int(settings.log_size_mb * MEGABYTE)
        log.redact = self.runtime.redact.including(entry.record.api_key, *_credentials(settings))
        if isinstance(settings, ProviderConfig):
            return self._for_model(entry, settings, log)
        if isinstance(settings, ToolConfig):
            return self._for_configured(entry, settings, log)
        assert isinstance(settings, PooledSettings)
        spawner = self.runtime.spawner
        return Kit(
            protocol=OPENTOOL,
            settings=settings,
            program=PackagedProgram(entry, self.catalog, spawner.environment, settings.env),
            dialect=OpenToolDialect(entry, settings, self.http, log.redact, self.ports, None),
            spawner=spawner,
            log=log,
        )

    def _for_model(self, entry: Entry, config: ProviderConfig, log: ToolLog) -> Kit:
        return Kit(
            protocol=MODEL,
            settings=config,
            program=ConfiguredProgram(self._launch(config)),
            dialect=ModelServerDialect(entry, config, self.http, self._ports_for(config)),
            spawner=self.runtime.spawner,
            log=log,
            idle_timeout=config.idle_timeout,
        )

    def _for_configured(self, entry: Entry, config: ToolConfig, log: ToolLog) -> Kit:
        spawner, launch, source = self.runtime.spawner, self._launch(config), _digest(config)
        dialect, prober = Dialect(), None
        if config.protocol == MCP:
            dialect = McpDialect(entry, config, log, source)
        elif config.protocol == OPENTOOL:
            ports = self._ports_for(config)
            dialect = OpenToolDialect(entry, config, self.http, log.redact, ports, source)
        if config.probe:
            timeout = config.probe_timeout
            prober = Prober(config.probe, timeout, launch, spawner, self.http, log.redact)

        boots = config.start == "boot" and not isinstance(entry, CopyEntry)
        return Kit(
            protocol=config.protocol,
            settings=config,
            program=ConfiguredProgram(launch) if config.command else None,
            dialect=dialect,
            spawner=spawner,
            log=log,
            prober=prober,
            boots=boots,
            idle_timeout=None if boots or config.protocol == "process" else config.idle_timeout,
        )

    def _launch(self, config: Configured) -> Launch:
        return Launch(config.command or [], Path(config.cwd or self.runtime.workspace), config.env)

    def _ports_for(self, config: Configured) -> Ports | None:
        return None if fixed_address(config)[1] else self.ports


def _digest(config: ToolConfig) -> str:
    """Of all that can make it another server."""
    identity = config.protocol, config.command, config.cwd, config.env, config.url, config.headers
    return hashlib.sha256(json.dumps(identity, sort_keys=True).encode()).hexdigest()


def _credentials(settings: ToolSettings) -> list[str]:
    """A server that refuses one often quotes it, and without its `Bearer`."""
    if not isinstance(settings, ToolConfig):
        return []
    query = httpx2.URL(settings.url or "").params.values()
    return [*query, *(value.rpartition(" ")[2] for value in settings.headers.values())]
