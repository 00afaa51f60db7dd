"""The SDK's server, with Roost's handlers behind it. Importing this is slow."""

import logging
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from functools import partial
from importlib.metadata import version
from typing import Any

import mcp_types as types
from mcp import MCPError
from mcp.server.caching import CACHEABLE_METHODS, CacheHint
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import NotificationOptions, Server
from mcp.server.models import InitializationOptions
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from mcp_types.version import MODERN_PROTOCOL_VERSIONS

from ...actors.errors import BUG, ActorError, RequestRejected
from ...actors.gateway import FOR_CLIENTS, Patron
from ...actors.tool import INSTANCE, ToolPool
from ...state.json_object import Json
from ...supervisor import SupervisorError
from .handlers import HANDLERS, Visit

logger = logging.getLogger(__name__)


class _PoolServer(Server[Any]):
    def __init__(self, pool: ToolPool) -> None:
        self._patron = Patron(pool, None, FOR_CLIENTS)
        super().__init__(
            "roost",
            version=version("roost"),
            title="Roost",
            description=INSTANCE,
            cache_hints=dict.fromkeys(CACHEABLE_METHODS, CacheHint()),  # type: ignore[arg-type]
            # No argument is a header here. Without this, each call would list them all to see.
            get_tool_input_schema=lambda name: None,
        )
        for method, handler in HANDLERS.items():
            self.add_request_handler(method, types.RequestParams, partial(_handle, handler))

    @property
    def instructions(self) -> str | None:
        return self._patron.menu().instructions() or None

    @instructions.setter
    def instructions(self, fixed: str | None) -> None:
        pass

    def create_initialization_options(self, *args: Any, **kwargs: Any) -> InitializationOptions:
        return super().create_initialization_options(NotificationOptions(True, True, True))


def make_manager(pool: ToolPool, max_body_size: int) -> StreamableHTTPSessionManager:
    """Stateless, because the SDK's sessions outlive their clients and die with the daemon."""
    server = _PoolServer(pool)
    return StreamableHTTPSessionManager(server, stateless=True, max_request_body_size=max_body_size)


async def _handle(
    handler: Callable[[Visit], Awaitable[Json]], context: ServerRequestContext[Any], _: object
) -> Json:
    async def notify(method: str, params: Json) -> None:
        notification: Any = types.Notification[Json, str](method=method, params=params)
        await context.session.send_notification(notification, context.request_id)

    assert context.request
    is_modern = context.protocol_version in MODERN_PROTOCOL_VERSIONS
    guest, params = context.request.scope["guest"], dict(context.params or {})
    with translating_errors(context.method):
        result = await handler(Visit(guest, context.request_id, params, is_modern, notify))
    return result | {"resultType": "complete"} if is_modern else result


@contextmanager
def translating_errors(method: str) -> Iterator[None]:
    try:
        yield
    except RequestRejected as error:
        raise MCPError(error.code, str(error), error.data) from None
    except (ActorError, SupervisorError) as error:
        raise MCPError(types.INTERNAL_ERROR, str(error)) from None
    except Exception:
        logger.exception("the MCP request %s failed", method)
        raise MCPError(types.INTERNAL_ERROR, BUG) from None
