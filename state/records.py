"""What a session is made of."""

from enum import StrEnum
from typing import Any

from attrs import frozen

from .errors import Malformed
from .strict import parse_json


class StopReason(StrEnum):
    COMPLETED = "completed"
    CANCELLED = "cancelled"
    MAX_TURNS = "max_turns"
    MAX_TOKENS = "max_tokens"
    ERROR = "error"
    INTERRUPTED = "interrupted"


@frozen
class Usage:
    tokens_in: int = 0
    tokens_out: int = 0

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(self.tokens_in + other.tokens_in, self.tokens_out + other.tokens_out)


@frozen
class ToolCall:
    id: str
    name: str
    arguments: str
    """As the model wrote them, which need not be JSON."""

    def parsed_arguments(self) -> dict[str, Any] | None:
        try:
            parsed = parse_json(self.arguments)
        except Malformed:
            return None
        return parsed if isinstance(parsed, dict) else None


@frozen
class UserMessage:
    text: str


@frozen
class AssistantMessage:
    text: str
    calls: tuple[ToolCall, ...] = ()
    model: str | None = None
    """Unknown for a reply that was recovered from its draft, and its usage then reads as zero."""
    usage: Usage = Usage()


@frozen
class ToolResult:
    call_id: str
    text: str
    is_error: bool = False


Message = UserMessage | AssistantMessage | ToolResult


@frozen
class StoredMessage:
    message: Message
    stop_reason: StopReason | None
    """Set on the last message of a generation."""


@frozen
class SessionRecord:
    id: str
    name: str
    model: str
    cwd: str
    created_at: float
    last_used: float
    turns: int = 0
    message_count: int = 0
    tool_calls: int = 0
