#!/usr/bin/env python3
"""An MCP server on stdio that hangs, crashes or answers badly, as its options and callers ask.

It uses no SDK, so it starts at once and can break any rule. What it prints goes to standard output
among its messages, as a careless server's does.
"""

import json
import os
import sys
import threading
import time
from collections.abc import Callable
from contextvars import ContextVar
from pathlib import Path
from typing import Any

from unruly import LIFETIME, CommonFunctions, Json, begin, functions_of, make_parser

parser = make_parser(__doc__)
parser.add_argument("--page", type=int, default=1000, help="the entries in a page of a list")
parser.add_argument("--more", type=Path, help="JSON: more `tools`, `prompts` or `resources`")
parser.add_argument("--scheme", default="memo", help="of its resources")
parser.add_argument("--id-last", action="store_true", help="after the result, as Node's SDK has it")
parser.add_argument("--deaf-when-ready", action="store_true", help="and then exit with 0")
flags = parser.parse_args()

current: ContextVar[Json] = ContextVar("request")
cancelled: set[object] = set()
subscribed: set[str] = set()
client: Json = {}
output = threading.Lock()


class Verbatim(dict[str, Any]):
    """A result that is sent as it is."""


class Rejection(Exception):
    pass


def write(text: str) -> None:
    with output:
        sys.stdout.buffer.write(text.encode(errors="surrogateescape"))
        sys.stdout.buffer.flush()


def notify(method: str, **params: object) -> None:
    write(
        json.dumps({"jsonrpc": "2.0", "method": f"notifications/{method}", "params": params}) + "\n"
    )


class Functions(CommonFunctions):
    def verbatim(self, result: Json) -> Json:
        return Verbatim(result)

    def raw(self, text: str) -> None:
        """Writes that, with the request's id for ID, and no other answer."""
        write(text.replace("ID", str(current.get()["id"])))
        raise SystemExit  # Of this thread alone.

    def reject(self, code: int, message: str) -> None:
        raise Rejection({"code": code, "message": message, "data": {"why": "asked to"}})

    def count(self, to: int) -> Json:
        token = current.get()["params"].get("_meta", {}).get("progressToken")
        for n in range(1, to + 1):
            notify("progress", progressToken=token, progress=n, total=to)
        return {"counted": to}

    def log(self, level: str, text: str) -> None:
        notify("message", level=level, data=text)

    def grow(self, name: str) -> None:
        lists["tools"].append({"name": name, "inputSchema": {"type": "object"}})
        notify("tools/list_changed")

    def touch(self, uri: str) -> Json:
        if uri in subscribed:
            notify("resources/updated", uri=uri)
        return {"subscribed": sorted(subscribed)}

    def client(self) -> Json:
        return client

    def answer_and_exit(self) -> None:
        answer(current.get(), {"result": {"content": [{"type": "text", "text": "bye"}]}})
        os._exit(0)


functions = functions_of(Functions(lambda: current.get()["id"] in cancelled))
lists: Json = {
    "tools": [{"name": name, "inputSchema": {"type": "object"}} for name in functions],
    "prompts": [{"name": "greet", "arguments": [{"name": "who"}]}],
    "resources": [{"name": "first", "uri": f"{flags.scheme}://first"}],
    "resourceTemplates": [{"name": "any", "uriTemplate": f"{flags.scheme}://{{name}}"}],
}
for kind, entries in (json.loads(flags.more.read_text()) if flags.more else {}).items():
    lists[kind] += entries


def initialize(params: Json) -> Json:
    client.update(params)
    return {
        "protocolVersion": "2025-06-18",
        "capabilities": {"tools": {}, "prompts": {}, "resources": {"subscribe": True}},
        "serverInfo": {"name": "unruly", "version": "1.2.3"},
        "instructions": "Expect the worst.",
    }


def page_of(kind: str) -> Callable[[Json], Json]:
    def page(params: Json) -> Json:
        end = (start := int(params.get("cursor", 0))) + flags.page
        more = {"nextCursor": str(end)} if end < len(lists[kind]) else {}
        return {kind: lists[kind][start:end], **more}

    return page


def call(params: Json) -> Json:
    """A function that it has only been told to list says how it was called."""
    name, arguments = params["name"], params.get("arguments", {})
    try:
        value = functions.get(name, lambda **_: {"name": name, "arguments": arguments})(**arguments)
    except (RuntimeError, TypeError) as error:
        return {"content": [{"type": "text", "text": str(error)}], "isError": True}
    if isinstance(value, Verbatim):
        return value
    value = value if isinstance(value, dict) else {} if value is None else {"result": value}
    text = json.dumps(value)
    structured = {"structuredContent": value} if name != "large" else {}
    return {"content": [{"type": "text", "text": text}], **structured}


def read(params: Json) -> Json:
    if params["uri"].endswith("missing"):
        raise Rejection({"code": -32002, "message": "no such resource"})
    return {"contents": [{"uri": params["uri"], "text": f"{params['uri']} from {os.getpid()}"}]}


def prompt(params: Json) -> Json:
    content = {"type": "text", "text": f"Greet {params['arguments']['who']}"}
    return {"messages": [{"role": "user", "content": content}]}


METHODS: dict[str, Callable[[Json], Any]] = {
    "initialize": initialize,
    "ping": lambda params: {},
    "tools/list": page_of("tools"),
    "tools/call": call,
    "prompts/list": page_of("prompts"),
    "prompts/get": prompt,
    "resources/list": page_of("resources"),
    "resources/templates/list": page_of("resourceTemplates"),
    "resources/read": read,
    "resources/subscribe": lambda params: subscribed.add(params["uri"]) or {},
    "resources/unsubscribe": lambda params: subscribed.discard(params["uri"]) or {},
    "completion/complete": lambda params: {"completion": {"values": [*params["ref"].values()]}},
}


def answer(request: Json, outcome: Json) -> None:
    envelope = {"jsonrpc": "2.0", "id": request["id"]}
    write(json.dumps(outcome | envelope if flags.id_last else envelope | outcome) + "\n")


def serve(request: Json) -> None:
    current.set(request)
    try:
        if request["method"] not in METHODS:
            raise Rejection({"code": -32601, "message": "no such method"})
        answer(request, {"result": METHODS[request["method"]](request.get("params") or {})})
    except Rejection as rejection:
        answer(request, {"error": rejection.args[0]})


def main() -> None:
    begin(flags)
    for message in map(json.loads, sys.stdin):
        if flags.deaf_when_ready and message.get("method") == "resources/templates/list":
            serve(message)
            return time.sleep(0.2)
        if message.get("method") == "notifications/cancelled":
            cancelled.add(message["params"]["requestId"])
        elif "id" in message and flags.one_thread:
            serve(message)
        elif "id" in message:
            threading.Thread(target=serve, args=[message], daemon=True).start()
    print("asked to stop", flush=True)
    return time.sleep(LIFETIME * flags.ignore_stop)


if __name__ == "__main__":
    main()
