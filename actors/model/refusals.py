"""What a provider's error means: ask again, ask for less, or give up."""

import json
import re
import time
from collections.abc import Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime

from ..errors import ProviderBusy, ProviderError, RequestRefused

_TOO_LONG = re.compile(
    r"context[ _](length|size|window|limit)|(prompt|input) (is too long|length|token)",
    re.IGNORECASE,
)
_ABOUT_REASONING = re.compile("signature|thinking|reasoning", re.IGNORECASE)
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
    message = f"answered {status or 'with an error'}: {said.encode(errors='replace').decode()}"
    too_long = status == 413 or (status != 429 and bool(_TOO_LONG.search(body)))
    if too_long or status in (400, 422):
        about_reasoning = not too_long and bool(_ABOUT_REASONING.search(said))
        return RequestRefused(message, too_long=too_long, about_reasoning=about_reasoning)
    passing = status is not None and (status in (408, 409, 429) or status >= 500)
    if {"true": True, "false": False}.get(headers.get("x-should-retry", ""), passing):
        return ProviderBusy(message, _retry_after(headers))
    return ProviderError(message)


def refusal_in_stream(error: object, event: str) -> ProviderError:
    """It came inside a 200, so its status is in the event if it is anywhere."""
    match error:
        case {"code": int(status)}:
            return refusal(status, event)
        case {"type": str(kind)}:
            return refusal(_STATUS_OF_TYPE.get(kind), event)
    return refusal(None, event)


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
