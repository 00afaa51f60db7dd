"""Ask a provider for one reply over HTTP, with a deadline on silence and bounded retries."""

import logging
import random
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import httpx2
import trio

from ..errors import ProviderBusy, ProviderError
from ..outbound import consume, describe_failure, is_event_stream, read_start
from .models import Model
from .openai_stream import MAX_REPLY_LENGTH, Completion, ReplyAssembler, failure

logger = logging.getLogger(__name__)

RETRY_DELAYS = (0.5, 1.0, 2.0)
LONGEST_RETRY_AFTER = 120.0
_ERROR_BODY_READ = 16 * 1024
_WAIT_FOR_CLOSE = 0.5


async def complete(
    http: httpx2.AsyncClient, model: Model, body: dict[str, Any], on_event: Callable[[str], None]
) -> Completion:
    """`on_event` gets each event's text, even if empty. On return the connection is released."""
    delivered = False

    def deliver(text: str) -> None:
        nonlocal delivered
        delivered = delivered or bool(text)
        on_event(text)

    for delay in RETRY_DELAYS:
        try:
            return await _attempt(http, model, body, deliver)
        except ProviderBusy as error:
            wait = error.retry_after or delay * random.uniform(0.75, 1.0)
            # A second reply would not continue the first, so text once delivered rules out a retry.
            if delivered or wait > LONGEST_RETRY_AFTER:
                raise
        logger.info("%s: trying again in %.1f s", model.full_name, wait)
        await trio.sleep(wait)
    return await _attempt(http, model, body, deliver)


async def _attempt(
    http: httpx2.AsyncClient, model: Model, body: dict[str, Any], on_event: Callable[[str], None]
) -> Completion:
    url = f"{model.config.base_url.rstrip('/')}/chat/completions"
    headers = {"Authorization": f"Bearer {model.api_key}"} if model.api_key else {}
    patience = model.config.stall_timeout
    reply = ReplyAssembler()
    # Not a read timeout, which the comments that keep a dead stream open would keep resetting.
    reading = trio.move_on_after(patience)

    async def take(event: httpx2.ServerSentEvent) -> None:
        if event.data and not reply.closed:
            on_event(reply.feed(event.data))
            # Reading on to the end of the body is what lets a connection be reused.
            reading.relative_deadline = _WAIT_FOR_CLOSE if reply.closed else patience

    try:
        with reading:
            async with http.sse(
                url, method="POST", json=body, headers=headers, max_event_size=MAX_REPLY_LENGTH
            ) as events:
                await _raise_unless_stream(events.response)
                await consume(events, take)
    except httpx2.RequestError as error:
        if not reply.closed:
            kind = ProviderError if isinstance(error, httpx2.SSEError) else ProviderBusy
            raise kind(f"failed at {url}: {describe_failure(error)}") from error
    if reading.cancelled_caught and not reply.closed:
        raise ProviderError(f"sent nothing for {patience:g} s, which is its stall_timeout")
    return reply.finish()


async def _raise_unless_stream(response: httpx2.Response) -> None:
    if is_event_stream(response):
        return
    body = (await read_start(response, _ERROR_BODY_READ)).decode(errors="replace")
    if response.is_success:
        raise ProviderError(f"did not answer with an event stream, but with {body or 'nothing'}")
    if response.status_code == 404 and "json" not in response.headers.get("content-type", ""):
        raise ProviderError(f"has nothing at {response.url}; check the provider's base_url")
    raise failure(response.status_code, body or response.reason_phrase, _retry_after(response))


def _retry_after(response: httpx2.Response) -> float | None:
    with suppress(ValueError):
        if (seconds := float(response.headers.get("retry-after", ""))) > 0:
            return seconds
    return None
