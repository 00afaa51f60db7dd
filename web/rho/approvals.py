"""Listing and answering the calls that wait for a person."""

from typing import Annotated, Literal

from attrs import frozen
from quart import Blueprint

from ...actors.generation import Answer, Approval
from ...actors.session import Sessions
from ...state.strict import Must
from ..access import allow, key_holder
from ..app import read_json
from .formats import Json, timestamp, without_empty


@frozen
class AnswerRequest:
    allow: bool
    scope: Literal["once", "session"] = "once"
    reason: Annotated[str, Must("at most 4,000 characters", lambda text: len(text) <= 4000)] = ""


def approval_routes(sessions: Sessions) -> Blueprint:
    routes = Blueprint("approvals", __name__, url_prefix="/v1/approvals")

    @routes.get("")
    @allow(key_holder)
    async def list_approvals() -> list[Json]:
        return [_approval(each) for each in sessions.engine.approvals]

    @routes.post("/<id>")
    @allow(key_holder)
    async def answer(id: str) -> Json:
        body = await read_json(AnswerRequest)
        given = Answer(body.allow, body.scope == "session", body.reason.strip())
        await sessions.engine.approvals.answer(id, given)
        return {"id": id, "allow": body.allow, "scope": body.scope}

    return routes


def _approval(approval: Approval) -> Json:
    return {
        "id": approval.id,
        "session_id": approval.session_id,
        "tool": approval.tool,
        "arguments": approval.arguments,
        "action": approval.need.action,
        **without_empty(reason=approval.need.because),
        "created_at": timestamp(approval.created_at),
        "expires_at": timestamp(approval.expires_at),
    }
