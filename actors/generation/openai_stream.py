"""Assemble one reply from the events of a Chat Completions stream. No I/O."""

import codecs
import json
import re
import secrets
from contextlib import suppress

from attrs import Factory, define, frozen

from ...state.records import ToolCall, Usage
from ..errors import ProviderBusy, ProviderError, RequestRefused

MAX_REPLY_LENGTH = 8 * 1024 * 1024
MAX_CALLS = 1024
_MAX_TOKEN_COUNT = 2**40
_TOO_LONG = re.compile(
    r"context[ _](length|size|window)|(prompt|input) (is too long|length|token)", re.IGNORECASE
)


@frozen
class Completion:
    """All of a reply except its text, which was handed over as it came."""

    calls: tuple[ToolCall, ...]
    usage: Usage | None
    truncated: bool


@define
class _PartialCall:
    id: str
    name: str = ""
    arguments: list[str] = Factory(list)


class ReplyAssembler:
    def __init__(self) -> None:
        self.closed = False
        """The server has said that nothing follows."""
        self._finish_reason: str | None = None
        self._usage: Usage | None = None
        self._calls: list[_PartialCall] = []
        self._call_at: dict[str, _PartialCall] = {}
        self._length = 0
        # JSON escapes are UTF-16, and a server may cut between the two halves of an emoji.
        self._surrogates = codecs.getincrementaldecoder("utf-16-le")("replace")

    def feed(self, data: str) -> str:
        """Take the data of one event, and return the text in it."""
        if data.strip() == "[DONE]":
            self.closed = True
            return ""
        try:
            chunk = json.loads(data)
        except (ValueError, RecursionError):
            raise ProviderError(f"sent an event that is not JSON: {data}") from None

        match chunk:
            case {"error": error} if error:
                raise failure(error["code"] if _has_status(error) else None, data)
            case {"usage": {"prompt_tokens": int(read), "completion_tokens": int(written)}}:
                if 0 <= read < _MAX_TOKEN_COUNT and 0 <= written < _MAX_TOKEN_COUNT:
                    self._usage = Usage(read, written)
        match chunk:
            case {"choices": [dict(choice), *_]}:
                return self._feed_choice(choice)
        return ""

    def finish(self) -> Completion:
        if self._finish_reason is None and not (self.closed and self._length):
            raise ProviderBusy("closed the stream before the reply was complete")
        if self._finish_reason in ("content_filter", "error"):
            raise ProviderError(f"ended the reply with the reason {self._finish_reason}")
        calls: dict[str, ToolCall] = {}
        for call in self._calls:
            # A result is matched to its call by id, which some servers leave out.
            id = call.id if call.id and call.id not in calls else f"call_{secrets.token_hex(12)}"
            arguments = _whole("".join(call.arguments)).strip() or "{}"
            calls[id] = ToolCall(_whole(id), _whole(call.name), arguments)
        return Completion(tuple(calls.values()), self._usage, self._finish_reason == "length")

    def _feed_choice(self, choice: dict[str, object]) -> str:
        self._finish_reason = _string(choice.get("finish_reason")) or self._finish_reason
        delta = choice.get("delta")
        if not isinstance(delta, dict):
            return ""
        if isinstance(fragments := delta.get("tool_calls"), list):
            for fragment in fragments:
                if isinstance(fragment, dict):
                    self._feed_call(fragment)
        text = self._count(_text(delta.get("content")) or _string(delta.get("refusal")))
        return self._surrogates.decode(text.encode("utf-16-le", "surrogatepass"))

    def _feed_call(self, fragment: dict[str, object]) -> None:
        id, index = _string(fragment.get("id")), repr(fragment.get("index"))
        call = self._call_at.get(index)
        # Some servers give every call the same index, or none: a new id is a new call.
        if call is None or (id and call.id and id != call.id):
            if len(self._calls) == MAX_CALLS:
                raise ProviderError(f"made more than the limit of {MAX_CALLS} calls in one reply")
            call = self._call_at[index] = _PartialCall(self._count(id))
            self._calls.append(call)
        if isinstance(function := fragment.get("function"), dict):
            call.name = call.name or self._count(_string(function.get("name")))
            arguments = function.get("arguments")
            piece = json.dumps(arguments) if isinstance(arguments, dict) else _string(arguments)
            if piece:
                call.arguments.append(self._count(piece))

    def _count(self, text: str) -> str:
        self._length += len(text)
        if self._length > MAX_REPLY_LENGTH:
            raise ProviderError(f"sent a reply over the limit of {MAX_REPLY_LENGTH:,} characters")
        return text


def failure(status: int | None, body: str, retry_after: float | None = None) -> ProviderError:
    """The error for a refusal, whether it came as a status or as an event inside a 200."""
    said = body
    with suppress(ValueError, RecursionError):
        match json.loads(body):
            case {"error": {"message": str(said)}} | {"error": str(said)} | {"message": str(said)}:
                pass
    message = f"answered {status or 'with an error'}: {_whole(said)}"
    too_long = status == 413 or (status != 429 and bool(_TOO_LONG.search(body)))
    if too_long or status in (400, 422):
        return RequestRefused(message, too_long=too_long)
    if status and (status in (408, 409, 429) or status >= 500):
        return ProviderBusy(message, retry_after)
    return ProviderError(message)


def _has_status(error: object) -> bool:
    return isinstance(error, dict) and isinstance(error.get("code"), int)


def _string(value: object) -> str:
    return value if isinstance(value, str) else ""


def _text(content: object) -> str:
    """Content is a string, or a list of typed parts."""
    if isinstance(content, list):
        return "".join(_string(part.get("text")) for part in content if isinstance(part, dict))
    return _string(content)


def _whole(text: str) -> str:
    """Join surrogate pairs, and replace a half that has no other."""
    return text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace")
