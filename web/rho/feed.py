"""A session's events, as a stream that can be resumed."""

import json
import re
from functools import partial
from typing import Annotated

from quart import Blueprint

from ...actors.generation import Feed, Generation, Phase, Snapshot
from ...actors.generation.events import Ended, Event
from ...actors.session import Sessions
from ...state.errors import UnknownSession
from ...state.schema import Json, as_json
from ...supervisor import NotRunning
from .. import sse
from ..access import allow, key_holder, pass_check
from .operation import Header, operation

LastEventId = Annotated[str | None, Header("Last-Event-ID", "To resume after that event")]

_ID = re.compile(r"[0-9]{1,20}")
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
        feed, is_admitted = await sessions.feed(id), pass_check()

        async def follow(send: sse.Send) -> None:
            if last_event_id is None:
                cursor = await _send_snapshot(send, await feed.snapshot())
            else:
                cursor = int(last_event_id) if _ID.fullmatch(last_event_id) else 0
            while True:
                batch = await feed.journal.read(cursor)
                if not is_admitted():
                    return
                if batch.gap:
                    cursor = await _send_snapshot(send, await feed.snapshot(), _GAP)
                    continue
                await send(_frames(batch.entries, cursor))
                if batch.last:
                    return
                cursor = batch.cursor

        return sse.stream(sse.Produced(follow, sse.HEARTBEAT), {})

    return routes


def turn_stream(generation: Generation) -> sse.EventStream:
    """The events of one prompt, up to its `end`."""
    return sse.stream(sse.Produced(partial(_follow_turn, generation), sse.HEARTBEAT), {})


async def _follow_turn(generation: Generation, send: sse.Send) -> None:
    feed: Feed = generation.feed
    if (cursor := await generation.wait_turn()) is None:
        return await send(_frame(_shown(generation.ending), feed.journal.end))
    while True:
        batch = await feed.journal.read(cursor)
        if batch.gap:
            has_ended = generation.phase is Phase.ENDED
            snapshot = await feed.snapshot(generation.position if has_ended else None)
            cursor = await _send_snapshot(send, snapshot, _GAP)
            if has_ended:
                return await send(_frame(_shown(generation.ending), cursor))
            continue
        events = batch.entries
        end = next((place for place, each in enumerate(events) if isinstance(each, Ended)), None)
        await send(_frames(events if end is None else events[: end + 1], cursor))
        if end is not None:
            return None
        cursor = batch.cursor


async def _send_snapshot(send: sse.Send, snapshot: Snapshot, lead: str = "") -> int:
    shown = {
        "type": "snapshot",
        "start": snapshot.start,
        "working": snapshot.working,
        "events": [*map(_shown, snapshot.events)],
    }
    await send(lead + _frame(shown, snapshot.cursor))
    return snapshot.cursor


def _frames(events: list[Event], after: int) -> str:
    return "".join(_frame(_shown(event), id) for id, event in enumerate(events, after + 1))


def _frame(shown: Json, id: int) -> str:
    return f"id: {id}\nevent: {shown['type']}\ndata: {json.dumps(shown)}\n\n"


def _shown(event: Event) -> Json:
    return {"type": event.TYPE, **as_json(event)}
