"""What a graph is made of. The order of the fields is part of its digest."""

from typing import Annotated, Literal

from attrs import Factory, frozen

from ..strict import Must, Tolerant, Verbatim, matching
from ..times import Time, is_set

Kind = Literal["nodes", "edges", "events"]
KINDS: tuple[Kind, ...] = ("nodes", "edges", "events")


def _one_of(*names: str) -> Must:
    """Not a `Literal`, because the spelling that was sent goes into the digest."""
    be = f"one of {', '.join(names)}"
    return Must(be, lambda name: name.strip().lower() in names, {"enum": list(names)})


_Filled = Annotated[str, Must("more than white space", str.strip, {"minLength": 1})]
_Moment = Annotated[Time, Must("other than the zero time", is_set)]
_NodeKind = Annotated[
    str, _one_of("system", "knowledge", "execution", "policy", "quality", "operations")
]
_EdgeKind = Annotated[
    str, _one_of("contains", "depends_on", "references", "produced", "governed_by", "validated_by")
]
_EventType = Annotated[str, _one_of("created", "updated", "transitioned", "observed", "deleted")]
_Version = Annotated[str, matching(r"[a-z0-9-]+\.graph/v1", 'like "rho.graph/v1"')]


@frozen
class Scope(Tolerant):
    tenant_id: str = ""
    project_id: str = ""
    repository_id: str = ""


@frozen
class Ref(Tolerant):
    kind: _NodeKind
    id: _Filled


@frozen
class Evidence(Tolerant):
    uri: _Filled
    digest: str = ""
    media_type: str = ""


@frozen
class Provenance(Tolerant):
    producer: _Filled
    version: str = ""
    source_id: str = ""
    evidence: list[Evidence] = Factory(list)


@frozen(kw_only=True)
class Node(Verbatim):
    id: _Filled
    kind: _NodeKind
    scope: Scope = Scope()
    created_at: _Moment
    effective_at: Time | None = None
    provenance: Provenance
    attributes: dict[str, str] = Factory(dict)


@frozen(kw_only=True)
class Edge(Verbatim):
    id: _Filled
    kind: _EdgeKind
    from_: Ref
    to: Ref
    scope: Scope = Scope()
    created_at: _Moment
    effective_at: Time | None = None
    provenance: Provenance
    attributes: dict[str, str] = Factory(dict)


@frozen(kw_only=True)
class Event(Verbatim):
    id: _Filled
    type: _EventType
    subject: Ref
    scope: Scope = Scope()
    occurred_at: _Moment
    correlation_id: str = ""
    causation_id: str = ""
    idempotency_key: str = ""
    provenance: Provenance


Fact = Node | Edge | Event


@frozen
class Graph(Tolerant):
    schema_version: _Version
    generated_at: _Moment
    scope: Scope = Scope()
    nodes: list[Node] | None = None
    edges: list[Edge] | None = None
    events: list[Event] | None = None

    def facts(self) -> list[tuple[Kind, int, Fact]]:
        """Each with its array, and its index there."""
        return [
            (kind, index, fact)
            for kind in KINDS
            for index, fact in enumerate(getattr(self, kind) or ())
        ]
