"""Serve an app on a port, with each connection failing alone.

`hypercorn.trio.serve` lets an error in one connection end them all, and at shutdown it waits for
ever on a client that has stopped reading. So this accepts connections itself and hands each one to
Hypercorn.
"""

import logging
import socket
import ssl
import sys
from collections.abc import Callable
from typing import cast

import h11
import trio
from hypercorn.app_wrappers import ASGIWrapper
from hypercorn.config import Config
from hypercorn.events import Event, RawData, Updated
from hypercorn.trio.tcp_server import TCPServer
from hypercorn.trio.worker_context import WorkerContext
from hypercorn.typing import ASGIFramework, ConnectionState
from quart import Quart

logger = logging.getLogger(__name__)

HOST = "127.0.0.1"
_BACKLOG = 2048
_KEEP_ALIVE = 75
_UNREAD_TIMEOUT_MS = 60_000
_SHUTDOWN_GRACE = 1.0
_HANDSHAKE_TIMEOUT = 10
_WEBSOCKET_MESSAGE_SIZE = 4096
_MESSAGE_TOO_BIG = b"\x88\x02\x03\xf1"  # A close frame with code 1009.

MAX_TLS_CONNECTIONS = 1000
"""On one port. Anyone on the network can open them, and each takes a descriptor."""


def listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    listener = socket.create_server(
        (host, port), family=family, backlog=_BACKLOG, dualstack_ipv6=host == "::"
    )
    if hasattr(socket, "TCP_USER_TIMEOUT"):
        # Inherited by each connection. It drops a client whose buffers have stayed full this long.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, _UNREAD_TIMEOUT_MS)
    return listener


def url_of(listener: socket.socket, tls_name: str = "") -> str:
    address, port, *_ = listener.getsockname()
    scheme, host = ("https", tls_name) if tls_name else ("http", address)
    return f"{scheme}://[{host}]:{port}" if ":" in host else f"{scheme}://{host}:{port}"


async def serve(
    app: Quart,
    listener: socket.socket,
    tls: Callable[[], ssl.SSLContext] | None = None,
    *,
    task_status: trio.TaskStatus[None],
) -> None:
    """When cancelled, give responses under way a moment to finish. `listener` stays open.

    `tls` is asked for each connection, so that a certificate can be renewed.
    """
    config = Config()
    config.errorlog = logger
    config.include_server_header = False
    config.keep_alive_timeout = _KEEP_ALIVE
    config.keep_alive_max_requests = sys.maxsize
    config.ssl_handshake_timeout = _HANDSHAKE_TIMEOUT
    config.websocket_max_message_size = _WEBSOCKET_MESSAGE_SIZE
    wrapped = ASGIWrapper(cast("ASGIFramework", app))
    context = WorkerContext(max_requests=None)
    connections: set[_Connection] = set()

    async def converse(stream: trio.SocketStream) -> None:
        if tls and len(connections) >= MAX_TLS_CONNECTIONS:
            return
        connection = _Connection(wrapped, config, context, stream, tls() if tls else None)
        connections.add(connection)
        try:
            await connection.serve()
        finally:
            connections.remove(connection)

    accepting = trio.SocketListener(trio.socket.from_stdlib_socket(listener.dup()))
    async with trio.open_nursery() as nursery:
        try:
            task_status.started()
            await trio.serve_listeners(converse, [accepting], handler_nursery=nursery)
        finally:
            with trio.move_on_after(_SHUTDOWN_GRACE, shield=True):
                await context.terminated.set()
                while connections:
                    await next(iter(connections)).closed.wait()
            for connection in connections:
                connection.abort()


class _Connection(TCPServer):
    def __init__(
        self,
        app: ASGIWrapper,
        config: Config,
        context: WorkerContext,
        plain: trio.SocketStream,
        tls: ssl.SSLContext | None,
    ) -> None:
        stream = (
            trio.SSLStream(plain, tls, server_side=True, https_compatible=True) if tls else plain
        )
        super().__init__(app, config, context, ConnectionState({}), stream)  # type: ignore[arg-type]
        self.closed = trio.Event()
        self._client_has_gone = False
        self._socket = plain.socket
        self._scope = trio.CancelScope(shield=True)

    async def serve(self) -> None:
        try:
            with self._scope:
                await self.run()
        except* (UnicodeDecodeError, h11.LocalProtocolError) as faults:
            logger.debug("a WebSocket's handshake was malformed: %r", faults.exceptions[0])
        except* Exception:
            logger.exception("a connection failed")
        finally:
            self.closed.set()

    def abort(self) -> None:
        self._scope.cancel()
        self._socket.close()  # Hypercorn shields its writes, so cancelling does not end one.

    async def protocol_send(self, event: Event) -> None:
        # A response that finishes just after its client has gone would start the timer again.
        if not (self._client_has_gone and isinstance(event, Updated)):
            await super().protocol_send(event)
        if isinstance(event, RawData) and event.data == _MESSAGE_TOO_BIG:
            self.abort()  # Hypercorn says that it closes, but goes on collecting the message.
            await trio.lowlevel.checkpoint()

    async def _read_data(self) -> None:
        await super()._read_data()
        # The keep-alive timer would hold the descriptor long after the client has gone.
        self._client_has_gone = True
        await self.idle_task.stop()
