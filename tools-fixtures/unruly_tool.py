#!/usr/bin/env python3
"""An OpenTool server that hangs, crashes or refuses to stop, as its options and callers ask."""

import os
import select
import socket
import sys
import time
from collections.abc import Iterator
from contextvars import ContextVar
from pathlib import Path

sys.path.append(str(Path(__file__).with_name("notes")))

from opentool_server import Handler, Json, ToolServer, add_daemon_flags
from unruly import LIFETIME, CommonFunctions, begin, functions_of, make_parser, wait_for

parser = make_parser(__doc__)
parser.add_argument("--crash-when-ready", action="store_true", help="exit at a probe after a load")
parser.add_argument("--background", action="store_true", help="fork, and let the parent exit")
parser.add_argument("--without", action="append", default=[], help="a route to answer with 404")
add_daemon_flags(parser)
flags, _ = parser.parse_known_args()

caller: ContextVar[socket.socket] = ContextVar("caller")


def has_hung_up() -> bool:
    return bool(select.select([caller.get()], [], [], 0)[0])


class Functions(CommonFunctions):
    def go_deaf(self) -> None:
        UnrulyHandler.deaf = True

    def go_wrong(self) -> None:
        flags.without.append("version")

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
            Functions(has_hung_up).crash()
        if self.deaf:
            time.sleep(LIFETIME)
        super().version()

    def _invoke(self, request: Json) -> object:
        """The function `raw` writes its `text` as the body, and closes once `path` exists."""
        caller.set(self.connection)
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
    begin(flags)
    functions = functions_of(Functions(has_hung_up))
    spec = {
        "opentool": "1.1.0",
        "info": {"title": "Unruly", "version": flags.tag},
        "functions": [{"name": name, "description": name, "parameters": []} for name in functions],
    }
    with ToolServer(flags, spec, functions, UnrulyHandler) as server:
        if flags.one_thread:
            server.process_request = server.process_request_thread
        server.serve_forever(poll_interval=0.02)


if __name__ == "__main__":
    main()
