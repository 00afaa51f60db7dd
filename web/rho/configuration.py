"""Changing the configuration of the running daemon."""

from attrs import frozen
from quart import Blueprint

from ...actors.errors import InvalidTool, ToolConfigured, ToolExists, UnknownTool
from ...actors.reload import Reloader
from ...actors.tool import Changes, ToolPool
from ...state.config import Name
from ...state.errors import ConfigError, DiskFull, FileError, LimitReached, Malformed
from ...state.schema import Json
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


def configuration_routes(reloader: Reloader, tools: ToolPool) -> Blueprint:
    routes = Blueprint("tools_configuration", __name__, url_prefix="/v1")

    @routes.post("/tools")
    @allow(key_holder)
    @operation(ToolExists, *_CHANGING)
    async def add_tool(body: NewTool) -> ToolChanges:
        """Add a tool, for this daemon and later ones."""
        try:
            return _shown(await reloader.add(body.id, body.settings, replace=body.replace), [])
        except Malformed as error:
            raise RequestError(str(error)) from None

    @routes.delete("/tools/<id>")
    @allow(key_holder)
    @operation(UnknownTool, ToolConfigured, *_CHANGING)
    async def remove_tool(id: str) -> ToolChanges:
        """Remove a tool that was added or created, and answer once its processes are gone."""
        await reloader.remove(tools.get(id).id)
        return _shown(Changes(removed=[id]), [])

    @routes.post("/reload")
    @allow(key_holder)
    @operation(*_CHANGING)
    async def reload_configuration() -> ToolChanges:
        """Read the configuration again. If it is wrong, the old one stays."""
        reloaded = await reloader.reload()
        return _shown(reloaded.tools, reloaded.needs_restart)

    return routes


def _shown(tools: Changes, needs_restart: list[str]) -> ToolChanges:
    return ToolChanges(tools.added, tools.removed, tools.replaced, tools.adjusted, needs_restart)
