"""Listing and answering the calls that wait for a person."""

from typing import Annotated, Literal

from attrs import frozen
from quart import Blueprint

from ...actors.errors import UnknownApproval
from ...actors.generation import Answer, Approvals
from ...actors.generation.events import WaitingCall
from ...state.errors import DiskFull
from ...state.strict import at_most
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


def approval_routes(approvals: Approvals) -> Blueprint:
    routes = Blueprint("approvals", __name__, url_prefix="/v1/approvals")

    @routes.get("")
    @allow(key_holder)
    @operation()
    async def list_approvals() -> list[WaitingCall]:
        """The calls that are waiting for an answer."""
        return list(approvals)

    @routes.post("/<id>")
    @allow(key_holder)
    @operation(UnknownApproval, DiskFull)
    async def answer_approval(id: str, body: AnswerRequest) -> AnswerResponse:
        """Allow or deny a call."""
        await approvals.answer(id, Answer(body.allow, body.scope == "session", body.reason.strip()))
        return AnswerResponse(id, body.allow, body.scope)

    return routes
