"""OpenTool's tool protocol, on the standard library's HTTP server."""

import argparse
import hmac
import json
import socket
import threading
from collections.abc import Callable, Iterator, Mapping
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

Json = dict[str, Any]


def add_daemon_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--opentoolServerTag", dest="tag", default="latest")
    parser.add_argument("--opentoolServerHost", dest="host", default="127.0.0.1")
    parser.add_argument("--opentoolServerPort", dest="port", type=int, default=17001)
    parser.add_argument("--opentoolServerApiKeys", dest="keys", action="append", default=[])


class Handler(BaseHTTPRequestHandler):
    server: "ToolServer"

    def do_GET(self) -> None:
        self._route({"/opentool/version": self.version, "/opentool/load": self.load})

    def do_POST(self) -> None:
        routes = {"call": self.call, "streamCall": self.stream_call, "stop": self.stop}
        self._route({f"/opentool/{name}": action for name, action in routes.items()})

    def version(self) -> None:
        self.reply(200, {"version": self.server.flags.tag})

    def load(self) -> None:
        self.reply(200, self.server.spec)

    def call(self) -> None:
        request = self._read_request()
        try:
            result = self._invoke(request)
            outcome = {"result": {"all": list(result)} if isinstance(result, Iterator) else result}
        except Exception as error:
            outcome = _failure(error)
        self.reply(200, {"jsonrpc": "2.0", "id": request["id"], **outcome})

    def stream_call(self) -> None:
        request = self._read_request()
        envelope = {"jsonrpc": "2.0", "id": request["id"]}
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        self._send_event("start", {"start": request["method"]})
        try:
            results = self._invoke(request)
            for result in results if isinstance(results, Iterator) else [results]:
                self._send_event("data", envelope | {"result": result})
        except ConnectionError:
            raise
        except Exception as error:
            self._send_event("error", envelope | _failure(error))
        else:
            self._send_event("done", {"done": request["method"]})

    def stop(self) -> None:
        self.reply(200, {"status": "stopped"})
        threading.Thread(target=self.server.shutdown).start()

    def reply(self, status: int, body: object) -> None:
        data = json.dumps(body).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    def log_request(self, code: int | str = "-", size: int | str = "-") -> None:
        """The daemon's probes would fill the log."""

    def _route(self, routes: Mapping[str, Callable[[], None]]) -> None:
        presented = self.headers.get("Authorization", "").removeprefix("Bearer ").encode()
        keys = self.server.flags.keys
        try:
            if keys and not any(hmac.compare_digest(presented, key.encode()) for key in keys):
                self.reply(401, {"error": "wrong key"})
            elif self.path in routes:
                routes[self.path]()
            else:
                self.reply(404, {"error": "not found"})
        except ConnectionError:
            print("the caller hung up", flush=True)

    def _read_request(self) -> Json:
        return json.loads(self.rfile.read(int(self.headers["Content-Length"])))

    def _invoke(self, request: Json) -> Any:
        if request["method"] not in self.server.functions:
            known = ", ".join(self.server.functions)
            raise LookupError(f"there is no function {request['method']}; there are {known}")
        return self.server.functions[request["method"]](**request.get("params") or {})

    def _send_event(self, name: str, payload: Json) -> None:
        self.wfile.write(f"event:{name}\ndata:{json.dumps(payload)}\n\n".encode())


class ToolServer(ThreadingHTTPServer):
    """A function that returns an iterator is a stream."""

    request_queue_size = 128

    def __init__(
        self,
        flags: argparse.Namespace,
        spec: Json,
        functions: Mapping[str, Callable[..., Any]],
        handler: type[Handler] = Handler,
    ) -> None:
        self.flags, self.spec, self.functions = flags, spec, functions
        self.address_family = socket.AF_INET6 if ":" in flags.host else socket.AF_INET
        super().__init__((flags.host, flags.port), handler)
        print(f"listening on {flags.host}:{flags.port}", flush=True)


def _failure(error: Exception) -> Json:
    return {"result": {}, "error": {"code": 500, "message": str(error)}}
