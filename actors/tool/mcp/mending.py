"""Make the best of a server's replies before the SDK checks them.

It refuses a whole list for one bad entry, and so would every client of the pool.
"""

from collections.abc import Awaitable, Callable
from typing import Any

from mcp_types.methods import validate_server_result
from mcp_types.version import LATEST_HANDSHAKE_VERSION, LATEST_MODERN_VERSION
from pydantic import ValidationError

from ..offer import Json, as_text

LISTS = {
    "tools/list": "tools",
    "prompts/list": "prompts",
    "resources/list": "resources",
    "resources/templates/list": "resourceTemplates",
}
"""The member of each result that has its entries."""

_MODERN_MEMBERS = {"resultType": "complete", "ttlMs": 0, "cacheScope": "private"}
_QUOTED = 200


async def mend(
    note: Callable[[str], None], message: Any, send: Callable[[Any], Awaitable[Json]]
) -> Json:
    result = await send(message)
    if message.method == "tools/call" and result.get("content") is None:
        return result | {"content": []}
    if message.method not in LISTS:
        return result
    key, usable = LISTS[message.method], []
    for entry in result[key] if isinstance(result.get(key), list) else ():
        entry = _mend_tool(entry) if key == "tools" and isinstance(entry, dict) else entry
        if problem := _problem(message.method, entry):
            note(f"left out of its {key}, because {problem}: {as_text(entry)[:_QUOTED]}")
        else:
            usable.append(entry)
    return result | {key: usable}


def describe_invalid(error: ValidationError) -> str:
    first = error.errors(include_url=False, include_input=False)[0]
    return f"{'.'.join(map(str, first['loc']))}: {first['msg']}"


def _mend_tool(tool: Json) -> Json:
    given, output = tool.get("inputSchema") or {}, tool.get("outputSchema")
    if isinstance(given, dict):
        tool = tool | {"inputSchema": {"type": "object"} | given}
    # Clients from before 2026 know of no other kind of result.
    is_object = isinstance(output, dict) and output.get("type") == "object"
    return tool if is_object else tool | {"outputSchema": None}


def _problem(method: str, entry: object) -> str | None:
    match entry:
        case {"execution": {"taskSupport": "required"}}:
            return "it runs only as a task"
    try:
        for version in (LATEST_HANDSHAKE_VERSION, LATEST_MODERN_VERSION):
            validate_server_result(method, version, {LISTS[method]: [entry], **_MODERN_MEMBERS})
    except ValidationError as error:
        return describe_invalid(error).split(".", 2)[-1]
    except ValueError:
        return "it is nested too deeply"
    return None
