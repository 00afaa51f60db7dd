"""Changing the configuration of the running daemon."""

from attrs import asdict, frozen
from quart import Blueprint

from ...actors.errors import (
    AlreadyAdded,
    InvalidTool,
    ToolConfigured,
    ToolExists,
    ToolStartFailed,
    UnknownTool,
)
from ...actors.reload import Reloaded, Reloader
from ...actors.tool import Changes, ToolPool
from ...state.config import Name
from ...state.errors import ConfigError, DiskFull, FileError, LimitReached, Malformed
from ...state.json_object import Json
from ...supervisor import MailboxFull, NotRunning
from ..access import allow, key_holder
from ..errors import RequestError
from .operation import operation

_CHANGING = (ConfigError, InvalidTool, LimitReached, FileError, DiskFull, MailboxFull, NotRunning)


@frozen
class NewTool:
    id: Name
    settings: Json
    """The keys of a `[tools.NAME]` table."""
    replace: bool = False
    """Whether it may take the place of one that was added under that id."""
    check: bool = False
    """Whether to start it, and undo the change if that fails."""


@frozen
class ToolChanges:
    added: list[str]
    removed: list[str]
    replaced: list[str]
    """Each of these was restarted if it was running."""
    adjusted: list[str]
    """Their new settings needed no restart."""
    needs_restart: list[str]
    """Keys that only the next daemon will heed."""
    failing: dict[str, str]
    """Why, for each tool that a reload has started and that has already failed."""


def configuration_routes(reloader: Reloader, tools: ToolPool) -> Blueprint:
    routes = Blueprint("tools_configuration", __name__, url_prefix="/v1")

    @routes.post("/tools")
    @allow(key_holder)
    @operation(UnknownTool, ToolExists, AlreadyAdded, ToolStartFailed, *_CHANGING)
    async def add_tool(body: NewTool) -> ToolChanges:
        """Add a tool, for this daemon and later ones."""
        try:
            added = await reloader.add(
                body.id, body.settings, replace=body.replace, check=body.check
            )
        except Malformed as error:
            raise RequestError(str(error)) from None
        return _shown(Reloaded(added, [], {}))

    @routes.delete("/tools/<id>")
    @allow(key_holder)
    @operation(UnknownTool, ToolConfigured, *_CHANGING)
    async def remove_tool(id: str) -> ToolChanges:
        """Remove a tool that was added or created, and answer once its processes are gone."""
        await reloader.remove(tools.get(id).id)
        return _shown(Reloaded(Changes(removed=[id]), [], {}))

    @routes.post("/reload")
    @allow(key_holder)
    @operation(*_CHANGING)
    async def reload_configuration() -> ToolChanges:
        """Read the configuration again. If it is wrong, the old one stays."""
        return _shown(await reloader.reload())

    return routes


def _shown(done: Reloaded) -> ToolChanges:
    return ToolChanges(**asdict(done.tools), needs_restart=done.needs_restart, failing=done.failing)
