"""Chat and cancel."""

import json
import os
from collections.abc import AsyncGenerator
from pathlib import Path
from typing import Annotated

import trio
from attrs import frozen
from quart import Blueprint, Response, request
from werkzeug.datastructures import MIMEAccept

from ...actors.generation import Generation, Prompt
from ...actors.session import Sessions
from ...state.config import Dollars
from ...state.strict import Must
from .. import sse
from ..access import allow, key_holder
from ..app import read_json, scope_of_request
from ..errors import RequestError
from .failures import describe
from .formats import Json, dollars, duration, parse_autonomy, parse_session_id
from .text_frames import TextFramer

SESSION_HEADER = "X-Rho-Session-ID"
_BAD_ID = "invalid_session_id"
_Name = Annotated[str, Must("at most 256 characters", lambda name: len(name) <= 256)]


@frozen
class ChatRequest:
    """An empty string means the same as an absent one, because Go clients send either."""

    prompt: str
    session_id: str = ""
    model: _Name = ""
    max_turns: int = 0
    autonomy: str = ""
    cwd: str = ""
    agent: _Name = ""
    workspace: str = ""
    detach: bool = False
    approvals: bool = False
    max_cost_usd: Dollars | None = None


@frozen
class CancelRequest:
    session_id: str
    all: bool = False


def chat_routes(sessions: Sessions) -> Blueprint:
    routes = Blueprint("chat", __name__, url_prefix="/v1")

    @routes.post("/chat")
    @allow(key_holder)
    async def chat() -> Response | tuple[Json, int, dict[str, str]]:
        began = trio.current_time()
        body = await read_json(ChatRequest)
        session_id = body.session_id.strip() and parse_session_id(body.session_id, _BAD_ID)
        prompt = await _parse_prompt(body)
        scope = trio.CancelScope() if body.detach else scope_of_request()
        generation = await sessions.submit(session_id or None, prompt, scope)
        headers = {SESSION_HEADER: generation.session_id}
        if body.detach:
            return {"session_id": generation.session_id}, 202, headers
        if _wants_stream():
            return sse.stream(_frames(generation), headers)

        response = await _whole_text(generation)
        took = duration(trio.current_time() - began)
        reply = {**_summary(generation), "response": response, "duration": took}
        if error := generation.outcome.error:
            envelope, status, _ = describe(error)
            return reply | envelope, status, headers
        return reply, 200, headers

    @routes.post("/cancel")
    @allow(key_holder)
    async def cancel() -> Json:
        body = await read_json(CancelRequest)
        await sessions.cancel(parse_session_id(body.session_id, _BAD_ID), queued_too=body.all)
        return {"cancelled": True}

    return routes


async def _parse_prompt(body: ChatRequest) -> Prompt:
    if not body.prompt:
        raise RequestError("prompt must not be empty")
    return Prompt(
        body.prompt,
        model=body.model.strip() or None,
        cwd=await _directory("cwd", body.cwd),
        workspace=await _directory("workspace", body.workspace),
        persona=body.agent.strip() or None,
        autonomy=parse_autonomy(body.autonomy) if body.autonomy.strip() else None,
        max_turns=body.max_turns if body.max_turns > 0 else None,
        max_cost_usd=body.max_cost_usd,
        approvals=body.approvals,
        detached=body.detach,
    )


async def _directory(field: str, path: str) -> str | None:
    return await trio.to_thread.run_sync(_real_directory, field, path) if path else None


def _real_directory(field: str, path: str) -> str:
    try:
        real = os.path.realpath(os.path.expanduser(path), strict=True)
        real.encode()
        if Path(real).is_dir():
            return real
        cause = "not a directory"
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", None) or str(error)
    raise RequestError(f"{field} must be an existing directory", f"invalid_{field}", cause)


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
        envelope, _, _ = describe(error)
        return sse.frame(envelope["error"], "error")
    return sse.frame(json.dumps(_summary(generation)), "done")


def _summary(generation: Generation) -> Json:
    outcome = generation.outcome
    return {
        "session_id": generation.session_id,
        "tokens_in": outcome.usage.tokens_in,
        "tokens_out": outcome.usage.tokens_out,
        "cost_usd": dollars(outcome.usage.cost_usd),
        "turns_taken": outcome.turns,
        "stop_reason": outcome.stop_reason,
    }
