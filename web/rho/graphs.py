"""Syncing a producer's graph, and reading a project's facts back."""

import time
from typing import Annotated

import trio
from attrs import frozen
from quart import Blueprint
from werkzeug.routing import PathConverter

from ...state.errors import DiskFull, GraphConflict, Malformed
from ...state.graph import ledger
from ...state.graph.records import KINDS, Graph, Scope
from ...state.json_object import Json
from ...state.store import Store
from ...state.strict import CamelCase, Must, matching
from ...state.times import Time, timestamp
from ..access import allow, key_holder
from ..errors import RequestError
from .operation import operation
from .responses import Streamed

LARGEST_PAGE = 250


def _bytes(least: int, most: int, *, trimmed: bool = False) -> Must:
    def fits(text: str) -> bool:
        return least <= len((text.strip() if trimmed else text).encode()) <= most

    return Must(f"{least} to {most} bytes", fits, {"minLength": least, "maxLength": most})


_PROJECT = _bytes(1, 128)
_Session = Annotated[str, _bytes(0, 128)]
_Cursor = Annotated[str, matching("[0-9]{1,18}(-[0-9]{1,18}){2}", "an earlier next_cursor")]


class AnyText(PathConverter):
    """A project's id may have slashes and line ends anywhere."""

    regex = r"[\s\S]+?"
    part_isolating = False


@frozen
class SyncRequest(CamelCase):
    sync_id: Annotated[str, _bytes(1, 256, trimmed=True)]
    """A repeat in the same project replaces no fact."""
    project_id: Annotated[str, _PROJECT]
    graph: Graph
    session_id: _Session = ""


@frozen
class RepeatedSync(CamelCase):
    accepted: bool
    duplicate: bool
    graph_digest: str


@frozen
class NewSync(RepeatedSync):
    STATUS = 202

    facts: int = 0


@frozen
class ProjectQuery(CamelCase):
    session_id: _Session = ledger.WHOLE_PROJECT
    limit: Annotated[int, Must("1 or more", lambda limit: limit > 0, {"minimum": 1})] = 100
    """Of each kind of fact. Above 250 it is lowered."""
    cursor: _Cursor | None = None
    """The last page's `next_cursor`."""


@frozen
class ProjectGraph:
    """The facts are as they were sent. Of those with one id, it has the latest."""

    schema_version: str
    generated_at: Time
    scope: Scope
    nodes: list[Json]
    edges: list[Json]
    events: list[Json]


@frozen
class Limits(CamelCase):
    per_fact_type: int


@frozen
class Pagination:
    next_cursor: str | None


@frozen
class ProjectPage:
    graph: ProjectGraph
    limits: Limits
    pagination: Pagination


def graph_routes(store: Store) -> Blueprint:
    routes = Blueprint("graphs", __name__, url_prefix="/v1")

    @routes.post("/graph/sync")
    @allow(key_holder)
    @operation(GraphConflict, DiskFull)
    async def sync_graph(body: SyncRequest) -> NewSync | RepeatedSync:
        """Check a graph, and add its facts to a project.

        One sync has at most 250 nodes, 500 edges and 500 events, and 900 of them in all.
        """
        ids = body.project_id, body.sync_id.strip(), body.session_id
        try:
            sync = await trio.to_thread.run_sync(ledger.Sync.of, body.graph, *ids)
        except Malformed as error:
            raise RequestError(f"invalid request body: {error}") from None
        if await store.write(ledger.record, sync):
            return NewSync(True, False, sync.digest, len(sync.facts))
        return RepeatedSync(True, True, sync.digest)

    @routes.get("/projects/<text:project_id>/graph")
    @allow(key_holder)
    @operation()
    async def get_project_graph(project_id: str, query: ProjectQuery) -> Streamed[ProjectPage]:
        """A page of a project's facts, in the order that they first came."""
        if not _PROJECT.test(project_id):
            raise RequestError(f"a project's id must be {_PROJECT.be}")
        limit = min(query.limit, LARGEST_PAGE)
        after = dict(zip(KINDS, map(int, (query.cursor or "0-0-0").split("-")), strict=True))
        page = await store.read(ledger.page, project_id, query.session_id, after, limit)
        cursor = "-".join(map(str, page.rest_after.values())) if page.rest_after else None
        scope, now = Scope(project_id=project_id), timestamp(time.time())
        graph = ProjectGraph("rho-local.graph/v1", now, scope, [], [], [])
        return Streamed(ProjectPage(graph, Limits(limit), Pagination(cursor)), **page.facts)

    return routes
