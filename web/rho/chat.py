"""Chat and cancel."""

import json
from collections.abc import AsyncGenerator
from typing import Annotated

import trio
from attrs import asdict, frozen
from quart import Blueprint, after_this_request, request
from quart.typing import ResponseTypes
from werkzeug.datastructures import MIMEAccept

from ...actors import errors
from ...actors.generation import Generation, Prompt
from ...actors.session import Sessions
from ...state.config import Dollars
from ...state.errors import DiskFull, LeaseOwned, UnknownPersona, UnknownSession
from ...state.records import StopReason
from ...state.schema import as_json
from ...state.spend import dollars
from ...state.strict import Must
from ...supervisor import NotRunning
from .. import sse
from ..access import allow, key_holder
from ..app import scope_of_request
from .failures import FailedMidway, describe
from .feed import turn_stream
from .formats import (
    Name,
    SessionId,
    duration,
    parse_autonomy,
    parse_directory,
    parse_session_id,
)
from .leases import Fence
from .operation import Header, operation
from .text_frames import TextFramer

_SESSION = Header("X-Rho-Session-ID", "The session that was made or continued")
_BAD_ID = "invalid_session_id"
_CHAT_ERRORS = (
    errors.AutonomyDenied,
    errors.InvalidWorkspace,
    errors.ModelUnavailable,
    errors.Overloaded,
    errors.PriceUnknown,
    errors.ProviderError,
    errors.QueueFull,
    errors.UnknownModel,
    DiskFull,
    LeaseOwned,
    NotRunning,
    UnknownPersona,
    UnknownSession,
)


@frozen
class ChatRequest:
    """An empty string means the same as an absent one, because Go clients send either."""

    prompt: Annotated[str, Must("more than an empty string", bool, {"minLength": 1})]
    session_id: SessionId = ""
    """The session to continue."""
    model: Name = ""
    """provider/model, or a name of the default model's provider."""
    max_turns: int = 0
    autonomy: str = ""
    """supervised, basic, semi, full or yolo."""
    cwd: str = ""
    """A folder to record. It does not change where tools work."""
    agent: Name = ""
    """A persona."""
    workspace: str = ""
    """The folder where tools work."""
    detach: bool = False
    """Answer 202 once the prompt is stored, and go on working."""
    approvals: bool = False
    """Ask, where a call would be denied."""
    max_cost_usd: Dollars | None = None
    events: bool = False
    """Stream the session's events for this prompt, in place of Rho's reply."""


@frozen
class ChatSummary:
    session_id: str
    tokens_in: int
    tokens_out: int
    cost_usd: float | None
    """Null if the price is unknown."""
    turns_taken: int
    stop_reason: StopReason


@frozen
class ChatResponse(ChatSummary):
    response: str
    duration: str


@frozen
class Detached:
    STATUS = 202

    session_id: str


@frozen
class CancelRequest:
    session_id: SessionId
    all: bool = False
    """Cancel the queued prompts too."""


@frozen
class Cancelled:
    cancelled: bool


def chat_routes(sessions: Sessions) -> Blueprint:
    routes = Blueprint("agent", __name__, url_prefix="/v1")

    @routes.post("/chat")
    @allow(key_holder)
    @operation(*_CHAT_ERRORS, sends=_SESSION)
    async def send_chat(
        body: ChatRequest, fence: Fence
    ) -> ChatResponse | sse.EventStream | Detached:
        """Send a prompt. Hanging up cancels it.

        A stream has the text as unnamed events, and then one `done` or `error` event. `done` has
        the JSON reply without `response` and `duration`. If the prompt fails once it is stored, the
        error also has that reply's members and header.
        """
        began = trio.current_time()
        session_id = body.session_id.strip() and parse_session_id(body.session_id, _BAD_ID)
        prompt = await _parse_prompt(body, fence)
        scope = trio.CancelScope() if body.detach else scope_of_request()
        generation = await sessions.submit(session_id or None, prompt, scope)
        _name_in_reply(generation.session_id)
        if body.detach:
            return Detached(generation.session_id)
        if body.events:
            return turn_stream(generation)
        if _wants_stream():
            return sse.stream(_frames(generation))

        text = await _whole_text(generation)
        took = duration(trio.current_time() - began)
        reply = ChatResponse(**asdict(_summary(generation)), response=text, duration=took)
        if error := generation.outcome.error:
            raise FailedMidway(error, reply)
        return reply

    @routes.post("/cancel")
    @allow(key_holder)
    @operation(errors.NothingToCancel, NotRunning)
    async def cancel_generation(body: CancelRequest) -> Cancelled:
        """End a session's generation and background commands, and answer once they are gone."""
        await sessions.cancel(parse_session_id(body.session_id, _BAD_ID), queued_too=body.all)
        return Cancelled(cancelled=True)

    return routes


def _name_in_reply(session_id: str) -> None:
    @after_this_request
    async def add_header(response: ResponseTypes) -> ResponseTypes:
        response.headers[_SESSION.name] = session_id
        return response


async def _parse_prompt(body: ChatRequest, fence: str | None) -> Prompt:
    return Prompt(
        body.prompt,
        model=body.model.strip() or None,
        cwd=await parse_directory("cwd", body.cwd),
        workspace=await parse_directory("workspace", body.workspace),
        persona=body.agent.strip() or None,
        autonomy=parse_autonomy(body.autonomy) if body.autonomy.strip() else None,
        max_turns=body.max_turns if body.max_turns > 0 else None,
        max_cost_usd=body.max_cost_usd,
        approvals=body.approvals,
        detached=body.detach,
        fence=fence,
    )


def _wants_stream() -> bool:
    offered = MIMEAccept([(kind.partition(";")[0], q) for kind, q in request.accept_mimetypes])
    return offered.best_match(["application/json", "text/event-stream"]) == "text/event-stream"


async def _whole_text(generation: Generation) -> str:
    batch = await generation.read_text(None)
    pieces = batch.entries
    while not batch.last:
        batch = await generation.read_text(batch.cursor)
        pieces += batch.entries
    return "".join(pieces)


async def _frames(generation: Generation) -> AsyncGenerator[str, None]:
    framer = TextFramer()
    cursor = None
    while True:
        with trio.move_on_after(sse.HEARTBEAT_INTERVAL) as quiet:
            batch = await generation.read_text(cursor)
        if quiet.cancelled_caught:
            yield sse.HEARTBEAT
        elif batch.gap:
            yield sse.frame("this stream was read too slowly; the session has the reply", "error")
            return
        elif batch.last:
            yield framer.feed("".join(batch.entries), final=True) + _final_frame(generation)
            return
        else:
            cursor = batch.cursor
            yield framer.feed("".join(batch.entries))


def _final_frame(generation: Generation) -> str:
    if error := generation.outcome.error:
        return sse.frame(describe(error)[0].error, "error")
    return sse.frame(json.dumps(as_json(_summary(generation))), "done")


def _summary(generation: Generation) -> ChatSummary:
    outcome = generation.outcome
    usage = outcome.usage
    return ChatSummary(
        generation.session_id,
        usage.tokens_in,
        usage.tokens_out,
        dollars(usage.cost_usd),
        outcome.turns,
        outcome.stop_reason,
    )
