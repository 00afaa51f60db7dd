"""What a tool has for its callers. Whatever it speaks, this is kept in MCP's form."""

import json

from attrs import Factory, frozen

from ...state.json_object import Json
from ..excerpt import storable

MAX_REPLY = 32 * 1024 * 1024


@frozen(eq=False)
class Offer:
    tools: list[Json] = Factory(list)
    prompts: list[Json] = Factory(list)
    resources: list[Json] = Factory(list)
    templates: list[Json] = Factory(list)
    instructions: str | None = None
    version: str | None = None


def as_text(value: object) -> str:
    """JSON that can be stored and sent on, even if a tool has cut a string through an emoji."""
    return storable(json.dumps(value, ensure_ascii=False))


def text_result(text: str, *, is_error: bool = False) -> Json:
    return {"content": [{"type": "text", "text": storable(text)}], "isError": is_error}
