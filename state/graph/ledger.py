"""Store operations on synced graphs. A fact stays as the JSON that was sent."""

import json
from collections.abc import Mapping
from contextlib import closing
from sqlite3 import Connection

from attrs import frozen

from ..errors import GraphConflict
from ..rows import insert
from . import rules
from .digest import digest
from .records import KINDS, Graph, Kind

WHOLE_PROJECT = ""
_SIZE_OF_A_PAGE = 4 * 1024 * 1024
"""Characters of each kind, after which a page ends whatever its limit."""


@frozen
class Sync:
    project: str
    id: str
    session: str
    digest: str
    facts: list[tuple[Kind, str, str]]
    """The kind, and as JSON the id and the fact. SQLite would cut a plain id at a NUL."""

    @classmethod
    def of(cls, graph: Graph, project: str, id: str, session: str) -> "Sync":
        """Raises if the graph breaks a rule."""
        rules.check(graph, project)
        facts = [
            (kind, json.dumps(fact.id), json.dumps(fact.source)) for kind, _, fact in graph.facts()
        ]
        return cls(project, id, session, digest(graph), facts)


@frozen
class Page:
    facts: dict[Kind, list[str]]
    rest_after: dict[Kind, int] | None
    """Where the next page begins, if there is one."""


def record(db: Connection, sync: Sync) -> bool:
    """Whether it is new. A fact replaces an earlier one with its id, and takes its place."""
    query = "SELECT digest FROM syncs WHERE project = ? AND id = ?"
    if known := db.execute(query, (sync.project, sync.id)).fetchall():
        if known[0]["digest"] != sync.digest:
            raise GraphConflict("syncId: has already been used in this project for another graph")
        # It may name another session this time, which must then have its facts.
        _file_under(db, sync, sync.session, "NOTHING")
        return False
    insert(db, "syncs", {"project": sync.project, "id": sync.id, "digest": sync.digest})
    for session in {WHOLE_PROJECT, sync.session}:
        _file_under(db, sync, session, "UPDATE SET json = excluded.json")
    return True


def page(db: Connection, project: str, session: str, after: Mapping[Kind, int], limit: int) -> Page:
    """In order of arrival, so that what is synced between two pages comes after them."""
    query = """SELECT arrival, json FROM facts
        WHERE project = ? AND session = ? AND kind = ? AND arrival > ? ORDER BY arrival"""
    facts: dict[Kind, list[str]] = {kind: [] for kind in KINDS}
    reached, has_more = dict(after), False
    for kind, taken in facts.items():
        size = 0
        with closing(db.execute(query, (project, session, kind, after[kind]))) as rows:
            for arrival, text in rows:
                if len(taken) == limit or size > _SIZE_OF_A_PAGE:
                    has_more = True
                    break
                taken.append(text)
                reached[kind], size = arrival, size + len(text)
    return Page(facts, reached if has_more else None)


def _file_under(db: Connection, sync: Sync, session: str, on_conflict: str) -> None:
    # One statement, because each waits its turn for the GIL while it holds up every other write.
    db.execute(
        f"""INSERT INTO facts (project, session, kind, id, json)
            SELECT ?, ?, json_extract(value, '$[0]'), json_extract(value, '$[1]'),
                json_extract(value, '$[2]')
            FROM json_each(?) ORDER BY key ON CONFLICT DO {on_conflict}""",
        (sync.project, session, json.dumps(sync.facts)),
    )
