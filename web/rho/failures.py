"""The one place where an error becomes a status and Rho's envelope."""

import logging

from quart import request
from werkzeug.exceptions import HTTPException

from ...actors import errors as actors
from ...state import errors as state
from ...supervisor import MailboxFull, NotRunning
from ..errors import BUG, Forbidden, RequestError, Unauthorized, allowed_methods
from .formats import Json, without_empty

logger = logging.getLogger(__name__)

Failure = tuple[Json, int, dict[str, str]]

_STATUS_AND_CODE: dict[type, tuple[int, str | None]] = {
    actors.UnknownModel: (400, "invalid_chat_request"),
    state.UnknownPersona: (400, "invalid_chat_request"),
    actors.InvalidWorkspace: (400, "invalid_workspace"),
    actors.PriceUnknown: (400, "price_unknown"),
    actors.AutonomyDenied: (400, "autonomy_denied"),
    Unauthorized: (401, None),
    Forbidden: (403, "forbidden"),
    state.UnknownSession: (404, "not_found"),
    actors.UnknownTool: (404, "not_found"),
    actors.UnknownApproval: (404, "not_found"),
    actors.NothingToCancel: (404, "not_found"),
    actors.QueueFull: (429, "busy"),
    MailboxFull: (429, "busy"),
    state.StorageError: (500, "storage_failed"),
    actors.ProviderError: (502, "provider_failed"),
    actors.ToolStartFailed: (502, "tool_start_failed"),
    actors.ModelUnavailable: (503, "no_model"),
    actors.Overloaded: (503, "busy"),
    NotRunning: (503, "unavailable"),
    state.DiskFull: (507, "disk_full"),
}


def describe(error: Exception) -> Failure:
    if isinstance(error, RequestError):
        return without_empty(error=str(error), code=error.code, details=error.details), 400, {}
    if isinstance(error, HTTPException):
        return {"error": error.name.lower()}, error.code or 500, allowed_methods(error)
    for kind in type(error).__mro__:
        if kind in _STATUS_AND_CODE:
            status, code = _STATUS_AND_CODE[kind]
            headers = {"Retry-After": "1"} if code == "busy" else {}
            return without_empty(error=str(error), code=code), status, headers
    return {"error": BUG}, 500, {}


async def render_failure(error: Exception) -> Failure:
    body, status, headers = describe(error)
    if status == 500:
        logger.error("%s %r failed", request.method, request.path, exc_info=error)
    if isinstance(error, state.UnknownSession) and request.path == "/v1/chat":
        body["code"] = "session_not_found"
    return body, status, headers
