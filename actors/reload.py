"""The actor that changes the configuration of a running daemon, one change at a time."""

from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any

import trio
from attrs import asdict, evolve, frozen

from ..state.added_tools import AddedTools, configured_ids
from ..state.config import Config
from ..supervisor import Actor, Reply
from .errors import ToolConfigured, ToolExists, UnknownTool
from .tool import Changes, ToolPool

_APPLIED_LIVE = {"log_level", "build_timeout", "auto_restore"}


@frozen
class Reloaded:
    tools: Changes
    needs_restart: list[str]
    """The keys that have changed, and that only the next daemon will heed."""


@frozen
class _Change:
    work: Callable[[], Awaitable[Any]]
    reply: Reply[Any]


class Reloader(Actor[_Change]):
    def __init__(
        self,
        config: Config,
        load: Callable[[], Config],
        added: AddedTools,
        pool: ToolPool,
        adopt: Callable[[Config], None],
    ) -> None:
        """`load` reads the configuration's own file. `adopt` is for all but the pool."""
        super().__init__("the configuration")
        self._first = self._config = config
        self._load = load
        self._added = added
        self._pool = pool
        self._adopt = adopt
        self._turn = trio.Lock()

    async def reload(self) -> Reloaded:
        """If either file is wrong, nothing changes."""
        reloaded: Reloaded = await self._mailbox.ask(partial(_Change, self._reload))
        return reloaded

    async def add(self, name: str, table: dict[str, Any], *, replace: bool) -> Changes:
        work = partial(self._add, name, table, replace)
        changes: Changes = await self._mailbox.ask(partial(_Change, work))
        return changes

    async def remove(self, name: str) -> None:
        """Of whatever kind, unless it is in the configuration's own file."""
        if name in configured_ids(self._config):
            await self._mailbox.ask(partial(_Change, partial(self._remove, name)), urgent=True)
        else:
            await self._pool.delete(name)

    def _handle(self, message: _Change) -> None:
        async def in_turn() -> Any:
            async with self._turn:
                return await message.work()

        self._answer_later(message.reply, in_turn)

    async def _reload(self) -> Reloaded:
        config = await trio.to_thread.run_sync(lambda: self._added.join(self._load()))
        self._pool.check(config)
        relaunch_all = set(config.pass_env) != set(self._config.pass_env)
        self._adopt(config)
        changes = await self._apply(config, relaunch_all=relaunch_all)
        first, wanted = asdict(self._first.server), asdict(config.server)
        waiting = [key for key in wanted if key not in _APPLIED_LIVE and wanted[key] != first[key]]
        return Reloaded(changes, [f"server.{key}" for key in waiting])

    async def _add(self, name: str, table: dict[str, Any], replace: bool) -> Changes:
        tool, present = self._added.check(name, table), self._config.tools.get(name)
        text = await trio.to_thread.run_sync(self._added.read)
        if name in configured_ids(self._config) and name not in self._added.names(text):
            raise ToolExists(f"there is already a tool {name} in the configuration")
        if present == tool:
            return Changes()
        if (present or name in self._added.names(text)) and not replace:
            raise ToolExists(f"there is already a tool {name}, with other settings")
        config = evolve(self._config, tools=self._config.tools | {name: tool})
        self._pool.check(config)
        await trio.to_thread.run_sync(self._added.save, text, name, table)
        try:
            return await self._apply(config)
        except Exception:
            await trio.to_thread.run_sync(self._added.write, text)
            raise

    async def _remove(self, name: str) -> None:
        text = await trio.to_thread.run_sync(self._added.read)
        if name not in configured_ids(self._config):
            raise UnknownTool(name)
        if name not in self._added.names(text):
            raise ToolConfigured(
                f"{name} is in the configuration; remove it there and run `roost reload`"
            )
        await trio.to_thread.run_sync(self._added.save, text, name, None)
        tools = {other: tool for other, tool in self._config.tools.items() if other != name}
        await self._apply(evolve(self._config, tools=tools), with_logs=True)

    async def _apply(self, config: Config, **options: bool) -> Changes:
        try:
            return await self._pool.apply(config, **options)
        finally:
            self._config = self._pool.config
