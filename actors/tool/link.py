"""HTTP requests to one run of a tool."""

from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import Any, ClassVar

import httpx2
import trio

from ...supervisor.process import TreePort
from ..errors import CallFailed, ConnectionLost
from ..outbound import describe_failure, read_start

NOT_LISTENING = "it does not listen on its port"
_PING_READ = 4096


class Link(ABC):
    PROBE: ClassVar[str]
    """The path that a healthy server answers."""

    def __init__(self, http: httpx2.AsyncClient, port: TreePort, key: str) -> None:
        self.port = port
        self.last_heard = trio.current_time()
        """When the tool last sent a reply or an event."""
        self._http = http
        self._key = key

    async def ping(
        self, method: str, path: str, on_connect: Callable[[int], None] = lambda port: None
    ) -> None:
        """For the routes whose status is their whole answer. `on_connect` gets our own port."""

        async def trace(event: str, details: dict[str, Any]) -> None:
            if event == "connection.connect_tcp.complete":
                on_connect(details["return_value"].get_extra_info("client_addr")[1])

        async with self.request(method, path, extensions={"trace": trace}) as response:
            await read_start(response, _PING_READ)

    @asynccontextmanager
    async def request(
        self, method: str, path: str, **options: Any
    ) -> AsyncIterator[httpx2.Response]:
        # Whoever has the port would be handed the key, and be believed.
        if not await self.port.is_held():
            raise ConnectionLost(NOT_LISTENING, delivered=False)
        url = httpx2.URL(scheme="http", host=self.port.host, port=self.port.port, path=path)
        headers = {"Authorization": f"Bearer {self._key}", "Accept-Encoding": "identity"}
        try:
            async with self._http.stream(method, url, headers=headers, **options) as response:
                self.last_heard = trio.current_time()
                await self._check_status(response)
                yield response
        except (httpx2.SSEError, httpx2.DecodingError) as error:
            raise CallFailed(f"the tool's reply cannot be read: {error}") from None
        except httpx2.RequestError as error:
            delivered = not isinstance(error, httpx2.ConnectError | httpx2.ConnectTimeout)
            raise ConnectionLost(describe_failure(error), delivered=delivered) from None

    @abstractmethod
    async def _check_status(self, response: httpx2.Response) -> None:
        """Raises `CallFailed`."""
