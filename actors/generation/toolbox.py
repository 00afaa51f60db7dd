"""The tools that one generation may call, by its autonomy."""

from collections.abc import Callable

import trio

from ...state.autonomy import Autonomy
from ...state.errors import Malformed
from ...state.records import ToolCall, ToolResult
from ...state.strict import structure
from ...supervisor import Supervisor
from ..runtime import Runtime
from .bash import BASH, BashArguments, Command


class Toolbox:
    def __init__(self, autonomy: Autonomy, runtime: Runtime, on_output: Callable[[], None]) -> None:
        self.functions = [BASH] if autonomy is Autonomy.YOLO else []
        self._autonomy = autonomy
        self._runtime = runtime
        self._on_output = on_output
        self._running: tuple[ToolCall, Command] | None = None

    async def call(self, call: ToolCall, owner: Supervisor) -> ToolResult:
        """A call that cannot be run is answered with the reason, so that the model can recover."""
        await trio.lowlevel.checkpoint_if_cancelled()
        try:
            arguments = self._check(call)
        except Malformed as error:
            return ToolResult(call.id, f"This call was not run: {error}.", is_error=True)
        command = Command(arguments, self._runtime, self._on_output)
        self._running = call, command
        await command.run(owner)
        self._running = None
        return ToolResult(call.id, *command.result())

    def unfinished(self) -> ToolResult | None:
        """What there is of a call that was cancelled."""
        if self._running is None:
            return None
        call, command = self._running
        return ToolResult(call.id, *command.result())

    def _check(self, call: ToolCall) -> BashArguments:
        if call.name != BASH.name:
            offered = ", ".join(function.name for function in self.functions) or "none"
            raise Malformed(f"there is no tool {call.name[:64]!r}; the tools are: {offered}")
        if BASH not in self.functions:
            raise Malformed(
                f'permission denied: Bash needs autonomy "yolo", not "{self._autonomy}"'
            )
        if (arguments := call.parsed_arguments()) is None:
            raise Malformed("its arguments are not one complete JSON object")
        return structure(arguments, BashArguments)
