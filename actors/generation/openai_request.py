"""Write a Chat Completions request that a strict server accepts, whatever the history holds."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from attrs import asdict, frozen

from ...state.records import AssistantMessage, Message, ToolCall, ToolResult, UserMessage
from .models import Model

Json = dict[str, Any]


@frozen
class Function:
    name: str
    description: str
    parameters: Json


def request_body(
    model: Model, system: str, messages: Iterable[Message], functions: Sequence[Function]
) -> Json:
    body: Json = {
        "stream_options": {"include_usage": True},
        **model.config.extra_body,
        "model": model.name,
        "messages": [{"role": "system", "content": system}, *_encode(messages)],
        "stream": True,
    }
    if functions:
        body["tools"] = [{"type": "function", "function": asdict(each)} for each in functions]
    return body


def _encode(messages: Iterable[Message]) -> Iterator[Json]:
    awaiting_reply = False
    for message in messages:
        match message:
            case UserMessage(text):
                # Many chat templates refuse a prompt that does not follow a reply.
                if awaiting_reply:
                    yield {"role": "assistant", "content": "(This turn ended with no reply.)"}
                yield {"role": "user", "content": text if text.strip() else "(blank message)"}
                awaiting_reply = True
            case AssistantMessage(text, calls) if calls:
                yield {
                    "role": "assistant",
                    "content": text if text.strip() else None,
                    "tool_calls": [_encode_call(call) for call in calls],
                }
            case AssistantMessage(text):
                if text.strip():
                    yield {"role": "assistant", "content": text}
                    awaiting_reply = False
            case ToolResult(call_id, text):
                content = text if text.strip() else "(no output)"
                yield {"role": "tool", "tool_call_id": call_id, "content": content}


def _encode_call(call: ToolCall) -> Json:
    """Servers check old calls too, so one that was malformed must not be sent back as it came."""
    name = re.sub(r"[^A-Za-z0-9_-]", "_", call.name[:64]) or "_"
    arguments = call.arguments if call.parsed_arguments() is not None else "{}"
    return {"id": call.id, "type": "function", "function": {"name": name, "arguments": arguments}}
