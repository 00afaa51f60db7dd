"""Restarting, stopping and listing programs, beside pm2 and supervisor."""

import os
import signal
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import TextIO

import psutil

from . import managers
from .harness import in_turns, new_folder, now, until, watching
from .managers import Manager, Programs
from .report import at_most, compare

PROGRAMS = 50
ROUNDS = 12

_Launch = Callable[[Path, Programs], AbstractContextManager[Manager]]

# Each says its pids down a pipe. The second has a child, and a stray that has lost its parent.
_LONE = 'echo $$ > "$0"; exec sleep 3600'
_TREE = (
    "stray=$(setsid sleep 3600 >&- & echo $!); "
    """sh -c 'echo $PPID $$ $1 > "$0"; exec sleep 3600' "$0" $stray; exit"""
)


class Managed:
    def __init__(self, manager: Manager, lone: TextIO, tree: TextIO, *, ends_strays: bool) -> None:
        self._manager = manager
        self._lone = lone
        self._tree = tree
        self._ends_strays = ends_strays
        lone.readline()
        self._stop_tree()

    def time_restart(self) -> float:
        """After a start by request, since Roost slows a crash loop on purpose."""
        for verb in ("stop", "start"):
            self._manager.order(verb, "lone")()
        child = psutil.Process(int(self._lone.readline()))
        _wait_asleep(child)
        began = now()
        child.kill()
        self._lone.readline()
        return 1000 * (now() - began)

    def time_stop(self) -> float:
        self._manager.order("start", "tree")()
        return self._stop_tree()

    def time_status(self) -> float:
        command, env = [*map(str, self._manager.status_command)], self._manager.env
        began = now()
        listing = subprocess.run(command, env=env, capture_output=True).stdout
        if b"idle0" not in listing:
            raise RuntimeError(f"{command} printed {listing!r}")
        return 1000 * (now() - began)

    def _stop_tree(self) -> float:
        wrapper, child, stray = map(psutil.Process, map(int, self._tree.readline().split()))
        _wait_asleep(child, stray)
        awaited = [wrapper, child, *[stray] * self._ends_strays]
        with watching(each.pid for each in awaited) as wait_gone:
            began = now()
            wait_answer = self._manager.order("stop", "tree")
            wait_gone()
            took = now() - began
        wait_answer()
        with suppress(psutil.NoSuchProcess):
            stray.send_signal(signal.SIGKILL)
        return 1000 * took


def _wait_asleep(*processes: psutil.Process) -> None:
    for process in processes:
        until(lambda: process.name() == "sleep")  # noqa: B023
    time.sleep(0.1)


@contextmanager
def _managed(launch: _Launch) -> Iterator[Managed]:
    with ExitStack() as stack:
        folder = stack.enter_context(new_folder())
        programs = {f"idle{number}": ["/bin/sleep", "3600"] for number in range(PROGRAMS - 2)}
        pipes = []
        for name, script in (("lone", _LONE), ("tree", _TREE)):
            os.mkfifo(path := folder / f"{name}.pids")
            pipes.append(stack.enter_context(os.fdopen(os.open(path, os.O_RDWR))))
            programs[name] = ["/bin/sh", "-c", script, str(path)]
        manager = stack.enter_context(launch(folder, programs))
        yield Managed(manager, *pipes, ends_strays=launch is managers.roost)


def measure() -> None:
    with ExitStack() as stack:
        launches = managers.roost, managers.pm2, managers.supervisor
        everyone = [stack.enter_context(_managed(launch)) for launch in launches]
        for name, method, target in (
            ("A killed child, until its first replacement runs", Managed.time_restart, at_most(1)),
            ("Stop, until the tree is gone", Managed.time_stop, at_most(0.5)),
            ("The status command", Managed.time_status, at_most(1)),
        ):
            measures = [partial(method, each) for each in everyone]
            # Roost answers sooner while it has a recent sample of CPU, and a person's seldom does.
            rounds, pause = (5, 3.5) if method is Managed.time_status else (ROUNDS, 0.05)
            ours, pm2, supervisor = in_turns(measures, rounds, pause)
            compare(name, "ms", ours, "pm2", pm2, target)
            compare("", "ms", ours, "supervisor", supervisor)
