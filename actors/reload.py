"""The actor that changes the configuration of a running daemon, one change at a time."""

import logging
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any, TypeVar

import trio
from attrs import asdict, evolve, frozen

from ..state.added_tools import AddedTools, Table, overlaid
from ..state.config import Config, supervised
from ..state.tool_tables import Unusable
from ..supervisor import Actor, Reply
from .errors import AlreadyAdded, ToolConfigured, ToolExists, UnknownTool
from .tool import ToolPool
from .tool.changes import Changes, apply, prepare
from .tool.trial import find_failing, try_out

logger = logging.getLogger(__name__)

T = TypeVar("T")

_APPLIED_LIVE = {"log_level", "build_timeout", "auto_restore", "cert", "key"}


@frozen
class Reloaded:
    tools: Changes
    needs_restart: list[str]
    """The keys that have changed, and that only the next daemon will heed."""
    failing: dict[str, str]
    """Why, for each tool that was started and has already failed."""


@frozen
class _Change:
    work: Callable[[], Awaitable[Any]]
    reply: Reply[Any]


class Reloader(Actor[_Change]):
    def __init__(
        self,
        own: Config,
        load: Callable[[], Config],
        added: AddedTools,
        pool: ToolPool,
        adopt: Callable[[Config], None],
    ) -> None:
        """`own` is what `load` has read, with no added tools. `adopt` is for all but the pool."""
        super().__init__("the configuration")
        self._first = self._own = own
        self._load = load
        self._added = added
        self._pool = pool
        self._adopt = adopt
        self._turn = trio.Lock()

    async def reload(self) -> Reloaded:
        """If either file is wrong, nothing changes."""
        return await self._in_turn(self._reload)

    async def add(self, name: str, table: Table, *, replace: bool, check: bool) -> Changes:
        """With `check`, it is started, and if that fails all is put back as it was."""
        return await self._in_turn(partial(self._add, name, table, replace, check))

    async def remove(self, name: str) -> None:
        """Of whatever kind, unless it is in the configuration's own file."""
        if name in supervised(self._pool.config):
            await self._in_turn(partial(self._remove, name), urgent=True)
        else:
            await self._pool.delete(name)

    async def _in_turn(self, work: Callable[[], Awaitable[T]], *, urgent: bool = False) -> T:
        """In a child of the actor's, so that a caller who hangs up leaves nothing half done."""
        result: T = await self._mailbox.ask(partial(_Change, work), urgent=urgent)
        return result

    def _handle(self, message: _Change) -> None:
        async def change() -> Any:
            async with self._turn:
                return await message.work()

        self._answer_later(message.reply, change)

    async def _reload(self) -> Reloaded:
        pool, own = self._pool, await trio.to_thread.run_sync(self._load)
        excused = [name for name, tool in pool.config.tools.items() if isinstance(tool, Unusable)]
        config = await trio.to_thread.run_sync(self._added.join, own, excused)
        await prepare(pool, config)
        relaunch_all = set(config.pass_env) != set(pool.config.pass_env)
        self._adopt(config)
        self._own = own
        changes = await apply(pool, config, relaunch_all=relaunch_all)
        waiting = _needing_restart(self._first, config)
        touched = [f"{verb} {', '.join(ids)}" for verb, ids in asdict(changes).items() if ids]
        logger.info("reloaded the configuration: %s", "; ".join(touched) or "no tool has changed")
        if waiting:
            logger.warning("only the next daemon will heed %s", ", ".join(waiting))
        failing = await find_failing(pool, [*changes.added, *changes.replaced])
        return Reloaded(changes, waiting, failing)

    async def _add(self, name: str, given: Table, replace: bool, check: bool) -> Changes:
        pool, before = self._pool, self._pool.config
        written = (await trio.to_thread.run_sync(self._added.tables)).get(name)
        if written is None and not given.keys() & {"command", "url"} and replace:
            raise UnknownTool(name)
        tool = self._added.check(name, table := overlaid(written or {}, given))
        await self._refuse_if_taken(name)
        is_written = written is not None and table == overlaid(written, {})
        if not (is_written or replace or (written is None and name not in before.tools)):
            raise AlreadyAdded(f"there is already a tool {name}, with other settings")
        await prepare(pool, config := evolve(before, tools=before.tools | {name: tool}))
        try:
            changes = await apply(pool, config)
            if check and name in (*changes.added, *changes.replaced):
                await try_out(pool.get(name))
            if not is_written:  # Last, so that no failure or kill leaves an untried one on disk.
                await trio.to_thread.run_sync(self._added.save, name, table)
        except Exception:
            await apply(pool, before)
            raise
        return changes

    async def _remove(self, name: str) -> None:
        before = self._pool.config
        if name in supervised(self._own):
            raise ToolConfigured(
                f"{name} is in the configuration; remove it there and run `roost reload`"
            )
        if name not in before.tools:
            raise UnknownTool(name)
        await trio.to_thread.run_sync(self._added.save, name, None)
        tools = {other: tool for other, tool in before.tools.items() if other != name}
        await apply(self._pool, evolve(before, tools=tools), with_files=True)

    async def _refuse_if_taken(self, name: str) -> None:
        # Also in the file as it is now, or the next daemon would refuse to start.
        if name in supervised(self._own) | supervised(await trio.to_thread.run_sync(self._load)):
            raise ToolExists(f"there is already a tool {name} in the configuration")
        for tool in self._pool.originals():
            if tool.entry.record.alias == name != tool.id:
                raise ToolExists(f"{name} is already the alias of {tool.id}")


def _needing_restart(first: Config, wanted: Config) -> list[str]:
    keys = ["tls"] * (bool(first.tls) != bool(wanted.tls))
    for table, old, new in (
        ("server", first.server, wanted.server),
        ("tls", first.tls, wanted.tls),
    ):
        if old and new:
            changed = (key for key, value in asdict(new).items() if value != getattr(old, key))
            keys += [f"{table}.{key}" for key in changed if key not in _APPLIED_LIVE]
    return keys
