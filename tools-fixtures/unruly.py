"""What the unruly servers of both protocols share: their options, and their functions.

None of their processes lives longer than five minutes, whatever becomes of its supervisor.
"""

import argparse
import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

Json = dict[str, Any]

LIFETIME = 300


def make_parser(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description, allow_abbrev=False)
    parser.add_argument("--pids", type=Path, help="a file to which each process adds its pid")
    parser.add_argument("--crash-if", type=Path, help="exit at launch if this path exists")
    parser.add_argument("--wait-for", type=Path, help="serve only once this path exists")
    parser.add_argument("--ignore-stop", action="store_true", help="and SIGTERM, and leave a stray")
    parser.add_argument("--one-thread", action="store_true", help="answer nothing during a call")
    return parser


def begin(flags: argparse.Namespace) -> None:
    def check_in(pid: int) -> None:
        if flags.pids:
            with flags.pids.open("a") as pids:
                print(pid, file=pids)

    signal.alarm(LIFETIME)
    check_in(os.getpid())
    print("starting", flush=True)
    if flags.crash_if and flags.crash_if.exists():
        sys.exit("cannot go on")
    if flags.ignore_stop:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        check_in(subprocess.Popen(["sleep", str(LIFETIME)], start_new_session=True).pid)
    if flags.wait_for:
        wait_for(flags.wait_for)


def wait_for(path: str | Path) -> None:
    while not Path(path).exists():
        time.sleep(0.01)


class CommonFunctions:
    """Each is a function of the tool."""

    def __init__(self, is_cancelled: Callable[[], bool]) -> None:
        self._is_cancelled = is_cancelled

    def echo(self, value: object = None) -> object:
        return value

    def describe(self) -> Json:
        return {
            "argv": sys.argv,
            "env": dict(os.environ),
            "cwd": str(Path.cwd()),
            "pid": os.getpid(),
        }

    def fail(self, message: str) -> None:
        raise RuntimeError(message)

    def wait(self, path: str) -> Json:
        print("waiting", flush=True)
        wait_for(path)
        return {"waited": True}

    def answer_late(self) -> Json:
        """Only once it has been told that nobody wants the answer."""
        print("waiting", flush=True)
        while not self._is_cancelled():
            time.sleep(0.01)
        print("was told", flush=True)
        return {"late": True}

    def crash(self) -> None:
        print("crashing", flush=True)
        os._exit(3)

    def large(self, size: int) -> Json:
        return {"text": "x" * size}

    def nested(self, depth: int) -> Json:
        return {"in": self.nested(depth - 1)} if depth else {}

    def flood(self, size: int) -> None:
        sys.stderr.write("x" * size)
        sys.stderr.flush()


def functions_of(owner: CommonFunctions) -> dict[str, Callable[..., Any]]:
    return {name: getattr(owner, name) for name in dir(owner) if not name.startswith("_")}
