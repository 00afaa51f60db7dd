"""The requests of OpenTool's tool protocol."""

from collections.abc import AsyncIterator
from contextlib import suppress
from typing import Any

import httpx2
import trio

from ....state.json_object import Json
from ....supervisor.process import TreePort
from ...errors import CallFailed
from ...outbound import Enough, consume, is_event_stream, read_start
from ...redaction import Redactor
from ..dialect import Call, Receiver
from ..link import Link
from ..offer import MAX_REPLY
from .replies import QUOTED, Replies, frames


class Rpc(Link):
    PROBE = "/opentool/version"

    def __init__(
        self, http: httpx2.AsyncClient, port: TreePort, key: str, redact: Redactor
    ) -> None:
        super().__init__(http, port, key)
        self._replies = Replies(redact)

    async def stop(self) -> None:
        await self.ping("POST", "/opentool/stop")

    async def load(self) -> Json:
        async with self.request("GET", "/opentool/load") as response:
            spec = await self._read(response)
        if "functions" not in spec:  # Dart's SDK says this with status 200.
            raise CallFailed(f"the tool has no spec: {self._replies.failure(spec)}")
        return spec

    async def call(self, call: Call) -> Json:
        async with self.request("POST", "/opentool/call", json=_envelope(call)) as response:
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
            async with self.request(
                "POST", "/opentool/streamCall", json=_envelope(call)
            ) as response:
                if not is_event_stream(response):
                    await receiver(replies.result(await self._read(response)))
                    return True
                response.stream = _Terminated(response.stream)
                await consume(httpx2.EventSource(response, MAX_REPLY), take)
            return False
        return True

    async def _check_status(self, response: httpx2.Response) -> None:
        if not response.is_success:
            text = self._replies.quote(await read_start(response, QUOTED))
            raise CallFailed(f"the tool answered with status {response.status_code}: {text}")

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
