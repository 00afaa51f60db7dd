"""The Bash tool: one shell command, in a process tree that ends with its generation."""

from collections.abc import Callable
from typing import Annotated

import trio
from attrs import frozen

from ...state.strict import Must
from ...supervisor import Supervisor
from ...supervisor.process import describe_exit
from ..redaction import OutputDecoder
from ..runtime import Runtime
from .openai_request import Function

DEFAULT_TIMEOUT = 120
LONGEST_TIMEOUT = 3600
GRACE = 1.0
OUTPUT_KEPT = 30_000

BASH = Function(
    "Bash",
    "Run a command with bash in the working directory, and return its output and any exit status "
    "other than 0. Each call gets a new shell with no terminal and no input. Long output is cut in "
    "the middle. Processes that it leaves running are ended when you finish your reply.",
    {
        "type": "object",
        "properties": {
            "command": {"type": "string"},
            "timeout": {
                "type": "number",
                "description": f"Seconds: {DEFAULT_TIMEOUT} by default, at most {LONGEST_TIMEOUT}",
            },
        },
        "required": ["command"],
    },
)


@frozen
class BashArguments:
    command: str
    timeout: Annotated[float, Must("above 0", lambda seconds: seconds > 0)] = DEFAULT_TIMEOUT
    description: str | None = None
    """Unused, but models that were trained on other agents send it."""


class Excerpt:
    """The start and the end of any amount of output."""

    def __init__(self, size: int) -> None:
        self._half = size // 2
        self._start = self._end = ""
        self._length = 0

    def write(self, text: str) -> None:
        room = self._half - len(self._start)
        self._start += text[:room]
        self._end = (self._end + text[room:])[-self._half :]
        self._length += len(text)

    def text(self) -> str:
        cut = self._length - len(self._start) - len(self._end)
        return self._start + (f"\n[... {cut:,} characters cut ...]\n" if cut else "") + self._end


class Command:
    def __init__(
        self, arguments: BashArguments, runtime: Runtime, on_output: Callable[[], None]
    ) -> None:
        self._arguments = arguments
        self._runtime = runtime
        self._on_output = on_output
        self._decoder = OutputDecoder(runtime.redact)
        self._output = Excerpt(OUTPUT_KEPT)
        self._problem: str | None = "The command was stopped before it finished"
        self._answered = False

    async def run(self, owner: Supervisor) -> None:
        """Return when the shell has exited. What it left running stays a child of `owner`."""
        child = await owner.start("command", self._own_tree)
        self._problem = child.statistics().failure or self._problem
        self._answered = True

    def result(self) -> tuple[str, bool]:
        """The text for the model so far, and whether it is an error."""
        self._output.write(self._decoder.decode(b"", final=True))
        output = self._output.text()
        if self._problem is None:
            return output, False
        return f"{output.rstrip()}\n[{self._problem}.]".lstrip("\n"), True

    async def _own_tree(self, *, task_status: trio.TaskStatus[None]) -> None:
        """Ready means that there is a result. The child then lives on for as long as any stray."""
        timeout = min(self._arguments.timeout, LONGEST_TIMEOUT)
        async with self._runtime.spawner.open_tree(
            ["bash", "-c", "--", self._arguments.command],
            cwd=self._runtime.workspace,
            on_output=self._write,
            grace=GRACE,
        ) as tree:
            with trio.move_on_after(timeout) as timer:
                status = await tree.wait()
            if timer.cancelled_caught:
                await tree.end()
                self._problem = f"The command was stopped at its timeout of {timeout:g} s"
            else:
                self._problem = f"The command {describe_exit(status)}" if status else None
            task_status.started()
            await tree.wait_gone()

    def _write(self, data: bytes) -> None:
        if not self._answered:
            self._output.write(self._decoder.decode(data))
            self._on_output()
