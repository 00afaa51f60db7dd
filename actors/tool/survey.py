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

    async def wait(self, tool: "Tool", *, for_a_call: bool = False) -> None:
        """Rouse it if a try is due, and wait until it has started or failed to.

        `for_a_call` always tries, and waits for as long as the call itself could.
        """
        now, status = trio.current_time(), tool.status()
        is_new = self._deadline == math.inf
        if is_new:
            self._deadline = now + PATIENCE
        is_first_try = now < self._deadline and status.state is not ChildState.FAILED
        is_due = (is_first_try or now >= self._next_try) and not tool.is_halted
        with suppress(ActorError, SupervisorError), tool.in_use():
            if tool.kit.starts_on_call and (is_new or is_due or for_a_call):
                self._next_try = now + RETRY_AFTER
                await tool.rouse()
            deadline = now + tool.kit.settings.call_timeout if for_a_call else self._deadline
            with trio.move_on_at(deadline):
                await tool.wait_settled()
