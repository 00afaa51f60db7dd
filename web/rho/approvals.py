"""Listing and answering the calls that wait for a person."""

from typing import Annotated, Literal

from attrs import frozen
from quart import Blueprint

from ...actors.errors import UnknownApproval
from ...actors.generation import Answer, Approval, Approvals
from ...state.errors import DiskFull
from ...state.schema import Json
from ...state.strict import at_most
from ...state.times import Time, timestamp
from ..access import allow, key_holder
from .operation import operation

_Scope = Literal["once", "session"]


@frozen
class AnswerRequest:
    allow: bool
    scope: _Scope = "once"
    reason: Annotated[str, at_most(4000)] = ""
    """A denial's, for the model."""


@frozen
class AnswerResponse:
    id: str
    allow: bool
    scope: _Scope


@frozen
class WaitingCall:
    id: str
    session_id: str
    tool: str
    arguments: Json
    action: str
    created_at: Time
    expires_at: Time
    reason: str = ""
    """Why it has to ask, if that is not only its level."""


def approval_routes(approvals: Approvals) -> Blueprint:
    routes = Blueprint("approvals", __name__, url_prefix="/v1/approvals")

    @routes.get("")
    @allow(key_holder)
    @operation()
    async def list_approvals() -> list[WaitingCall]:
        """The calls that are waiting for an answer."""
        return [_waiting_call(each) for each in approvals]

    @routes.post("/<id>")
    @allow(key_holder)
    @operation(UnknownApproval, DiskFull)
    async def answer_approval(id: str, body: AnswerRequest) -> AnswerResponse:
        """Allow or deny a call."""
        await approvals.answer(id, Answer(body.allow, body.scope == "session", body.reason.strip()))
        return AnswerResponse(id, body.allow, body.scope)

    return routes


def _waiting_call(approval: Approval) -> WaitingCall:
    return WaitingCall(
        approval.id,
        approval.session_id,
        approval.tool,
        approval.arguments,
        approval.need.action,
        timestamp(approval.created_at),
        timestamp(approval.expires_at),
        approval.need.because,
    )
