#!/usr/bin/env python3
"""A model server that speaks OpenAI's Chat Completions API and does what its prompt tells it to.

A plain prompt is echoed. A prompt that is `script:` followed by JSON is a list of replies, one for
each request of the turn, and each reply is a list of actions:

    {"text": "hi", "times": 3}                  stream text
    {"call": "Bash", "arguments": {...}}        call a tool; a string is sent as it is
    {"wait": "name"}                            until POST /gates/name, or the client hangs up
    {"sleep": 0.02}                             seconds
    {"finish": "length"}                        the finish reason, if not the natural one
    {"raw": ": comment\\n\\n"}                    bytes of the stream, as they are
    {"drop": true}                              close the connection
    {"status": 429, "times": 2, "headers": {}}  first action only: refuse, so many times or always

Like the real APIs it answers 400 to an empty message, a call with no result, a result with no call
and a request over its context window. GET /requests lists what it was sent.
"""

import argparse
import json
import re
import select
import socket
import threading
import uuid
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from time import sleep, time
from typing import Any

Json = dict[str, Any]


class Refusal(Exception):
    def __init__(self, message: str, status: int = 400, headers: Json | None = None) -> None:
        super().__init__(message)
        self.status = status
        self.headers = headers or {}


def check_history(messages: list[Json]) -> None:
    if not messages or messages[-1]["role"] not in ("user", "tool"):
        raise Refusal("the last message must be a prompt or a tool result")
    unanswered: set[str] = set()
    for place, message in enumerate(messages):
        role, calls = message["role"], message.get("tool_calls")
        if role not in ("system", "user", "assistant", "tool"):
            raise Refusal(f"messages[{place}] has an unknown role")
        if calls == [] or not (calls or (message.get("content") or "").strip()):
            raise Refusal(f"messages[{place}] is empty")
        if role == "tool":
            if message["tool_call_id"] not in unanswered:
                raise Refusal(f"messages[{place}] answers no call")
            unanswered.remove(message["tool_call_id"])
        elif unanswered:
            break
        elif role == "user" and place and messages[place - 1]["role"] in ("user", "tool"):
            raise Refusal(f"messages[{place}] is a prompt that follows no reply")
        for call in calls or ():
            if not call["id"] or call["id"] in unanswered:
                raise Refusal(f"messages[{place}] has a call with no id of its own")
            if not re.fullmatch(r"[A-Za-z0-9_-]{1,64}", call["function"]["name"]):
                raise Refusal(f"messages[{place}] has a call with an invalid name")
            if not isinstance(json.loads(call["function"]["arguments"]), dict):
                raise Refusal(f"messages[{place}] has arguments that are not an object")
            unanswered.add(call["id"])
    if unanswered:
        raise Refusal(f"these calls have no result: {sorted(unanswered)}")


def choose_actions(messages: list[Json]) -> list[Json]:
    asked_at = max(place for place, message in enumerate(messages) if message["role"] == "user")
    prompt = messages[asked_at]["content"]
    if not prompt.startswith("script:"):
        return [{"text": word} for word in re.findall(r"\S+\s*", f"You said: {prompt}")]
    replies = json.loads(prompt.removeprefix("script:"))
    turn = sum(message["role"] == "assistant" for message in messages[asked_at:])
    return replies[turn] if turn < len(replies) else [{"text": "Done."}]


def call_deltas(action: Json, index: int) -> Iterator[Json]:
    """The arguments come in pieces, as they do from a real model."""
    opening = {"id": f"call_{uuid.uuid4().hex[:24]}", "type": "function"}
    function = {"name": action["call"], "arguments": ""}
    yield {"tool_calls": [{"index": index, **opening, "function": function}]}
    arguments = action.get("arguments", {})
    text = arguments if isinstance(arguments, str) else json.dumps(arguments)
    for piece in (text[: len(text) // 2], text[len(text) // 2 :]):
        yield {"tool_calls": [{"index": index, "function": {"arguments": piece}}]}


def has_hung_up(connection: socket.socket, timeout: float = 0) -> bool:
    """A client sends nothing while it reads a reply, so anything readable is the end of file."""
    try:
        watch = select.poll()
        watch.register(connection, select.POLLIN)
        return bool(watch.poll(timeout * 1000))
    except (OSError, ValueError):
        return True


@dataclass
class Exchange:
    body: Json
    connection: socket.socket | None
    status: int = 200

    def describe(self) -> Json:
        is_open = (connection := self.connection) is not None and not has_hung_up(connection)
        return {"body": self.body, "status": self.status, "open": is_open}


class Server(ThreadingHTTPServer):
    request_queue_size = 1024

    def __init__(self, port: int, key: str | None, window: int) -> None:
        super().__init__(("127.0.0.1", port), Handler)
        self.key = key
        self.window = window
        self.exchanges: list[Exchange] = []
        self.gates: dict[str, threading.Event] = defaultdict(threading.Event)
        self.refusals: Counter[str] = Counter()


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: Server

    def handle(self) -> None:
        with suppress(ConnectionError):
            super().handle()

    def log_message(self, format: str, *args: Any) -> None:
        pass

    def do_GET(self) -> None:
        if self.path == "/requests":
            self.send_json(200, [exchange.describe() for exchange in self.server.exchanges])
        else:
            self.send_error(404)

    def do_POST(self) -> None:
        content = self.rfile.read(length := int(self.headers.get("Content-Length", 0)))
        if len(content) < length:
            raise ConnectionResetError
        if self.path.startswith("/gates/"):
            self.server.gates[self.path.removeprefix("/gates/")].set()
            self.send_json(200, {})
        elif self.path == "/v1/chat/completions":
            self.complete(Exchange(json.loads(content), self.connection))
        else:
            self.send_error(404)

    def complete(self, exchange: Exchange) -> None:
        self.server.exchanges.append(exchange)
        try:
            self.stream(exchange.body, self.admit(exchange.body))
        except Refusal as refusal:
            exchange.status = refusal.status
            error = {"message": str(refusal), "type": "invalid_request_error", "code": None}
            self.send_json(refusal.status, {"error": error}, refusal.headers)
        finally:
            exchange.connection = None

    def admit(self, body: Json) -> list[Json]:
        presented = self.headers.get("Authorization", "").removeprefix("Bearer ")
        if self.server.key and presented != self.server.key:
            raise Refusal(f"wrong API key: {presented}", 401)
        if body.get("model") == "missing":
            raise Refusal("there is no such model", 404)
        if not body.get("stream") or body.get("tools") == []:
            raise Refusal("stream must be true, and tools must not be an empty list")
        try:
            check_history(body["messages"])
            actions = choose_actions(body["messages"])
        except (KeyError, TypeError, ValueError) as error:
            raise Refusal(f"malformed request: {error!r}") from error
        if count_tokens(body["messages"]) > self.server.window:
            raise Refusal(f"this model's maximum context length is {self.server.window} tokens")
        if actions and "status" in (first := actions[0]):
            self.server.refusals[attempt := json.dumps(body)] += 1
            if self.server.refusals[attempt] <= first.get("times", float("inf")):
                raise Refusal("refused as scripted", first["status"], first.get("headers"))
        return actions

    def stream(self, body: Json, actions: list[Json]) -> None:
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        common = {
            "id": f"chatcmpl-{uuid.uuid4().hex}",
            "object": "chat.completion.chunk",
            "created": int(time()),
            "model": body["model"],
        }

        def send(delta: Json, finish: str | None = None) -> None:
            choice = {"index": 0, "delta": delta, "finish_reason": finish}
            self.send_chunk(f"data: {json.dumps({**common, 'choices': [choice]})}\n\n")

        role, calls, pieces, finish = {"role": "assistant"}, 0, 0, None
        for action in actions:
            deltas: list[Json] = []
            if "text" in action:
                deltas = [{"content": action["text"]}] * action.get("times", 1)
            elif "call" in action:
                deltas, calls = list(call_deltas(action, calls)), calls + 1
            else:
                finish = action.get("finish", finish)
                self.misbehave(action)
            for delta in deltas:
                send(role | delta)
                role, pieces = {}, pieces + 1
        send(role, finish or ("tool_calls" if calls else "stop"))

        if (body.get("stream_options") or {}).get("include_usage"):
            read = count_tokens(body["messages"])
            usage = {"prompt_tokens": read, "completion_tokens": pieces}
            usage["total_tokens"] = read + pieces
            self.send_chunk(f"data: {json.dumps({**common, 'choices': [], 'usage': usage})}\n\n")
        self.send_chunk("data: [DONE]\n\n")
        self.send_chunk("")

    def misbehave(self, action: Json) -> None:
        if "wait" in action:
            while not self.server.gates[action["wait"]].is_set():
                if has_hung_up(self.connection, timeout=0.01):
                    raise ConnectionResetError
        elif "sleep" in action:
            sleep(action["sleep"])
        elif "raw" in action:
            self.send_chunk(action["raw"])
        elif "drop" in action:
            raise ConnectionAbortedError

    def send_chunk(self, text: str) -> None:
        data = text.encode()
        self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))

    def send_json(self, status: int, value: object, headers: Json | None = None) -> None:
        data = json.dumps(value).encode()
        self.send_response(status)
        fixed = {"Content-Type": "application/json", "Content-Length": len(data)}
        for name, header in (fixed | (headers or {})).items():
            self.send_header(name, str(header))
        self.end_headers()
        self.wfile.write(data)


def count_tokens(messages: list[Json]) -> int:
    return len(json.dumps(messages)) // 4


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--port", type=int, default=0, help="by default, any free one")
    parser.add_argument("--key", help="the API key to require")
    parser.add_argument("--window", type=int, default=10_000_000, help="in tokens")
    options = parser.parse_args()
    with Server(options.port, options.key, options.window) as server:
        print(f"http://127.0.0.1:{server.server_port}/v1", flush=True)
        with suppress(KeyboardInterrupt):
            server.serve_forever()


if __name__ == "__main__":
    main()
