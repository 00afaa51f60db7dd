"""The requests of OpenTool's tool protocol."""

from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from typing import Any

import httpx2
import trio

from ....supervisor.process import TreePort
from ...errors import CallFailed, ConnectionLost
from ...outbound import Enough, consume, describe_failure, is_event_stream, read_start
from ...redaction import Redactor
from ..dialect import Call, Json, Receiver
from .replies import QUOTED, Replies, frames

MAX_REPLY = 32 * 1024 * 1024
NOT_LISTENING = "it does not listen on its port"


class Rpc:
    """With one run of a tool."""

    def __init__(
        self, http: httpx2.AsyncClient, port: TreePort, key: str, redact: Redactor
    ) -> None:
        self.port = port
        self.last_heard = trio.current_time()
        """When the tool last sent a reply or an event."""
        self._http = http
        self._key = key
        self._replies = Replies(redact)

    async def ping(
        self, method: str, route: str, on_connect: Callable[[int], None] = lambda port: None
    ) -> None:
        """For the routes whose status is their whole answer. `on_connect` gets our own port."""

        async def trace(event: str, details: dict[str, Any]) -> None:
            if event == "connection.connect_tcp.complete":
                on_connect(details["return_value"].get_extra_info("client_addr")[1])

        async with self._request(method, route, extensions={"trace": trace}) as response:
            await read_start(response, QUOTED)

    async def load(self) -> Json:
        async with self._request("GET", "load") as response:
            spec = await self._read(response)
        if "functions" not in spec:  # Dart's SDK says this with status 200.
            raise CallFailed(f"the tool has no spec: {self._replies.failure(spec)}")
        return spec

    async def call(self, call: Call) -> Json:
        async with self._request("POST", "call", json=_envelope(call)) as response:
            return self._replies.result(await self._read(response))

    async def stream_call(self, call: Call, receiver: Receiver) -> bool:
        """Whether the tool said that it had finished, and did not merely close the connection."""
        replies = self._replies

        async def take(event: httpx2.ServerSentEvent) -> None:
            self.last_heard = trio.current_time()
            for name, data in frames(event.event, event.data):
                if name == "done":
                    raise Enough
                if name == "error":
                    raise replies.failure(replies.parse(data))
                if name == "data" or (name == "message" and data):
                    await receiver(replies.result(replies.parse(data)))

        with suppress(Enough):
            async with self._request("POST", "streamCall", json=_envelope(call)) as response:
                if not is_event_stream(response):
                    await receiver(replies.result(await self._read(response)))
                    return True
                response.stream = _Terminated(response.stream)
                await consume(httpx2.EventSource(response, MAX_REPLY), take)
            return False
        return True

    @asynccontextmanager
    async def _request(
        self, method: str, route: str, **options: Any
    ) -> AsyncIterator[httpx2.Response]:
        # Whoever has the port would be handed the key, and be believed.
        if not await self.port.is_held():
            raise ConnectionLost(NOT_LISTENING, delivered=False)
        host, port = self.port.host, self.port.port
        url = httpx2.URL(scheme="http", host=host, port=port, path=f"/opentool/{route}")
        headers = {"Authorization": f"Bearer {self._key}", "Accept-Encoding": "identity"}
        try:
            async with self._http.stream(method, url, headers=headers, **options) as response:
                self.last_heard = trio.current_time()
                if not response.is_success:
                    text = self._replies.quote(await read_start(response, QUOTED))
                    raise CallFailed(
                        f"the tool answered with status {response.status_code}: {text}"
                    )
                yield response
        except (httpx2.SSEError, httpx2.DecodingError) as error:
            raise CallFailed(f"the tool's reply cannot be read: {error}") from None
        except httpx2.RequestError as error:
            delivered = not isinstance(error, httpx2.ConnectError | httpx2.ConnectTimeout)
            raise ConnectionLost(describe_failure(error), delivered=delivered) from None

    async def _read(self, response: httpx2.Response) -> Json:
        if len(body := await read_start(response, MAX_REPLY)) > MAX_REPLY:
            raise CallFailed(f"the tool's reply is over the limit of {MAX_REPLY:,} bytes")
        return self._replies.parse(body)


class _Terminated(httpx2.AsyncByteStream):
    """Ends the last frame. A reader of events would drop a cut one, and say nothing."""

    def __init__(self, stream: Any) -> None:
        self._stream = stream

    async def __aiter__(self) -> AsyncIterator[bytes]:
        async for chunk in self._stream:
            yield chunk
        yield b"\n\n"

    async def aclose(self) -> None:
        await self._stream.aclose()


def _envelope(call: Call) -> Json:
    return {"jsonrpc": "2.0", "method": call.name, "params": call.arguments, "id": call.id}
