"""Finding out what a tool offers, without letting a broken one hold up every listing."""

import math
from contextlib import suppress
from typing import TYPE_CHECKING

import trio

from ...supervisor import ChildState, SupervisorError
from ..errors import ActorError

if TYPE_CHECKING:
    from .tool import Tool

PATIENCE = 15
RETRY_AFTER = 60


class Survey:
    """Only the first try is waited for. Later ones go on in the background."""

    def __init__(self) -> None:
        self._deadline = math.inf
        self._next_try = -math.inf

    async def wait(self, tool: "Tool") -> None:
        now = trio.current_time()
        self._deadline = min(self._deadline, now + PATIENCE)
        is_first_try = now < self._deadline and tool.status().state is not ChildState.FAILED
        is_due = is_first_try or now >= self._next_try
        with suppress(ActorError, SupervisorError):
            if is_due and tool.kit.starts_on_call and not tool.is_halted:
                self._next_try = now + RETRY_AFTER
                await tool.rouse()
            with trio.move_on_at(self._deadline):
                await tool.wait_settled()
