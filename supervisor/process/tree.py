"""The one way to start a program."""

import itertools
import os
import shlex
import shutil
import signal
import subprocess
import time
from collections.abc import AsyncIterator, Callable, Collection, Mapping, Sequence
from contextlib import asynccontextmanager, closing, suppress
from pathlib import Path

import trio

from ..child import part_of_current_child
from ..errors import SpawnFailed
from ..supervisor import open_supervisor
from .marks import VARIABLE, make_mark
from .sweep import Members
from .system import System, native_system
from .table import Listing, ProcessTable

_READ_SIZE = 64 * 1024
_LARGEST_PIPE = 1024 * 1024


class ProcessTree:
    """A program, called the leader, and all that it starts. Made by `Spawner.open_tree`."""

    def __init__(
        self,
        table: ProcessTable,
        program: str,
        leader: subprocess.Popen[bytes],
        mark: int,
        grace: float,
        stop_signal: int,
        on_output: Callable[[bytes], None],
    ) -> None:
        output = leader.stdout or leader.stderr
        assert output
        self.pid = leader.pid
        self.program = program
        self.started_at = time.monotonic()
        self._system = table.system
        self._leader = leader
        self._mark = mark
        self._grace = grace
        self._stop_signal = stop_signal
        self._on_output = on_output
        self._members = Members(table, self._owns, self._suspects)
        self._output = output.fileno()
        os.set_blocking(self._output, False)

    async def wait(self) -> int:
        """The leader's exit status, negative for a signal. All that it wrote has been delivered."""
        if self._leader.returncode is None:
            with closing(self._system.open_handle(self.pid)) as leader:
                await leader.wait()
        # Not until end of file, because a stray may hold the pipe open for ever.
        self._read(_LARGEST_PIPE)
        if self._leader.returncode is not None:
            return self._leader.returncode
        return self._system.exit_status(self._leader)

    async def pids(self) -> list[int]:
        return await self._members.find()

    async def wait_gone(self) -> None:
        """Return once every process of the tree has exited by itself."""
        await self._members.wait_gone()

    async def end(self) -> None:
        """End every process of the tree. Finishes even if cancelled."""
        await self._members.end(self._grace, self._stop_signal)
        self._read(_LARGEST_PIPE)

    def _suspects(self, listing: Listing) -> set[int]:
        return listing.having(self._mark, self.pid)

    def _owns(self, pid: int) -> bool:
        if self._system.mark_of(pid) == self._mark:
            return True
        # The OS session catches what has shed its mark. Its id is the leader's pid, which cannot
        # pass to a stranger until the leader is reaped.
        with suppress(ProcessLookupError, PermissionError):
            return self._leader.returncode is None and os.getsid(pid) == self.pid
        return False

    async def _drain(self) -> None:
        while self._read(_READ_SIZE):
            await trio.lowlevel.wait_readable(self._output)

    def _read(self, size: int) -> bool:
        """Deliver what is in the pipe now. False at end of file."""
        try:
            data = os.read(self._output, size)
        except BlockingIOError:
            return True
        if data:
            self._on_output(data)
        return bool(data)


class Spawner:
    """Starts the process trees of one run. Store `run` first, so that they can be found later."""

    def __init__(
        self, run: int, environment: Mapping[str, str], system: System | None = None
    ) -> None:
        self.run = run
        self.environment = environment
        self._system = system or native_system()
        self._table = ProcessTable(self._system)
        self._serials = itertools.count()

    def sort_processes(self, trees: Collection[ProcessTree]) -> dict[ProcessTree, list[int]]:
        """The members of many trees, from one pass. Good for a figure, but not for a signal."""
        listing = Listing(self._system)
        return {tree: sorted(tree._suspects(listing)) for tree in trees}

    def find_program(self, name: str) -> Path | None:
        """Call this at start-up, before any child can have put one of its own on the PATH."""
        found = shutil.which(name, path=self.environment.get("PATH"))
        return Path(found).absolute() if found else None

    @asynccontextmanager
    async def open_tree(
        self,
        argv: Sequence[str],
        *,
        cwd: Path,
        on_output: Callable[[bytes], None],
        grace: float,
        stop_signal: int = signal.SIGTERM,
        env: Mapping[str, str] | None = None,
        stdin: int = subprocess.DEVNULL,
        stdout: int | None = None,
        pass_fds: Sequence[int] = (),
    ) -> AsyncIterator[ProcessTree]:
        """Run a program for the length of the block. When it ends, the whole tree is gone.

        Standard error goes to `on_output`, which must not block or raise. So does standard output,
        unless `stdout` is a descriptor for it.
        """
        await trio.lowlevel.checkpoint()
        mark = make_mark(self.run, next(self._serials))
        leader = self._spawn(argv, cwd, env or {}, stdin, stdout, pass_fds, mark)
        tree = ProcessTree(
            self._table, Path(argv[0]).name, leader, mark, grace, stop_signal, on_output
        )
        try:
            # A child outlives the block's cancellation, where a plain task would stop draining
            # and leave a program that writes during its shutdown blocked on the pipe.
            async with open_supervisor() as helpers:
                helpers.run_soon(f"output of {argv[0]}", tree._drain, chore=True)
                with part_of_current_child(tree):
                    try:
                        yield tree
                    finally:
                        await tree.end()
        finally:
            # Not `with leader`, which would block on a leader that another user now owns.
            for pipe in filter(None, (leader.stdin, leader.stdout, leader.stderr)):
                pipe.close()
            leader.poll()

    def _spawn(
        self,
        argv: Sequence[str],
        cwd: Path,
        env: Mapping[str, str],
        stdin: int,
        stdout: int | None,
        pass_fds: Sequence[int],
        mark: int,
    ) -> subprocess.Popen[bytes]:
        # Not trio's `open_process`: it spawns from a worker thread, outside the marking.
        try:
            with self._system.marking(mark):
                return subprocess.Popen(
                    argv,
                    cwd=cwd,
                    env={**self.environment, **env, VARIABLE: str(mark)},
                    stdin=stdin,
                    stdout=subprocess.PIPE if stdout is None else stdout,
                    stderr=subprocess.STDOUT if stdout is None else subprocess.PIPE,
                    pass_fds=pass_fds,
                    start_new_session=True,
                )
        except OSError as error:
            place = f" in {cwd}" if error.filename == cwd else ""
            raise SpawnFailed(
                f"cannot start {shlex.quote(argv[0])}{place}: {error.strerror}"
            ) from error
        except ValueError as error:
            raise SpawnFailed(f"cannot start {argv[0]}: {error}") from error


def describe_exit(status: int) -> str:
    if status >= 0:
        return f"exited with status {status}"
    return f"was killed by signal {-status} ({signal.strsignal(-status)})"
