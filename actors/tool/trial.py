"""Whether a tool that has just been added or changed comes up, and stays up."""

from contextlib import suppress
from functools import partial

import trio

from ...supervisor import ChildState, run_together
from ..errors import ToolStartFailed, UnknownTool
from .pool import ToolPool
from .tool import Tool

_RELOAD_PATIENCE = 3
_PLAIN_PROGRAM_TRIAL = 1
"""Seconds. With no protocol and no probe, it is ready before it has had the time to fail."""
_LINES_QUOTED = 20


async def try_out(tool: Tool) -> None:
    """Start it if it waits for a call, and raise `ToolStartFailed` if it fails."""
    restarts = tool.status().restarts
    await tool.kit.survey.wait(tool)
    if failure := await _failure(tool, restarts):
        last_words = tool.kit.log.tail.strip().splitlines()[-_LINES_QUOTED:]
        raise ToolStartFailed("\n".join([f"{tool.name} {failure}", *last_words]))


async def find_failing(pool: ToolPool, ids: list[str]) -> dict[str, str]:
    """Why, for each that fails within a moment. This starts none."""
    failing = {}

    async def watch(id: str) -> None:
        with suppress(UnknownTool):
            tool = pool.get(id)
            restarts = tool.status().restarts
            await tool.wait_settled()
            if failure := await _failure(tool, restarts):
                failing[id] = failure

    with trio.move_on_after(_RELOAD_PATIENCE):
        await run_together(partial(watch, id) for id in ids)
    return failing


async def _failure(tool: Tool, earlier_restarts: int) -> str | None:
    """Of a tool that has settled since it was launched."""
    if not (tool.kit.has_functions or tool.kit.prober):
        with trio.move_on_after(_PLAIN_PROGRAM_TRIAL) as trial:
            await tool.wait_while(ChildState.RUNNING)
            # Its first restart has no delay, so only its second failure is sure to be seen.
            trial.deadline += _PLAIN_PROGRAM_TRIAL
            await tool.wait_while(ChildState.RUNNING, ChildState.STARTING, ChildState.STOPPING)
    status = tool.status()
    if status.state in (ChildState.BACKOFF, ChildState.FAILED):
        return status.reason
    return "ended at once, and was restarted" if status.restarts > earlier_restarts else None
