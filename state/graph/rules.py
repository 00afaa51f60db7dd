"""What a synced graph must keep to as a whole. The order of the checks is Rho's."""

import re
from collections.abc import Iterator

from ..errors import GraphConflict, Malformed
from .records import Edge, Event, Fact, Graph, Ref

MOST = {"nodes": 250, "edges": 500, "events": 500}
MOST_FACTS = 900

_SENSITIVE = re.compile(
    "content|prompt|secret|credential|password|api[_-]?key|query|reason|url|path|command|provider"
    "|model|repository|branch|commit|source|target|message|evidence|element|file|fix",
    re.IGNORECASE,
)
_HARMLESS_KEY = "sast_source"
_HARMLESS_ENDINGS = ("_sha256", "_digest", "_count", "_token", "_tokens")


def check(graph: Graph, project: str) -> None:
    for kind, most in MOST.items():
        if (count := len(getattr(graph, kind) or ())) > most:
            raise Malformed(f"graph.{kind}: has {count:,} items, and may have {most}")
    facts = {f"graph.{kind}[{index}]": fact for kind, index, fact in graph.facts()}
    if len(facts) > MOST_FACTS:
        raise Malformed(f"graph: has {len(facts):,} facts, and may have {MOST_FACTS}")
    _check_ids(facts, nodes={node.id for node in graph.nodes or ()})

    scopes = {"graph": graph.scope} | {place: fact.scope for place, fact in facts.items()}
    for place, scope in scopes.items():
        if scope.project_id not in ("", project):
            raise GraphConflict(f"{place}.scope.project_id: must be the sync's projectId")
    for place, scope in scopes.items():
        if scope.tenant_id:
            raise Malformed(f"{place}.scope.tenant_id: must be empty in a portable graph")
    for place, fact in facts.items():
        _check_attributes(place, fact)


def _check_ids(facts: dict[str, Fact], nodes: set[str]) -> None:
    first_places: dict[tuple[type, str], str] = {}
    for place, fact in facts.items():
        if (first := first_places.setdefault((type(fact), fact.id), place)) != place:
            raise Malformed(f"{place}.id: is also the id of {first}")
        for name, ref in _refs(fact):
            if ref.id not in nodes:
                raise Malformed(f"{place}.{name}.id: must be the id of a node in this graph")


def _refs(fact: Fact) -> Iterator[tuple[str, Ref]]:
    if isinstance(fact, Edge):
        yield from (("from", fact.from_), ("to", fact.to))
    elif isinstance(fact, Event):
        yield "subject", fact.subject


def _check_attributes(place: str, fact: Fact) -> None:
    for key in () if isinstance(fact, Event) else fact.attributes:
        is_harmless = key == _HARMLESS_KEY or key.endswith(_HARMLESS_ENDINGS)
        if not is_harmless and (word := _SENSITIVE.search(key)):
            raise Malformed(
                f'{place}.attributes: the key {key[:80]!r} has "{word[0]}", so it may hold '
                "sensitive text; send a digest under a key that ends in _sha256"
            )
