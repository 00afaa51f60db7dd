"""The official SDK's MCP server over HTTP, behind a check of its token. It prints its address.

/mcp is streamable HTTP, /sse is the older transport, and /modern refuses the handshake, as a server
does that knows only the protocol of 2026. The method that a request's `X-Fault` header names is
answered with its `X-Status` and the error `X-Code`. With `GET` there, a session's stream closes
at once and never opens again.
"""

import argparse
import json
import socket
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import anyio
import uvicorn
from mcp.server.mcpserver import Context, MCPServer
from pydantic import Field
from starlette.responses import JSONResponse, PlainTextResponse, Response

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--port", type=int, default=0)
parser.add_argument("--token", required=True)
flags = parser.parse_args()

server = MCPServer("remote", log_level="CRITICAL")


@server.tool()
def add(a: int, b: int) -> int:
    return a + b


@server.tool()
def route(region: Annotated[str, Field(json_schema_extra={"x-mcp-header": "Region"})]) -> str:
    return region


@server.tool(structured_output=False)
def large(size: int) -> str:
    return "x" * size


@server.tool()
async def hang(marker: str, context: Context) -> None:
    """Reports progress once it is under way, and makes that file when it is cancelled."""
    try:
        await context.report_progress(1)
        await anyio.sleep_forever()
    finally:
        Path(marker).touch()  # noqa: ASYNC240


@server.tool()
async def grow(name: str, context: Context) -> None:
    server.add_tool(add, name)
    await context.notify_tools_changed()
    await context.session.send_tool_list_changed()


streamable, older = server.streamable_http_app(), server.sse_app()
streamed: set[str] = set()


async def replay(first: list[Any], receive: Any) -> Any:
    return first.pop() if first else await receive()


async def app(scope: Any, receive: Any, send: Any) -> None:
    if scope["type"] != "http":
        return await streamable(scope, receive, send)
    headers = {name.decode(): value.decode() for name, value in scope["headers"]}
    if (given := headers.get("authorization")) != f"Bearer {flags.token}":
        return await PlainTextResponse(f"bad token: {given}", 401)(scope, receive, send)
    if scope["path"] == "/modern" and not headers.get("mcp-protocol-version", "").startswith(
        "2026"
    ):
        id = json.loads((await receive())["body"]).get("id")
        error = {"code": -32022, "message": "no", "data": {"supported": ["2026-07-28"]}}
        refusal = JSONResponse({"jsonrpc": "2.0", "id": id, "error": error}, 400)
        return await refusal(scope, receive, send)
    if headers.get("x-fault") == scope["method"] == "GET":
        is_first = headers["mcp-session-id"] not in streamed
        streamed.add(headers["mcp-session-id"])
        empty = Response("", 200 if is_first else 502, media_type="text/event-stream")
        return await empty(scope, receive, send)
    if "x-fault" in headers and scope["method"] == "POST":
        request = await receive()
        message = json.loads(request["body"])
        if message.get("method") == headers["x-fault"]:
            error = {"code": int(headers["x-code"]), "message": "session_name is required"}
            body = {"jsonrpc": "2.0", "id": message["id"], "error": error}
            return await JSONResponse(body, int(headers["x-status"]))(scope, receive, send)
        receive = partial(replay, [request], receive)
    if scope["path"] in ("/mcp", "/modern"):
        return await streamable(scope | {"path": "/mcp"}, receive, send)
    return await older(scope, receive, send)


with socket.create_server(("127.0.0.1", flags.port)) as listener:
    print(f"http://127.0.0.1:{listener.getsockname()[1]}", flush=True)
    uvicorn.Server(uvicorn.Config(app, log_level="critical")).run([listener])
