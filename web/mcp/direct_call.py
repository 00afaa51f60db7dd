"""A call in the protocol before 2026, answered without the SDK's server. Importing this is slow.

For each such request that server starts six tasks, which take longer than all the rest of a call.
Its types still check both ends, and it is left whatever is not plainly a well-formed call.
"""

from collections.abc import Awaitable, Callable
from contextlib import suppress

from attrs import frozen
from mcp import MCPError
from mcp_types import JSONRPCRequest
from mcp_types.methods import serialize_server_result, validate_client_request
from mcp_types.version import HANDSHAKE_PROTOCOL_VERSIONS

from ...actors.tool import as_text, calls
from ...state.json_object import Json
from ..sse import frame
from .guests import Guest
from .handlers import Visit, call_tool
from .sdk_server import translating_errors

_ACCEPTED = {"application/json", "text/event-stream"}


@frozen
class DirectCall:
    _id: str | int
    _params: Json
    _version: str

    @classmethod
    def of(cls, scope: Json, body: bytes) -> "DirectCall | None":
        headers = {name: value.decode("latin-1") for name, value in scope["headers"]}
        version = headers.get(b"mcp-protocol-version")
        if (
            version in HANDSHAKE_PROTOCOL_VERSIONS
            and headers.get(b"content-type") == "application/json"
            and {*map(str.strip, headers.get(b"accept", "").split(","))} == _ACCEPTED
        ):
            with suppress(ValueError):
                request = JSONRPCRequest.model_validate_json(body)
                if request.method == calls.CALL and request.params:
                    validate_client_request(calls.CALL, version, request.params)
                    return cls(request.id, request.params, version)
        return None

    async def answer(self, guest: Guest, write: Callable[[str], Awaitable[None]]) -> str:
        """The last frame of the stream. Those of notifications go to `write`."""

        async def notify(method: str, params: Json) -> None:
            await write(_frame(method=method, params=params))

        try:
            with translating_errors(calls.CALL):
                result = await call_tool(Visit(guest, self._id, self._params, False, notify))
                result = serialize_server_result(calls.CALL, self._version, result)
        except MCPError as failure:
            return _frame(id=self._id, error=failure.error.model_dump(exclude_none=True))
        return _frame(id=self._id, result=result)


def _frame(**members: object) -> str:
    return frame(as_text({"jsonrpc": "2.0", **members}), "message")
