"""Calls through `/mcp`, beside mcp-proxy."""

import itertools
import sys
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path

from .daemon import run_roost
from .harness import (
    PEERS,
    PROGRAMS,
    Http,
    environment,
    free_port,
    in_turns,
    new_folder,
    rate,
    running,
    timed,
)
from .report import at_least, at_most, compare

CALLS, AT_ONCE, ROUNDS = 1000, 16, 4
_SERVER = [sys.executable, str(PROGRAMS / "echo_mcp.py")]
_VERSION = "2025-06-18"
_ids = itertools.count()


def _send(http: Http, method: str, **params: object) -> None:
    request_id = {} if method.startswith("notifications/") else {"id": next(_ids)}
    http.send("POST", "/mcp", {"jsonrpc": "2.0", "method": method, "params": params, **request_id})


def _greet(http: Http) -> None:
    http.headers["Accept"] = "application/json, text/event-stream"
    about = {"name": "benchmark", "version": "1"}
    _send(http, "initialize", protocolVersion=_VERSION, capabilities={}, clientInfo=about)
    (response := http.response()).read()
    http.headers["Mcp-Session-Id"] = response.headers["Mcp-Session-Id"]
    http.headers["Mcp-Protocol-Version"] = _VERSION
    for method in ("notifications/initialized", "tools/list"):
        _send(http, method)
        http.response().read()


def _call(function: str, http: Http) -> None:
    _send(http, "tools/call", name=function, arguments={"text": "reverberation"})
    if b"reverberation" not in (answer := http.response().read()):
        raise RuntimeError(f"the call was answered with {answer!r}")


@contextmanager
def _mcp_proxy(folder: Path) -> Iterator[Http]:
    port = free_port()
    command = (
        PEERS / "mcp-proxy/bin/mcp-proxy",
        "--host=127.0.0.1",
        f"--port={port}",
        "--",
        *_SERVER,
    )
    with running(command, folder, environment(folder)), closing(Http(port)) as http:
        http.wait_listening()
        yield http


def measure() -> None:
    config = {"tools": {"it": {"protocol": "mcp", "command": _SERVER}}}
    with new_folder() as folder, run_roost(folder, config) as roost, _mcp_proxy(folder) as proxy:
        calls: dict[Http, Callable[[Http], None]] = {
            roost.http: partial(_call, "it__echo"),
            proxy: partial(_call, "echo"),
        }
        for http in calls:
            _greet(http)
        singly = [partial(timed, partial(call, http)) for http, call in calls.items()]
        ours, theirs = in_turns(singly, CALLS, pause=0.002)
        compare("A call through `/mcp`", "ms", ours, "mcp-proxy", theirs, at_most(1))
        together = [partial(rate, call, http, AT_ONCE) for http, call in calls.items()]
        ours, theirs = in_turns(together, ROUNDS)
        compare(f"Calls a second, {AT_ONCE} at once", "", ours, "mcp-proxy", theirs, at_least(1))
