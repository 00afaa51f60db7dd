"""What each of MCP's requests does. The SDK has checked its form by the time that it gets here."""

from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from typing import Any

from attrs import frozen

from ...actors.errors import ActorError, RequestRejected
from ...actors.gateway import FOR_CLIENTS, SEPARATOR, Item, Menu
from ...actors.tool import MCP, Tool, calls, text_result
from ...state.json_object import Json
from ...supervisor import SupervisorError
from .changes import Changes, Notify, follow_all
from .guests import Guest

MAX_SUBSCRIPTIONS = 1000
INVALID_PARAMS = -32602

_METHOD_NOT_FOUND = -32601
_RESOURCE_NOT_FOUND = -32002
_OF_ONE_HOP = ("progressToken", "io.modelcontextprotocol/")
_SUBSCRIPTION_ID = "io.modelcontextprotocol/subscriptionId"
_LEVELS = ("debug", "info", "notice", "warning", "error", "critical", "alert", "emergency")


@frozen
class Visit:
    guest: Guest
    id: str | int | None
    params: Json
    is_modern: bool
    """Of the protocol since 2026, which has no handshake."""
    notify: Notify

    @property
    def meta(self) -> Json:
        return self.params.get("_meta") or {}

    async def menu(self, name: str | None = None) -> Menu:
        """For one name, no other tool than its own is started to find out what it offers."""
        patron = self.guest.patron
        if name is None:
            await patron.learn()
        else:
            await patron.learn(lambda tool: tool in self.owners_of(name), for_a_call=True)
        return patron.menu()

    def owners_of(self, name: str) -> list[Tool]:
        prefixes = self.guest.patron.prefixes().items()
        return [t for t, each in prefixes if name.startswith(FOR_CLIENTS.spell(each) + SEPARATOR)]

    async def forward(self, tool_id: str, method: str, params: Json) -> Json:
        params = params | {"_meta": _passed_on(self.meta)}
        result = await self.guest.patron.request(tool_id, method, params, self._pass_on)
        return result | {"_meta": _passed_on(result.get("_meta") or {}) or None}

    async def _pass_on(self, notification: Json) -> None:
        method, params = notification["method"], notification["params"]
        if method == "notifications/progress":
            if (token := self.meta.get("progressToken")) is not None:
                await self.notify(method, params | {"progressToken": token})
            return
        asked = self.meta.get("io.modelcontextprotocol/logLevel")
        least = asked if self.is_modern else self.guest.log_level
        if least in _LEVELS and params["level"] in _LEVELS[_LEVELS.index(least) :]:
            await self.notify(method, params)


async def list_tools(visit: Visit) -> Json:
    functions = (await _listed(visit)).functions
    return {"tools": [_function(name, item.entry) for name, item in functions.items()]}


async def list_prompts(visit: Visit) -> Json:
    prompts = (await _listed(visit)).prompts
    return {"prompts": [item.entry | {"name": name} for name, item in prompts.items()]}


async def list_resources(visit: Visit) -> Json:
    return {"resources": (await _listed(visit)).addresses.resources}


async def list_templates(visit: Visit) -> Json:
    return {"resourceTemplates": (await _listed(visit)).addresses.templates}


async def call_tool(visit: Visit) -> Json:
    menu = await visit.menu(name := visit.params["name"])
    item = _find(visit, menu.functions, name, "function")
    params = {"name": item.name, "arguments": visit.params.get("arguments") or {}}
    try:
        result = await visit.forward(item.tool_id, calls.CALL, params)
    except RequestRejected:
        raise
    except (ActorError, SupervisorError) as error:  # As a result, so that a model gets to read it.
        return text_result(str(error), is_error=True)
    if not visit.is_modern and not isinstance(result.get("structuredContent"), dict):
        result.pop("structuredContent", None)
    links = [menu.addresses.with_public_link(item.tool_id, block) for block in result["content"]]
    return result | {"content": links}


async def get_prompt(visit: Visit) -> Json:
    menu = await visit.menu(name := visit.params["name"])
    item = _find(visit, menu.prompts, name, "prompt")
    params = {"name": item.name, "arguments": visit.params.get("arguments") or {}}
    result = await visit.forward(item.tool_id, "prompts/get", params)
    for message in result["messages"]:
        message["content"] = menu.addresses.with_public_link(item.tool_id, message["content"])
    return result


async def read_resource(visit: Visit) -> Json:
    menu, asked = await visit.menu(), visit.params["uri"]
    tool_id, uri = _locate(visit, menu, asked)
    try:
        result = await visit.forward(tool_id, "resources/read", {"uri": uri})
    except RequestRejected as error:
        raise _not_found(visit, asked) if error.code == _RESOURCE_NOT_FOUND else error from None
    for part in result["contents"]:
        part["uri"] = asked if part["uri"] == uri else menu.addresses.public(tool_id, part["uri"])
    return result


async def complete(visit: Visit) -> Json:
    menu, reference = await visit.menu(), visit.params["ref"]
    if reference["type"] == "ref/prompt":
        item = _find(visit, menu.prompts, reference["name"], "prompt")
        tool_id, reference = item.tool_id, reference | {"name": item.name}
    else:
        tool_id, uri = _locate(visit, menu, reference["uri"])
        reference = reference | {"uri": uri}
    try:
        return await visit.forward(
            tool_id, "completion/complete", visit.params | {"ref": reference}
        )
    except RequestRejected as error:
        if error.code != _METHOD_NOT_FOUND:
            raise
    return {"completion": {"values": []}}


async def subscribe(visit: Visit) -> Json:
    guest, uri = visit.guest, visit.params["uri"]
    target = _locate(visit, await visit.menu(), uri)
    _check_subscriptions(len(guest.subscriptions) + (uri not in guest.subscriptions))
    await guest.patron.follow(*target)
    guest.subscriptions[uri] = target
    return {}


async def unsubscribe(visit: Visit) -> Json:
    if target := visit.guest.subscriptions.pop(visit.params["uri"], None):
        await visit.guest.patron.unfollow(*target)
    return {}


async def listen(visit: Visit) -> Json:
    """What the stream and the subscriptions of a session have become. It ends with a hang-up."""
    patron, wanted = visit.guest.patron, visit.params["notifications"]
    _check_subscriptions(len(uris := wanted.get("resourceSubscriptions") or []))
    menu = await visit.menu() if uris else patron.menu()
    subscriptions = {}
    for uri in uris:
        with suppress(RequestRejected):
            subscriptions[uri] = _locate(visit, menu, uri)
    changes = Changes(patron, subscriptions, menu.digests)
    await follow_all(patron, subscriptions)
    kinds = [kind for kind in ("tools", "prompts", "resources") if wanted.get(f"{kind}ListChanged")]
    honoured: Json = {f"{kind}ListChanged": True for kind in kinds}
    honoured |= {"resourceSubscriptions": [*subscriptions]} if subscriptions else {}

    async def notify(method: str, params: Json) -> None:
        if not method.endswith("/list_changed") or method.split("/")[1] in kinds:
            await visit.notify(method, params | {"_meta": {_SUBSCRIPTION_ID: visit.id}})

    await notify("notifications/subscriptions/acknowledged", {"notifications": honoured})
    await changes.tell(notify)
    return {}


async def set_log_level(visit: Visit) -> Json:
    visit.guest.log_level = visit.params["level"]
    return {}


HANDLERS: dict[str, Callable[[Visit], Awaitable[Json]]] = {
    "tools/list": list_tools,
    "tools/call": call_tool,
    "prompts/list": list_prompts,
    "prompts/get": get_prompt,
    "resources/list": list_resources,
    "resources/templates/list": list_templates,
    "resources/read": read_resource,
    "resources/subscribe": subscribe,
    "resources/unsubscribe": unsubscribe,
    "subscriptions/listen": listen,
    "completion/complete": complete,
    "logging/setLevel": set_log_level,
}


async def _listed(visit: Visit) -> Menu:
    if visit.params.get("cursor"):
        raise RequestRejected("each list has only one page, so there is no cursor", INVALID_PARAMS)
    return await visit.menu()


def _function(name: str, entry: Json) -> Json:
    """Without what holds only between Roost and its server: tasks, and arguments as headers."""
    return entry | {"name": name, "inputSchema": _unmarked(entry["inputSchema"]), "execution": None}


def _unmarked(schema: Any) -> Any:
    if not isinstance(schema, dict):
        return schema
    unmarked = {key: value for key, value in schema.items() if key != "x-mcp-header"}
    if isinstance(properties := schema.get("properties"), dict):
        unmarked["properties"] = {name: _unmarked(each) for name, each in properties.items()}
    return unmarked


def _find(visit: Visit, items: Mapping[str, Item], name: str, kind: str) -> Item:
    if name in items:
        return items[name]
    problem = f"there is no {kind} {name[:200]!r}"
    for tool in visit.owners_of(name):
        status = tool.status()
        is_missing = not (tool.kit.starts_on_call and tool.kit.dialect.offer)
        if is_missing and status.reason:
            problem += f", because {tool.name} is not running: {status.reason}"
    raise RequestRejected(problem, INVALID_PARAMS)


def _locate(visit: Visit, menu: Menu, uri: str) -> tuple[str, str]:
    target = menu.addresses.locate(uri)
    if target is None or visit.guest.patron.pool.get(target[0]).protocol != MCP:
        raise _not_found(visit, uri)
    return target


def _not_found(visit: Visit, uri: str) -> RequestRejected:
    code = INVALID_PARAMS if visit.is_modern else _RESOURCE_NOT_FOUND
    return RequestRejected(f"there is no resource {uri[:200]!r}", code, {"uri": uri})


def _check_subscriptions(count: int) -> None:
    if count > MAX_SUBSCRIPTIONS:
        raise RequestRejected(f"the limit is {MAX_SUBSCRIPTIONS:,} subscriptions", INVALID_PARAMS)


def _passed_on(meta: Json) -> Json:
    return {key: value for key, value in meta.items() if not key.startswith(_OF_ONE_HOP)}
