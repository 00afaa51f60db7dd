"""One shell command: its process tree, its output and how it ended."""

import math
from collections.abc import Callable
from pathlib import Path

import trio

from ...supervisor import SpawnFailed
from ...supervisor.process import Spawner, describe_exit
from ..excerpt import OUTPUT_KEPT, Excerpt
from ..redaction import OutputDecoder, Redactor
from ..workspace.sandbox import Sandbox

GRACE = 1.0


class Command:
    def __init__(
        self, line: str, place: Spawner | Sandbox, cwd: Path, timeout: float, redact: Redactor
    ) -> None:
        self.line = line
        self.on_output: Callable[[], None] | None = None
        self.problem: str | None = "The command was stopped before it finished"
        """None once it has succeeded."""
        self.exited = trio.Event()
        self._place = place
        self._cwd = cwd
        self._timeout = timeout
        self._decoder = OutputDecoder(redact)
        self._output = Excerpt(OUTPUT_KEPT)

    async def run(self, on_start: Callable[[], None], *, as_a_whole: bool = False) -> None:
        """Return when its tree is gone.

        `exited` is set when its shell exits, or with `as_a_whole` only when all of the tree has.
        """
        try:
            async with self._place.open_tree(
                ["bash", "-c", "--", self.line], cwd=self._cwd, on_output=self._write, grace=GRACE
            ) as tree:
                on_start()
                with trio.move_on_after(self._timeout or math.inf) as timer:
                    status = await tree.wait()
                    if as_a_whole:
                        await tree.wait_gone()
                if timer.cancelled_caught:
                    await tree.end()
                    self.problem = f"The command was stopped at its timeout of {self._timeout:g} s"
                else:
                    self.problem = f"The command {describe_exit(status)}" if status else None
                self._set_exited()
                if not as_a_whole:
                    await tree.wait_gone()
        except SpawnFailed as error:
            self.problem = str(error)
        except Exception:
            self.problem = "Roost failed to run the command; its log says why"
            raise
        finally:
            self._set_exited()

    def take_output(self) -> str:
        """What is new since the last time."""
        output, self._output = self._output, Excerpt(OUTPUT_KEPT)
        return output.text()

    def _set_exited(self) -> None:
        self._output.write(self._decoder.decode(b"", final=True))
        self.exited.set()

    def _write(self, data: bytes) -> None:
        self._output.write(self._decoder.decode(data))
        if self.on_output and not self.exited.is_set():
            self.on_output()


def with_note(output: str, note: str | None) -> str:
    return f"{output.rstrip()}\n[{note}.]".lstrip("\n") if note else output
