"""A session as a portable graph."""

import json
from sqlite3 import Connection
from typing import Annotated

import trio
from attrs import Factory, frozen
from quart import Blueprint

from ...actors.builtin.catalog import risk_of
from ...state import sessions
from ...state.errors import UnknownSession
from ...state.graph.projection import Projection
from ...state.graph.records import Graph
from ...state.schema import as_json
from ...state.store import Store
from ...state.strict import Must, matching
from ..access import allow, key_holder
from ..errors import RequestError
from .formats import VERSION, has_control_characters, parse_session_id
from .operation import operation
from .responses import Streamed

MOST_CHECKPOINTS = 64
_MESSAGES_A_READ = 500

_Repository = Annotated[
    str,
    Must(
        "at most 256 bytes, with no control characters",
        lambda name: len(name.encode()) <= 256 and not has_control_characters(name),
        {"maxLength": 256},
        "invalid_repository",
    ),
]
_Checkpoint = Annotated[
    str, matching("[0-9a-f]{12}", "12 lower-case hex digits", "invalid_swift_checkpoint")
]


@frozen
class GraphQuery:
    repository: _Repository = ""
    """By default the last part of the session's cwd."""
    swift_checkpoint: list[_Checkpoint] = Factory(list)
    """Up to 64 checkpoints for the session to refer to."""
    trace_checkpoint: list[_Checkpoint] = Factory(list)
    """The name under which Rho's TypeScript client sends them."""


def session_graph_routes(store: Store) -> Blueprint:
    routes = Blueprint("graphs_of_sessions", __name__, url_prefix="/v1/sessions")
    one_thread = trio.CapacityLimiter(1)  # More would only keep the GIL from the event loop.

    @routes.get("/<id>/graph")
    @allow(key_holder)
    @operation(UnknownSession)
    async def get_session_graph(id: str, query: GraphQuery) -> Streamed[Graph]:
        """A session's requests, calls and permission verdicts, without their text."""
        session_id = parse_session_id(id, "invalid_id")
        checkpoints = query.swift_checkpoint + query.trace_checkpoint
        if len(checkpoints) > MOST_CHECKPOINTS:
            message = f"at most {MOST_CHECKPOINTS} checkpoints can be named"
            raise RequestError(message, "too_many_swift_checkpoints")
        record = await store.read(sessions.get, session_id)
        graph = Projection(record, query.repository.strip(), checkpoints, VERSION, risk_of)

        def add_messages(db: Connection, offset: int) -> None:
            count = min(_MESSAGES_A_READ, record.message_count - offset)
            current, messages = sessions.messages(db, session_id, offset, count)
            sessions.require_same(record, current)
            for stored in messages:
                graph.add(stored)

        # In short reads, so that a long session holds up no other query, and a hang-up ends it.
        for offset in range(0, record.message_count, _MESSAGES_A_READ):
            async with one_thread:
                await store.read(add_messages, offset)
        await trio.to_thread.run_sync(graph.sort, limiter=one_thread)
        nodes, edges, events = (
            (json.dumps(as_json(fact)) for fact in facts)
            for facts in (graph.nodes(), graph.edges(), graph.events())
        )
        return Streamed(graph.head, nodes=nodes, edges=edges, events=events)

    return routes
