#!/usr/bin/env python3
"""An OpenTool server that hangs, crashes or refuses to stop, as its options and callers ask.

None of its processes lives longer than five minutes, whatever becomes of its supervisor.
"""

import argparse
import os
import signal
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

sys.path.append(str(Path(__file__).with_name("notes")))

from opentool_server import Handler, Json, ToolServer, add_daemon_flags

LIFETIME = 300

parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
parser.add_argument("--pids", type=Path, help="a file to which each process adds its pid")
parser.add_argument("--crash-if", type=Path, help="exit at launch if this path exists")
parser.add_argument("--wait-for", type=Path, help="listen only once this path exists")
parser.add_argument("--crash-when-ready", action="store_true", help="exit at a probe after a load")
parser.add_argument("--ignore-stop", action="store_true", help="and SIGTERM, and leave a stray")
parser.add_argument("--background", action="store_true", help="fork, and let the parent exit")
parser.add_argument("--one-thread", action="store_true", help="answer nothing during a call")
parser.add_argument("--without", action="append", default=[], help="a route to answer with 404")
add_daemon_flags(parser)
flags, _ = parser.parse_known_args()


def check_in(pid: int) -> None:
    if flags.pids:
        with flags.pids.open("a") as pids:
            print(pid, file=pids)


def wait_for(path: str | Path) -> None:
    while not Path(path).exists():
        time.sleep(0.01)


class Functions:
    """Each is a function of the tool."""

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

    def crash(self) -> None:
        print("crashing", flush=True)
        os._exit(3)

    def go_deaf(self) -> None:
        UnrulyHandler.deaf = True

    def go_wrong(self) -> None:
        flags.without.append("version")

    def large(self, size: int) -> Json:
        return {"text": "x" * size}

    def flood(self, size: int) -> None:
        sys.stderr.write("x" * size)
        sys.stderr.flush()

    def tick(self, until: str) -> Iterator[Json]:
        while not Path(until).exists():
            yield {}
            time.sleep(0.01)

    def count(self, to: int, then: str = "echo", **arguments: object) -> Iterator[Json]:
        """A stream, after which another function runs."""
        yield from ({"n": n} for n in range(1, to + 1))
        getattr(self, then)(**arguments)


class UnrulyHandler(Handler):
    deaf = False
    was_loaded = False

    def load(self) -> None:
        UnrulyHandler.was_loaded = True
        super().load()

    def version(self) -> None:
        if flags.crash_when_ready and self.was_loaded:
            Functions().crash()
        if self.deaf:
            time.sleep(LIFETIME)
        super().version()

    def _invoke(self, request: Json) -> object:
        """The function `raw` writes its `text` as the body, and closes once `path` exists."""
        if request["method"] != "raw":
            return super()._invoke(request)
        if self.path.endswith("/call"):
            self.send_response(200)
            self.end_headers()
        self.wfile.write(request["params"]["text"].encode())
        wait_for(request["params"].get("path", "/"))
        raise SystemExit  # Of this thread alone.

    def stop(self) -> None:
        print("asked to stop", flush=True)
        if not flags.ignore_stop:
            super().stop()
        else:
            self.reply(200, {"status": "stopped"})

    def parse_request(self) -> bool:
        parsed = super().parse_request()
        if parsed and self.path.removeprefix("/opentool/") in flags.without:
            self.path = "/"
        return parsed


def main() -> None:
    if flags.background and os.fork():
        return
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

    names = [name for name in vars(Functions) if not name.startswith("_")]
    spec = {
        "opentool": "1.1.0",
        "info": {"title": "Unruly", "version": flags.tag},
        "functions": [{"name": name, "description": name, "parameters": []} for name in names],
    }
    functions = {name: getattr(Functions(), name) for name in names}
    with ToolServer(flags, spec, functions, UnrulyHandler) as server:
        if flags.one_thread:
            server.process_request = server.process_request_thread
        server.serve_forever(poll_interval=0.02)


if __name__ == "__main__":
    main()
