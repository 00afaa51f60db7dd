"""Listing, reading and deleting sessions."""

import time
from collections.abc import Collection

from quart import Blueprint, request

from ...actors.session import AgentStatus, Sessions
from ...state.records import (
    AssistantMessage,
    SessionRecord,
    StopReason,
    StoredMessage,
    ToolCall,
    ToolResult,
    UserMessage,
)
from ..access import allow, key_holder
from .formats import Json, dollars, parse_session_id, timestamp, without_empty

DEFAULT_MESSAGES = 50
DEFAULT_SESSIONS = 1000
LARGEST_PAGE = 10_000
_LARGEST_OFFSET = 2**62


def session_routes(sessions: Sessions) -> Blueprint:
    routes = Blueprint("sessions", __name__, url_prefix="/v1")

    async def listed() -> Collection[SessionRecord]:
        if request.args.get("all", "").lower() in ("1", "true"):
            return await sessions.page(*_page(DEFAULT_SESSIONS))
        return sessions.active()

    @routes.get("/agent/status")
    @allow(key_holder)
    async def agent_status() -> Json:
        agents = [_agent(sessions.status(record)) for record in await listed()]
        return {"generated_at": timestamp(time.time()), "agents": agents}

    @routes.get("/sessions")
    @allow(key_holder)
    async def list_sessions() -> list[Json]:
        return [_summary(record) for record in await listed()]

    @routes.get("/sessions/<id>")
    @allow(key_holder)
    async def get_session(id: str) -> Json:
        return _detail(await sessions.get(id))

    @routes.delete("/sessions/<id>")
    @allow(key_holder)
    async def delete_session(id: str) -> Json:
        session_id = parse_session_id(id, "invalid_id")
        await sessions.delete(session_id)
        return {"id": session_id, "deleted": True}

    @routes.get("/sessions/<id>/messages")
    @allow(key_holder)
    async def list_messages(id: str) -> Json:
        offset, limit = _page(DEFAULT_MESSAGES)
        record, found = await sessions.messages(id, offset, limit)
        return {
            "data": [_message(stored) for stored in found],
            "total": record.message_count,
            "offset": offset,
            "limit": limit,
            "has_more": offset + len(found) < record.message_count,
        }

    return routes


def _page(default_limit: int) -> tuple[int, int]:
    """As in Rho, an unusable value means the default."""
    offset = request.args.get("offset", 0, int)
    limit = request.args.get("limit", 0, int)
    return (
        min(max(offset, 0), _LARGEST_OFFSET),
        min(limit, LARGEST_PAGE) if limit > 0 else default_limit,
    )


def _agent(status: AgentStatus) -> Json:
    record = status.record
    return {
        "session_id": record.id,
        "state": status.state,
        "phase": status.phase,
        "last_progress": timestamp(status.last_progress),
        "background_commands": status.background_commands,
        "turns": record.turns,
        "cwd": record.cwd,
        "last_used": timestamp(record.last_used),
        **without_empty(
            workspace=record.workspace, agent=record.persona, stop_reason=record.stop_reason
        ),
    }


def _summary(record: SessionRecord) -> Json:
    return {
        "id": record.id,
        "created_at": timestamp(record.created_at),
        "last_used": timestamp(record.last_used),
        "turns": record.turns,
        "cwd": record.cwd,
        **without_empty(agent=record.persona),
    }


def _detail(record: SessionRecord) -> Json:
    return {
        "id": record.id,
        "created_at": timestamp(record.created_at),
        "updated_at": timestamp(record.last_used),
        "model": record.model,
        "provider": record.model.partition("/")[0],
        "cwd": record.cwd,
        "name": record.name,
        "message_count": record.message_count,
        "tool_calls": record.tool_calls,
        "tokens_in": record.tokens_in,
        "tokens_out": record.tokens_out,
        "cost_usd": dollars(record.cost_usd),
        **without_empty(workspace=record.workspace, agent=record.persona),
    }


def _message(stored: StoredMessage) -> Json:
    match stored.message:
        case UserMessage(text):
            shown = without_empty(role="user", content=text)
        case AssistantMessage(text, calls):
            content = text or (" " if calls else "")
            shown = without_empty(role="assistant", content=content, tool_use=[*map(_call, calls)])
        case ToolResult(call_id, text, is_error, verdict):
            result = {"tool_use_id": call_id, "content": text, **without_empty(is_error=is_error)}
            shown = without_empty(
                role="user", content=text, tool_results=[result], permission=verdict
            )
    if stored.stop_reason not in (None, StopReason.COMPLETED):
        shown |= without_empty(stop_reason=stored.stop_reason, stop_detail=stored.stop_detail)
    return shown


def _call(call: ToolCall) -> Json:
    """The Go client cannot decode a page in which any call's arguments are not an object."""
    arguments = call.parsed_arguments
    raw = {"raw_arguments": call.arguments} if arguments is None else {}
    return {"id": call.id, "name": call.name, "arguments": arguments or {}, **raw}
