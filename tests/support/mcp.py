"""MCP servers to put in the pool, and `/mcp` used by hand and through the official client."""

import itertools
import json
import sys
from contextlib import asynccontextmanager, contextmanager

import httpx2
import pytest
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client

from .programs import FIXTURES
from .waiting import DEADLINE

UNRULY_MCP = [sys.executable, str(FIXTURES / "unruly_mcp.py")]
ACCEPT = {"Accept": "application/json, text/event-stream"}
# The SDK's HTTP client leaves httpx2's generators to the garbage collector.
_ABANDONED = "ignore:Async generator 'http:ResourceWarning"
SDK_WARNINGS = pytest.mark.filterwarnings(_ABANDONED)
SDK_ENV = {"PYTHONWARNINGS": f"default,{_ABANDONED}"}


def unruly_mcp(*options, **settings):
    """A table for the configuration."""
    command = [*UNRULY_MCP, *map(str, options)]
    return {"protocol": "mcp", "command": command, "stop_grace": 0.5, **settings}


def with_more(folder, **lists):
    """The options that add these entries to its lists."""
    (file := folder / f"more-{len(list(folder.iterdir()))}.json").write_text(json.dumps(lists))
    return "--more", file


def text_of(result):
    return "\n".join(block["text"] for block in result["content"])


class McpSession:
    """A client of the protocol that has a handshake, which can also just vanish."""

    def __init__(self, daemon, http):
        self._daemon = daemon
        self._ids = itertools.count(1)
        self.http = http
        about = {"capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}
        self.greeting = self.ask("initialize", protocolVersion="2025-11-25", **about)
        self.http.headers["MCP-Protocol-Version"] = "2025-11-25"

    @property
    def url(self):
        return f"{self._daemon.discovery['url']}/mcp"

    @contextmanager
    def begin(self, method, id=None, **params):
        """Gives the messages of the response as they come."""
        body = {"jsonrpc": "2.0", "id": id or next(self._ids), "method": method, "params": params}
        with self.http.sse(
            self.url, method="POST", json=body, headers=ACCEPT, max_event_size=None
        ) as source:
            assert source.response.status_code == 200, source.response.read()
            if session_id := source.response.headers.get("Mcp-Session-Id"):
                self.http.headers["Mcp-Session-Id"] = session_id
            yield (event.json() for event in source)

    def exchange(self, method, /, **params):
        with self.begin(method, **params) as messages:
            return list(messages)

    def ask(self, method, /, **params):
        reply = self.exchange(method, **params)[-1]
        assert "result" in reply, reply
        return reply["result"]

    def error(self, method, /, **params):
        return self.exchange(method, **params)[-1]["error"]

    def notify(self, method, **params):
        body = {"jsonrpc": "2.0", "method": f"notifications/{method}", "params": params}
        assert self.http.post(self.url, json=body).status_code == 202

    def names(self):
        return [tool["name"] for tool in self.ask("tools/list")["tools"]]

    def try_call(self, name, /, **arguments):
        return self.ask("tools/call", name=name, arguments=arguments)

    def call(self, name, /, **arguments):
        result = self.try_call(name, **arguments)
        assert not result.get("isError"), result
        return json.loads(text_of(result))

    def failure(self, name, /, **arguments):
        result = self.try_call(name, **arguments)
        assert result["isError"], result
        return text_of(result)

    @contextmanager
    def listening(self):
        """Gives the notifications of the session's stream."""
        with self.http.sse(self.url) as source:
            assert source.response.status_code == 200, source.response.read()
            yield (event.json() for event in source)

    def end(self):
        assert self.http.delete(self.url).status_code == 200


@contextmanager
def open_mcp_session(daemon):
    headers = {"Authorization": f"Bearer {daemon.key}", **ACCEPT}
    with httpx2.Client(headers=headers, timeout=DEADLINE, verify=False, trust_env=False) as http:
        yield McpSession(daemon, http)


@asynccontextmanager
async def official_client(daemon, *, bridged=False, **options):
    if bridged:
        bridge = StdioServerParameters(command=str(daemon.executable), args=["mcp"], env=daemon.env)
        async with Client(bridge, **options) as client:
            yield client
        return
    headers, url = {"X-API-Key": daemon.key}, f"{daemon.discovery['url']}/mcp"
    async with (
        httpx2.AsyncClient(
            headers=headers, timeout=DEADLINE, trust_env=False, verify=False
        ) as http,
        Client(streamable_http_client(url, http_client=http), **options) as client,
    ):
        yield client
