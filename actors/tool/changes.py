"""Bring the pool into line with a new configuration, touching only what has changed."""

from functools import partial

from attrs import Factory, fields, frozen

from ...state.config import Config, ToolSettings, supervised
from ...state.errors import LimitReached
from ...supervisor import run_together
from ..errors import InvalidTool
from .pool import MAX_TOOLS, ToolPool

# A running program knows nothing of these.
_LIVE = {"agents", "idle_timeout"}
_LIVE |= {"api", "api_key_env", "context_window", "extra_body", "stall_timeout"}


@frozen
class Changes:
    """The ids of the tools that were touched."""

    added: list[str] = Factory(list)
    removed: list[str] = Factory(list)
    replaced: list[str] = Factory(list)
    """Each of these was restarted if it was running."""
    adjusted: list[str] = Factory(list)
    """These needed no restart."""


async def prepare(pool: ToolPool, config: Config) -> None:
    """Raise the reason why `apply` could not take it, before anything has changed."""
    created, configured = _created(pool), supervised(config)
    if taken := created & configured.keys():
        raise InvalidTool(f"{taken.pop()} is the id of a tool that was created from a server")
    if len(created) + len(configured) > max(MAX_TOOLS, len(pool.originals())):
        raise LimitReached(f"that would be over the limit of {MAX_TOOLS:,} tools")
    await pool.records_for(configured)


async def apply(
    pool: ToolPool, config: Config, *, relaunch_all: bool = False, with_files: bool = False
) -> Changes:
    """Return once what it replaces or removes is gone. One at a time, and never cancelled."""
    configured, changes = supervised(config), Changes()
    records = await pool.records_for(configured)
    pool.config = config
    # These end first, since a new tool may need a port or a lock that they hold.
    kept = {*configured, *_created(pool)}
    leaving = [tool for tool in pool.originals() if tool.id not in kept]
    changes.removed.extend(tool.id for tool in leaving)
    await run_together(partial(pool.remove, tool, with_files=with_files) for tool in leaving)
    refits, present = [], {tool.id: tool for tool in pool.originals()}
    for id, tool in present.items():
        old, new = tool.kit.settings, configured.get(id, config.created_tools)
        if _needs_relaunch(old, new) or (relaunch_all and tool.kit.program):
            changes.replaced.append(id)
            refits.append(partial(pool.refit, tool, new))
        elif old != new:
            changes.adjusted.append(id)
            for each in (tool, *pool.copies.of(tool)):
                each.adjust(new)
    await run_together(refits)
    changes.added.extend(id for id in configured if id not in present)
    for id in changes.added:
        await pool.add(records[id], configured[id])
    return changes


def _needs_relaunch(old: ToolSettings, new: ToolSettings) -> bool:
    names = {field.name for field in fields(type(new))} - _LIVE
    return type(old) is not type(new) or any(getattr(old, n) != getattr(new, n) for n in names)


def _created(pool: ToolPool) -> set[str]:
    return {tool.id for tool in pool.originals() if tool.entry.record.server_id}
