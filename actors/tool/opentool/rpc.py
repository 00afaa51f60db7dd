"""The requests of OpenTool's tool protocol, for each of the ways in which its SDKs answer."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import httpx2
from attrs import frozen

from ....state.errors import Malformed
from ....state.strict import parse_json
from ...errors import CallFailed, ConnectionLost, StreamClosed
from ...outbound import Enough, consume, describe_failure, is_event_stream, read_start
from ...redaction import Redactor
from ..dialect import Call, Json, Receiver
from ..entry import Entry
from .address import dialled

MAX_REPLY = 32 * 1024 * 1024
_QUOTED = 2000


@frozen
class Rpc:
    http: httpx2.AsyncClient
    entry: Entry
    redact: Redactor

    async def ping(self, method: str, route: str) -> None:
        """For the routes whose status is their whole answer."""
        response, body = await self._exchange(method, route, limit=_QUOTED)
        if not response.is_success:
            raise self._unexpected(response, body)

    async def load(self) -> Json:
        spec = self._decode(*await self._exchange("GET", "load"))
        if "functions" not in spec:  # Dart's SDK says this with status 200.
            raise CallFailed(f"the tool has no spec: {self._quote(spec.get('message', spec))}")
        return spec

    async def call(self, call: Call) -> Json:
        return self._result(self._decode(*await self._exchange("POST", "call", _envelope(call))))

    async def stream_call(self, call: Call, receiver: Receiver) -> None:
        """A stream may end by closing, with no `done`. So does that of a tool that has died."""
        has_spoken = False

        async def take(event: httpx2.ServerSentEvent) -> None:
            nonlocal has_spoken
            has_spoken = True
            match event.event.lower():
                case "data" | "message" if event.data:
                    await receiver(self._result(self._parse(event.data)))
                case "error":
                    reply = self._parse(event.data)
                    raise self._failure(reply.get("error") or reply)
                case "done":
                    raise Enough

        with _translating_errors(), suppress(Enough):
            async with self.http.sse(
                self._url("streamCall"),
                method="POST",
                json=_envelope(call),
                headers=self._headers,
                max_event_size=MAX_REPLY,
            ) as events:
                if not is_event_stream(response := events.response):
                    reply = self._decode(response, await read_start(response, MAX_REPLY))
                    return await receiver(self._result(reply))
                await consume(events, take)
            raise StreamClosed() if has_spoken else ConnectionLost("it sent no event")

    async def _exchange(
        self, method: str, route: str, body: Json | None = None, limit: int = MAX_REPLY
    ) -> tuple[httpx2.Response, bytes]:
        with _translating_errors():
            url = self._url(route)
            async with self.http.stream(method, url, json=body, headers=self._headers) as response:
                return response, await read_start(response, limit)

    def _url(self, route: str) -> httpx2.URL:
        record = self.entry.record
        path = f"/opentool/{route}"
        return httpx2.URL(scheme="http", host=dialled(record.host), port=record.port, path=path)

    @property
    def _headers(self) -> dict[str, str]:
        return {"Authorization": f"Bearer {self.entry.record.api_key}"}

    def _decode(self, response: httpx2.Response, body: bytes) -> Json:
        if not response.is_success:
            raise self._unexpected(response, body)
        if len(body) > MAX_REPLY:
            raise CallFailed(f"the tool's reply is over the limit of {MAX_REPLY:,} bytes")
        return self._parse(body)

    def _parse(self, text: str | bytes) -> Json:
        try:
            reply = parse_json(text)
        except Malformed as error:
            raise CallFailed(f"the tool's reply is {error}") from None
        if not isinstance(reply, dict):
            raise CallFailed(f"the tool's reply is not a JSON object: {self._quote(reply)}")
        return reply

    def _result(self, reply: Json) -> Json:
        """A failure comes with an empty result too. Go's results need not be objects."""
        if error := reply.get("error"):
            raise self._failure(error)
        result = reply.get("result")
        return result if isinstance(result, dict) else {} if result is None else {"result": result}

    def _failure(self, error: Any) -> CallFailed:
        details = error if isinstance(error, dict) else {}
        return CallFailed(self._quote(details.get("message") or error), details.get("code"))

    def _unexpected(self, response: httpx2.Response, body: bytes) -> CallFailed:
        text = self._quote(body.decode(errors="replace"))
        return CallFailed(f"the tool answered with status {response.status_code}: {text}")

    def _quote(self, value: object) -> str:
        return self.redact(str(value))[:_QUOTED].strip()


def _envelope(call: Call) -> Json:
    return {"jsonrpc": "2.0", "method": call.name, "params": call.arguments, "id": call.id}


@contextmanager
def _translating_errors() -> Iterator[None]:
    try:
        yield
    except (httpx2.SSEError, httpx2.DecodingError) as error:
        raise CallFailed(f"the tool's reply cannot be read: {error}") from None
    except httpx2.RequestError as error:
        delivered = not isinstance(error, httpx2.ConnectError | httpx2.ConnectTimeout)
        raise ConnectionLost(describe_failure(error), delivered=delivered) from None
