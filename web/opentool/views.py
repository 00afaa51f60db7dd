"""The daemon's records as the API's objects."""

from collections.abc import Container
from contextlib import suppress
from datetime import UTC, datetime

from attrs import asdict, evolve, frozen

from ...actors.pull import MEDIA_TYPE
from ...actors.tool import Change, Tool, ToolEvent, ToolPool
from ...client import models
from ...state.artifacts.catalog import Catalog
from ...state.artifacts.servers import Server, ServerState
from ...state.errors import UnknownServer
from ...state.tools import ToolRecord
from ...supervisor import ChildState

RUNNING = "running"
_NOT_RUNNING = "notRunning"
_STATUS_IN = {
    ChildState.STARTING: "starting",
    ChildState.RUNNING: RUNNING,
    ChildState.STOPPING: "stopping",
}
_STATUS_AFTER = {Change.STARTING: "starting", Change.READY: RUNNING, Change.DRAINING: "stopping"}


def moment(seconds: float) -> datetime:
    return datetime.fromtimestamp(seconds, UTC)


@frozen
class Views:
    catalog: Catalog
    pool: ToolPool

    def servers(self) -> list[models.Server]:
        in_use = self.pool.servers_in_use()
        return [self._server(server, in_use) for server in self.catalog]

    def server(self, server: Server) -> models.Server:
        return self._server(server, self.pool.servers_in_use())

    def builtin(self, server: Server) -> models.BuiltinServer:
        source = server.source
        return models.BuiltinServer(
            server.id,
            server.alias,
            source.namespace,
            source.name,
            source.version,
            server.digest,
            self.catalog.state(server),
            models.BuiltinSource(source.kind, str(source.builtin_key), str(source.bundle_id)),
        )

    def tool(self, tool: Tool, *, with_key: bool = False) -> models.Tool:
        record = tool.entry.record
        return evolve(
            self._tool(record, _STATUS_IN.get(tool.status().state, _NOT_RUNNING)),
            content_state=self._content_state(record),
            api_key=record.api_key if with_key else None,
        )

    def event(self, event: ToolEvent) -> models.ToolEvent:
        tool = self._tool(event.record, _STATUS_AFTER.get(event.change, _NOT_RUNNING))
        return models.ToolEvent(f"tool.{event.change}", event.cause, tool, moment(event.at))

    def _server(self, server: Server, in_use: Container[str | None]) -> models.Server:
        source, state = server.source, self.catalog.state(server)
        platform = models.Platform(**asdict(server.platform))
        return models.Server(
            id=server.id,
            alias=server.alias,
            registry=source.registry,
            namespace=source.namespace,
            name=source.name,
            version=source.version,
            source=models.Source(
                kind=source.kind,
                registry=source.registry,
                namespace=source.namespace,
                name=source.name,
                version=source.version,
                version_digest=source.version_digest,
                artifact_id=source.artifact_id,
                artifact_digest=server.digest,
                artifact_media_type=MEDIA_TYPE,
                builtin_bundle_family=source.family,
                builtin_bundle_id=source.bundle_id,
                builtin_key=source.builtin_key,
            ),
            platform=platform,
            size=server.size,
            created_at=moment(server.created_at),
            artifact=models.Artifact(
                server.digest,
                server.size,
                MEDIA_TYPE,
                platform,
                moment(server.verified_at),
                self.catalog.references(server),
            ),
            policy=models.Policy(
                server.protected, "agentos-embedded" if server.protected else "user"
            ),
            capabilities=models.Capabilities(
                can_run=state is ServerState.AVAILABLE,
                can_remove=not server.protected and server.id not in in_use,
            ),
            state=state,
        )

    def _tool(self, record: ToolRecord, status: str) -> models.Tool:
        server = None
        if found := self._server_of(record):
            source = found.source
            server = models.ToolServer(source.namespace, source.name, source.version)
        address = record.host, record.port
        return models.Tool(
            record.id, record.alias, *address, status, record.server_id, server, record.unpacked
        )

    def _content_state(self, record: ToolRecord) -> str:
        server = self._server_of(record)
        if server and self.catalog.state(server) is ServerState.BROKEN:
            return "broken"
        if server is None or record.unpacked is None:
            return "unknown"
        if not (self.catalog.staging.home.workspaces / record.id).is_dir():
            return "broken"
        return "current" if record.unpacked == server.digest else "updatePending"

    def _server_of(self, record: ToolRecord) -> Server | None:
        """An event can outlive its tool, and then the server."""
        with suppress(UnknownServer):
            return self.catalog.get(record.server_id) if record.server_id else None
        return None
