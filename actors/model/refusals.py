"""What a provider's error means: ask again, ask for less, or give up."""

import json
import re
import time
from collections.abc import Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime

from ..errors import Objection, ProviderBusy, ProviderError, RequestRefused

_WORDINGS = {
    Objection.LENGTH: (
        r"context[ _](length|size|window|limit)|(prompt|input) (is too long|length|token)"
        "|too many tokens|reduce the length"
    ),
    Objection.FUNCTIONS: (
        r"tools[.\[]\d|function_?declarations|(input|json)[ _]schema|schema for function"
        "|parse grammar|generate parser"
    ),
    Objection.REASONING: "signature|thinking|reasoning",
    Objection.CONTENT: "content[ _](filter|policy|management)|moderation|flagged|exists risk",
    Objection.IMAGES: r"\bimages?[ _.`]|\bvision\b|multimodal",
}
# What llama-server says with a 500, and OpenRouter with a 404.
_NO_PASSING_FAULT = "image input|schema conversion failed|parse grammar|generate parser"
_STATUS_OF_TYPE = {
    "invalid_request_error": 400,
    "rate_limit_error": 429,
    "api_error": 500,
    "server_error": 500,
    "timeout_error": 504,
    "overloaded_error": 529,
}


def refusal(status: int | None, body: str, headers: Mapping[str, str] = {}) -> ProviderError:
    said = body
    with suppress(ValueError, RecursionError):
        match json.loads(body):
            case (
                {"error": {"message": str(said)}}
                | [{"error": {"message": str(said)}}]
                | {"error": str(said)}
                | {"message": str(said)}
            ):
                pass
    message = f"answered {status or 'with an error'}: {said}"
    if objection := _objection(status, body):
        # llama-server says 500 when other requests have filled the context that they share.
        return RequestRefused(message, objection, may_pass=status == 500)
    passing = status is not None and (status in (408, 409, 429) or status >= 500)
    if {"true": True, "false": False}.get(headers.get("x-should-retry", ""), passing):
        return ProviderBusy(message, _retry_after(headers))
    return ProviderError(message)


def refusal_in_stream(error: object, event: str) -> ProviderError:
    """It came inside a 200, so its status is in the event if it is anywhere."""
    match error:
        case {"code": int(status)}:
            return refusal(status, event)
        case {"type": str(kind)} if kind in _STATUS_OF_TYPE:
            return refusal(_STATUS_OF_TYPE[kind], event)
        case {"code": str(kind)}:
            return refusal(_STATUS_OF_TYPE.get(kind), event)
    return refusal(None, event)


def _objection(status: int | None, body: str) -> Objection | None:
    """The status comes first: a bill or a rate limit may well speak of too many tokens."""
    worded = (kind for kind, words in _WORDINGS.items() if re.search(words, body, re.IGNORECASE))
    match status, next(worded, None):
        case 413, _:
            return Objection.LENGTH
        case 400 | 422, objection:
            return objection or Objection.OTHER
        case (None | 500, Objection.LENGTH as objection) | (403, Objection.CONTENT as objection):
            return objection
        case 404 | 500, Objection.FUNCTIONS | Objection.IMAGES as objection:
            return objection if re.search(_NO_PASSING_FAULT, body) else None
    return None


def _retry_after(headers: Mapping[str, str]) -> float | None:
    for name, in_seconds in (
        ("retry-after-ms", lambda value: float(value) / 1000),
        ("retry-after", float),
        ("retry-after", lambda value: parsedate_to_datetime(value).timestamp() - time.time()),
    ):
        with suppress(KeyError, ValueError, OverflowError):
            if (seconds := float(in_seconds(headers[name]))) > 0:
                return seconds
    return None
