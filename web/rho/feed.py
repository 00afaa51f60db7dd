"""A session's events, as a stream that can be resumed."""

import json
import re
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from itertools import takewhile
from typing import Annotated

from quart import Blueprint

from ...actors.generation import Feed, Generation, Snapshot
from ...actors.generation.events import Ended, Event
from ...actors.session import Sessions
from ...state.errors import UnknownSession
from ...state.json_object import Json
from ...state.schema import as_json
from ...supervisor import NotRunning
from .. import sse
from ..access import allow, key_holder, pass_check
from ..errors import Unauthorized
from .operation import Header, operation

LastEventId = Annotated[str | None, Header("Last-Event-ID", "To resume after that event")]

_ID = re.compile(r"[0-9]{1,20}")
_PIECE = 256 * 1024
_GAP = sse.frame('{"type": "gap"}', "gap")


def feed_routes(sessions: Sessions) -> Blueprint:
    routes = Blueprint("sessions_events", __name__, url_prefix="/v1")

    @routes.get("/sessions/<id>/events")
    @allow(key_holder)
    @operation(UnknownSession, NotRunning)
    async def follow_session(id: str, last_event_id: LastEventId) -> sse.EventStream:
        """A snapshot of the latest turn, and then each event of the session.

        With an id that is no longer held, a `gap` event comes before the snapshot.
        """
        return _stream(partial(_follow, await sessions.feed(id), last_event_id))

    return routes


def turn_stream(generation: Generation) -> sse.EventStream:
    """The events of one prompt, up to its `end`."""
    return _stream(partial(_follow_turn, generation))


def _stream(produce: Callable[[sse.Send], Awaitable[None]]) -> sse.EventStream:
    is_admitted = pass_check()

    async def while_admitted(send: sse.Send) -> None:
        async def send_in_pieces(frames: str) -> None:
            # Each layer below keeps a copy of what it is given, for as long as the reader stalls.
            for start in range(0, len(frames), _PIECE):
                if not is_admitted():
                    raise Unauthorized
                await send(frames[start : start + _PIECE])

        with suppress(Unauthorized):
            await produce(send_in_pieces)

    return sse.stream(sse.Produced(while_admitted, sse.HEARTBEAT))


async def _follow(feed: Feed, last_id: str | None, send: sse.Send) -> None:
    try:
        if last_id is None:
            cursor = await _send_snapshot(send, feed.snapshot)
        else:
            cursor = int(last_id) if _ID.fullmatch(last_id) else 0
        while True:
            if (batch := await feed.journal.read(cursor)).gap:
                cursor = await _send_snapshot(send, feed.snapshot, _GAP)
                continue
            await send(_frames(batch.entries, cursor))
            if batch.last:
                return
            cursor = batch.cursor
    finally:
        feed.keep()


async def _follow_turn(generation: Generation, send: sse.Send) -> None:
    """Its `end` is the generation's own, since the feed may have dropped it or never had it."""
    cursor = await generation.wait_turn()
    while cursor is not None and cursor + 1 != generation.ended_at:
        if (batch := await generation.feed.journal.read(cursor)).gap:
            cursor = await _send_snapshot(send, generation.snapshot, _GAP)
        else:
            events = [*takewhile(lambda event: not isinstance(event, Ended), batch.entries)]
            await send(_frames(events, cursor))
            cursor += len(events)
    await send(_frame(_shown(generation.ending), generation.ended_at or 0))


async def _send_snapshot(
    send: sse.Send, take: Callable[[], Awaitable[Snapshot]], lead: str = ""
) -> int:
    cursor, frame = _snapshot_frame(await take(), lead)
    await send(frame)
    return cursor


def _snapshot_frame(snapshot: Snapshot, lead: str) -> tuple[int, str]:
    shown = {
        "type": "snapshot",
        "start": snapshot.start,
        "working": snapshot.working,
        "events": [*map(_shown, snapshot.events)],
    }
    return snapshot.cursor, lead + _frame(shown, snapshot.cursor)


def _frames(events: list[Event], after: int) -> str:
    return "".join(_frame(_shown(event), id) for id, event in enumerate(events, after + 1))


def _frame(shown: Json, id: int) -> str:
    return f"id: {id}\nevent: {shown['type']}\ndata: {json.dumps(shown)}\n\n"


def _shown(event: Event) -> Json:
    return {"type": event.TYPE, **as_json(event)}
