"""The SDK's session with one run of a server, and the requests that go over it."""

import itertools
import math
from collections.abc import AsyncIterable, Awaitable, Callable
from contextlib import suppress
from functools import partial
from importlib.metadata import version
from typing import Any

import anyio
import mcp_types as types
import outcome
import trio
from anyio.streams.memory import MemoryObjectSendStream
from mcp import ClientSession, MCPError
from mcp.shared.exceptions import ConnectionClosedError
from mcp.shared.message import SessionMessage
from pydantic import TypeAdapter, ValidationError

from ....state.json_object import Json
from ....supervisor import first_to_end, open_helpers
from ...errors import ActorError, CallFailed, ConnectionLost, RequestRejected
from ..dialect import Receiver
from ..entry import Entry
from ..log import ToolLog
from ..offer import as_text
from .mending import describe_invalid, mend
from .subscriptions import Subscriptions
from .transport import Transport

_ROOST = types.Implementation(name="roost", version=version("roost"))
_AS_SENT: TypeAdapter[Any] = TypeAdapter(Json)
_LAST_OUTPUT = 0.05
_NOTIFICATIONS_KEPT = 1000
"""For a caller that is slow to take them. Further ones are dropped."""


class Connection:
    session: ClientSession

    def __init__(self, transport: Transport, entry: Entry, log: ToolLog) -> None:
        self.last_heard = trio.current_time()
        self.on_list_change: Callable[[str], None] = lambda kind: None
        self._transport = transport
        self._entry = entry
        self._log = log
        self._subscriptions: Subscriptions | None = None
        self._tasks: trio.Nursery | None = None
        self._opened = trio.Event()
        self._read_to_end = trio.Event()
        self._callers: dict[int, trio.MemorySendChannel[Json]] = {}
        self._tokens = itertools.count(1)
        self._requests = 0
        self._answered = trio.lowlevel.ParkingLot()
        self._abandoned_at = -math.inf

    @property
    def is_busy(self) -> bool:
        """A server with one thread goes on with a cancelled call, having yet to read the news."""
        return self._requests > 0 or self._abandoned_at > self.last_heard

    async def run(self) -> None:
        """With no callbacks, the session advertises no sampling, elicitation or roots."""
        sifted, incoming = anyio.create_memory_object_stream[SessionMessage | Exception]()
        try:
            with sifted, incoming:
                async with (
                    self._transport.open() as (arriving, outgoing),
                    ClientSession(
                        incoming,
                        outgoing,
                        client_info=_ROOST,
                        log_level="debug",
                        middleware=[partial(mend, self._log.note)],
                    ) as self.session,
                    open_helpers() as self._tasks,
                ):
                    self._opened.set()
                    await self._sift(arriving, sifted)
                    await trio.sleep_forever()  # Callers wait to hear how the run has ended.
        except* ConnectionLost as lost:
            self._transport.fail(f"cannot be reached: {lost.exceptions[0]}")
        finally:
            self._tasks = None
            self._transport.fail("lost its connection")

    async def finish(self) -> None:
        """A server may answer and exit in one breath, or refuse several requests one by one."""

        async def wait_read() -> None:
            await self._read_to_end.wait()
            for _ in range(3):  # From the dispatcher to the task that waits for it.
                await trio.lowlevel.checkpoint()

        async def wait_answered() -> None:
            while self._requests:
                await self._answered.park()
            await trio.sleep(_LAST_OUTPUT)

        if self._transport.settle() and self._tasks:
            await first_to_end(wait_read, wait_answered)

    async def greet(self) -> str | None:
        """Returns how the server describes itself.

        The handshake comes first, since some servers die of any other first message.
        """
        await self._opened.wait()
        try:
            await self._perform(self.session.initialize)
        except RequestRejected as refusal:
            try:
                await self._perform(self.session.discover)
            except CallFailed:
                raise refusal from None
        assert self._tasks
        self._subscriptions = Subscriptions(self, self._entry.followed)
        await self._subscriptions.resume(self._tasks)
        return self.session.server_info.description if self.session.server_info else None

    async def ping(self) -> None:
        if self.session.discover_result:
            await self._perform(partial(self.session.send_discover, self._protocol_version))
        else:
            await self._perform(self.session.send_ping)

    async def request(self, method: str, params: Json, receiver: Receiver | None = None) -> Json:
        if self._subscriptions and self._subscriptions.stand_in_for(method):
            return await self._subscriptions.renew()
        token = next(self._tokens)
        if receiver:
            params = params | {"_meta": params.get("_meta", {}) | {"progressToken": token}}
        self._requests += 1
        try:
            result: Json = await self._perform(partial(self._send, method, params), token, receiver)
        except trio.Cancelled:
            self._abandoned_at = trio.current_time()
            raise
        finally:
            self._requests -= 1
            self._answered.unpark_all()
        if result.pop("resultType", "complete") != "complete":
            raise CallFailed("the tool asks for input from the user, which Roost cannot pass on")
        return result

    @property
    def _protocol_version(self) -> str:
        return self.session.protocol_version or ""

    async def _send(self, method: str, params: Json) -> Json:
        if method == "tools/list":  # From this the session learns which arguments are headers.
            page = await self.session.list_tools(params=types.PaginatedRequestParams(**params))
            return page.model_dump(by_alias=True, mode="json", exclude_none=True)
        request = types.Request[Json, str](method=method, params=params)
        result: Json = await self.session.send_request(request, _AS_SENT)
        return result

    async def _perform(
        self, work: Callable[[], Awaitable[Any]], token: int = 0, receiver: Receiver | None = None
    ) -> Any:
        """In a task of its own, because the SDK can take seconds to send word of a cancel."""
        if self._tasks is None:
            raise ConnectionLost("the connection is closed", delivered=False)
        position, scope = self._transport.position, trio.CancelScope()
        sender, notifications = trio.open_memory_channel[Json](_NOTIFICATIONS_KEPT)
        outcomes: list[outcome.Outcome[Any]] = []

        async def perform() -> None:
            with sender, scope:
                try:
                    outcomes.append(outcome.Value(await work()))
                except Exception as error:
                    outcomes.append(outcome.Error(self._translate(error)))

        self._tasks.start_soon(perform)
        if receiver:
            self._callers[token] = sender
        try:
            async for notification in notifications:
                assert receiver
                await receiver(notification)
        finally:
            scope.cancel()
            self._callers.pop(token, None)
        if not outcomes:
            delivered = self._transport.has_read_past(position)
            raise ConnectionLost("the connection closed", delivered=delivered)
        return outcomes[0].unwrap()

    def _translate(self, error: Exception) -> ActorError:
        if isinstance(error, ValidationError):
            return CallFailed(f"the tool's reply is not valid MCP: {describe_invalid(error)}")
        if not isinstance(error, MCPError):
            return CallFailed(self._log.redact(str(error)))
        if explained := self._transport.explain(error):
            return explained
        if isinstance(error, ConnectionClosedError):
            return ConnectionLost(error.message)
        redact, said = self._log.redact, as_text(error.data)
        data = error.data if redact(said) == said else redact(said)
        return RequestRejected(redact(error.message), error.code, data)

    async def _sift(
        self,
        arriving: AsyncIterable[SessionMessage | Exception],
        session: MemoryObjectSendStream[SessionMessage | Exception],
    ) -> None:
        """The session would hand each notification to a new task, and a result could overtake."""
        async for item in arriving:
            self.last_heard = trio.current_time()
            message = item if isinstance(item, Exception) else item.message
            if not (isinstance(message, types.JSONRPCNotification) and self._take(message)):
                await session.send(item)
        self._read_to_end.set()
        self._transport.fail("closed the connection")

    def _take(self, notification: types.JSONRPCNotification) -> bool:
        method, params = notification.method, notification.params or {}
        match method.split("/")[1:], params:
            case ["progress"], {"progressToken": int(token), "progress": int() | float()}:
                known = {k: v for k, v in params.items() if k in ("progress", "total", "message")}
                self._tell([token], method, known)
            case ["message"], {"level": str(level), "data": data}:
                self._log.add_lines(f"{level}: {data if isinstance(data, str) else as_text(data)}")
                # Nothing says which call it is about.
                self._tell([*self._callers], method, params)
            case ["resources", "updated"], {"uri": str(uri)}:
                self._entry.announce(uri)
            case [kind, "list_changed"], _:
                self.on_list_change(kind)
            case _:
                return method in ("notifications/progress", "notifications/message")
        return True

    def _tell(self, tokens: list[int], method: str, params: Json) -> None:
        for token in tokens:
            with suppress(KeyError, trio.WouldBlock, trio.ClosedResourceError):
                self._callers[token].send_nowait({"method": method, "params": params})
