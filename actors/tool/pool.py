"""Every configured tool, under one supervisor."""

from collections.abc import Iterator, Mapping

import trio

from ...state.config import ToolConfig
from ...supervisor import Restart, RestartPolicy, open_supervisor
from ..errors import UnknownTool
from ..runtime import Runtime
from .tool import Tool


class ToolPool:
    def __init__(
        self, configs: Mapping[str, ToolConfig], orders: Mapping[str, bool], runtime: Runtime
    ) -> None:
        self._tools = {
            id: Tool(id, config, runtime, orders.get(id)) for id, config in configs.items()
        }

    def __iter__(self) -> Iterator[Tool]:
        return iter(self._tools.values())

    def get(self, id: str) -> Tool:
        if id not in self._tools:
            raise UnknownTool(f"there is no tool {id!r} in the configuration")
        return self._tools[id]

    async def run(self, *, task_status: trio.TaskStatus[None] = trio.TASK_STATUS_IGNORED) -> None:
        async with open_supervisor() as actors:
            for tool in self:
                await actors.start(tool.name, tool.run, RestartPolicy(Restart.ON_FAILURE))
            task_status.started()
            await trio.sleep_forever()
