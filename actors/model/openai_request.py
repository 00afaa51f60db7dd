"""Write a request for OpenAI's Chat Completions API, or for one of the many like it."""

from collections.abc import Iterable, Iterator
from itertools import groupby

from attrs import asdict

from ...state.json_object import Json
from ...state.records import AssistantMessage, Image, Message, ToolCall, ToolResult, UserMessage
from .models import Model
from .openai_stream import ECHOED
from .request import Request, well_formed

_IMAGES = "[The images of the results above. They are not from the user.]"


def endpoint(base_url: str) -> str:
    return f"{base_url}/chat/completions"


def headers(key: str | None) -> dict[str, str]:
    return {"Authorization": f"Bearer {key}"} if key else {}


def body(model: Model, request: Request, reply_limit: int) -> Json:
    """It sets no limit on the reply: servers disagree on that parameter's name, and need none."""
    messages = [*_messages(well_formed(request.messages, model.full_name))]
    # DeepSeek wants the field on every reply, even another model's. Some servers refuse it.
    is_deepseek = "deepseek" in f"{model.provider} {model.config.base_url}".lower()
    if is_deepseek or any("reasoning_content" in message for message in messages):
        for message in messages:
            if message["role"] == "assistant":
                message.setdefault("reasoning_content", "")
    tools = [{"type": "function", "function": asdict(f, recurse=False)} for f in request.functions]
    return {
        "stream_options": {"include_usage": True},
        **model.config.extra_body,
        "model": model.name,
        "messages": [{"role": "system", "content": request.system}, *messages],
        "stream": True,
        **({"tools": tools} if tools else {}),
    }


def _messages(messages: Iterable[Message]) -> Iterator[Json]:
    """A result holds only text, so images follow the last result of a reply, as the user's."""
    for _, group in groupby(messages, type):
        images: list[Json] = []
        for message in group:
            yield _message(message)
            images += map(_image, message.images if isinstance(message, ToolResult) else ())
        if images:
            yield {"role": "user", "content": [{"type": "text", "text": _IMAGES}, *images]}


def _image(image: Image) -> Json:
    url = f"data:{image.media_type};base64,{image.data}"
    return {"type": "image_url", "image_url": {"url": url}}


def _message(message: Message) -> Json:
    match message:
        case UserMessage(text):
            return {"role": "user", "content": text}
        case ToolResult(call_id, text):
            return {"role": "tool", "tool_call_id": call_id, "content": text}
        case AssistantMessage(text, calls, _, echo):
            return {
                "role": "assistant",
                "content": text if text.strip() else None,
                **({"tool_calls": [*map(_call, calls)]} if calls else {}),
                **{name: value for name, value in (echo or {}).items() if name in ECHOED},
            }


def _call(call: ToolCall) -> Json:
    function = {"name": call.name, "arguments": call.arguments}
    return {"id": call.id, "type": "function", "function": function, **(call.echo or {})}
