"""What a model is asked, and a form of it that every API accepts whatever the history holds."""

import hashlib
import json
import re
from collections.abc import Iterator, Sequence

from attrs import evolve, frozen

from ...state.json_object import Json
from ...state.records import AssistantMessage, Message, ToolCall, ToolResult, UserMessage

# Real tokenisers give about four bytes a token for prose and three for code.
BYTES_PER_TOKEN = 3
_TOKENS_PER_MESSAGE = 4
TOKENS_PER_IMAGE = 1600
"""Providers scale a large one down to about this."""
_PORTABLE_ID = re.compile(r"[A-Za-z0-9_-]{1,40}")


@frozen
class Function:
    name: str
    description: str
    parameters: Json


@frozen
class Request:
    system: str
    messages: Sequence[Message]
    functions: Sequence[Function] = ()
    is_continued: bool = True
    """Later requests will begin as it does, so it is worth caching."""

    @property
    def tokens(self) -> int:
        offered = "".join(f"{f.name}{f.description}{f.parameters}" for f in self.functions)
        return sum(map(estimate_tokens, [UserMessage(self.system + offered), *self.messages]))


def estimate_tokens(message: Message) -> int:
    size = len(message.text.encode())
    if isinstance(message, AssistantMessage):
        size += sum(len(f"{call.id}{call.name}{call.arguments}".encode()) for call in message.calls)
        size += len(json.dumps(message.echo, ensure_ascii=False).encode()) if message.echo else 0
    images = len(message.images) if isinstance(message, ToolResult) else 0
    return size // BYTES_PER_TOKEN + images * TOKENS_PER_IMAGE + _TOKENS_PER_MESSAGE


def well_formed(messages: Sequence[Message], own_ids_of: str = "") -> Iterator[Message]:
    """Nothing is blank, prompts and replies alternate, and every call is valid and unique.

    The model that is named gets its ids back in whatever form it gave them.
    """
    awaiting_reply = False
    used: set[str] = set()
    ids: dict[str, str] = {}
    for message in messages:
        match message:
            case UserMessage(text):
                if awaiting_reply:
                    yield AssistantMessage("(This turn ended with no reply.)")
                yield message if text.strip() else UserMessage("(blank message)")
                awaiting_reply = True
            case AssistantMessage(text, calls) if calls:
                is_own = message.model == own_ids_of
                ids = {call.id: _id(call, used, is_own=is_own) for call in calls}
                yield evolve(message, calls=tuple(_valid(call, ids[call.id]) for call in calls))
            case AssistantMessage(text) if text.strip():
                yield message
                awaiting_reply = False
            case ToolResult(call_id, text):
                text = text if text.strip() else "(no output)"
                yield evolve(message, call_id=ids[call_id], text=text)


def _id(call: ToolCall, used: set[str], *, is_own: bool) -> str:
    """Some models repeat ids from turn to turn, or write ones that other providers refuse."""
    id = call.id
    if id in used or not (is_own or _PORTABLE_ID.fullmatch(id)):
        id = "call_" + hashlib.sha256(f"{len(used)} {id}".encode()).hexdigest()[:24]
    used.add(id)
    return id


def _valid(call: ToolCall, id: str) -> ToolCall:
    """Servers check old calls too, so one that was malformed must not be sent back as it came."""
    name = re.sub(r"[^A-Za-z0-9_-]", "_", call.name[:64]) or "_"
    arguments = call.arguments if call.parsed_arguments is not None else "{}"
    valid = ToolCall(id, name, arguments, call.echo)
    return call if valid == call else valid  # The original has its arguments parsed already.
