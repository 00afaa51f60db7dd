"""Make the best of a server's replies before the SDK checks them.

It refuses a whole list for one bad entry, and so would every client of the pool, some of
which are stricter.
"""

import re
from collections.abc import Awaitable, Callable
from typing import Any

import trio
from jsonschema import Draft202012Validator, SchemaError
from mcp_types.methods import validate_server_result
from mcp_types.version import LATEST_HANDSHAKE_VERSION, LATEST_MODERN_VERSION
from pydantic import ValidationError
from referencing import Registry
from referencing.exceptions import Unresolvable
from referencing.jsonschema import DRAFT202012

from ....state.json_object import Json
from ..offer import as_text

LISTS = {
    "tools/list": "tools",
    "prompts/list": "prompts",
    "resources/list": "resources",
    "resources/templates/list": "resourceTemplates",
}
"""The member of each result that has its entries."""

_MODERN_MEMBERS = {"resultType": "complete", "ttlMs": 0, "cacheScope": "private"}
_FULL_TIME = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:\d\d)")
_NOT_PORTABLE = re.compile(r'"(pattern|\$id|id|\$dynamicRef)": "|"(patternProperties|nullable)": ')
_REFERENCE = re.compile(r'"\$ref": "([^"]*)"')


async def mend(
    note: Callable[[str], None], message: Any, send: Callable[[Any], Awaitable[Json]]
) -> Json:
    result = await send(message)
    if message.method == "tools/call" and result.get("content") is None:
        return result | {"content": []}
    if message.method not in LISTS:
        return result
    key = LISTS[message.method]
    entries = result[key] if isinstance(result.get(key), list) else []
    usable, remarks = await trio.to_thread.run_sync(_sort_out, message.method, entries)
    for remark in remarks:
        note(remark)
    return result | {key: usable}


def _sort_out(method: str, entries: list[Any]) -> tuple[list[Json], list[str]]:
    usable, remarks = [], []
    for entry in entries:
        if isinstance(entry, dict):
            entry = _mend_tool(entry) if method == "tools/list" else _mend_date(entry)
        if problem := _problem(method, entry):
            name = as_text(entry.get("name") if isinstance(entry, dict) else entry)
            remarks.append(f"left out of its {LISTS[method]}, because {problem}: {name}")
        else:
            usable.append(entry)
    return usable, remarks


def describe_invalid(error: ValidationError) -> str:
    first = error.errors(include_url=False, include_input=False)[0]
    return f"{'.'.join(map(str, first['loc']))}: {first['msg']}"


def _mend_tool(tool: Json) -> Json:
    given, output = tool.get("inputSchema") or {}, tool.get("outputSchema")
    if isinstance(given, dict):
        tool = tool | {"inputSchema": _without_booleans({"type": "object"} | given)}
    is_kept = isinstance(output, dict) and _compiles_everywhere(output)
    return tool | {"outputSchema": _without_booleans(output) if is_kept else None}


def _without_booleans(schema: Any) -> Any:
    """They are valid as the schema of a property, but not to TypeScript's SDK."""
    if not isinstance(properties := schema.get("properties"), dict):
        return schema
    objects: Json = {
        name: {} if each is True else {"not": {}} if each is False else each
        for name, each in properties.items()
    }
    return schema | {"properties": objects}


def _compiles_everywhere(output: Json) -> bool:
    """Clients compile it, each with its own regular expressions. It is only a promise."""
    text = as_text(output)
    if output.get("type") != "object" or _NOT_PORTABLE.search(text):
        return False
    try:
        Draft202012Validator.check_schema(output)
        resolver = Registry().resolver_with_root(DRAFT202012.create_resource(output))
        for reference in _REFERENCE.findall(text):
            resolver.lookup(reference)
    except (SchemaError, Unresolvable, ValueError, TypeError, RecursionError):
        return False
    return True


def _mend_date(entry: Json) -> Json:
    match entry:
        case {"annotations": {"lastModified": str(time)} as notes} if not _FULL_TIME.fullmatch(
            time
        ):
            return entry | {"annotations": notes | {"lastModified": None}}
    return entry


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
