"""A session as a graph. It has only stored facts, and text only as a digest. No I/O."""

import hashlib
import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import PurePath

from attrs import define

from ..records import (
    AssistantMessage,
    SessionRecord,
    StoredMessage,
    ToolCall,
    ToolResult,
    UserMessage,
    Verdict,
)
from ..times import UNSET, timestamp
from .records import Edge, Event, Evidence, Graph, Node, Provenance, Ref, Scope

# The id of a call comes from outside, and could be any text.
_PLAIN_ID = re.compile(r"(?!message-)[A-Za-z0-9_.:-]{1,128}")
_LET_THROUGH = (Verdict.ALLOWED, Verdict.APPROVED)


@define
class _Entity:
    """What a node, the one edge to it and its event are made from, when they are read."""

    id: str
    at: float
    source_id: str
    uri: str
    attributes: dict[str, str]
    parent: "_Entity | None" = None
    relation: str = "contains"
    kind: str = "execution"
    producer: str = "rho"

    @property
    def ref(self) -> Ref:
        return Ref(self.kind, self.id)

    def edge_id(self) -> str:
        assert self.parent
        return f"rho/edge/{self.parent.id}/{self.relation.replace('_', '-')}/{self.id}"

    def event_path(self) -> str:
        return f"{self.id.removeprefix('rho/')}/{'observed' if self.parent else 'created'}"


class Projection:
    """Give it the messages in order, `sort` it, and read its facts."""

    def __init__(
        self,
        record: SessionRecord,
        repository: str,
        checkpoints: Iterable[str],
        version: str,
        risk_of: Callable[[str], str | None],
    ) -> None:
        """`risk_of` gives None for a tool that does not exist."""
        self._record = record
        self._scope = Scope(repository_id=repository or PurePath(record.cwd).name or record.cwd)
        self._version = version
        self._risk_of = risk_of
        self._request = self._session = _session(record)
        self._requests = 0
        self._call_names: set[str] = set()
        self._unanswered: dict[str, _Entity] = {}
        self._nodes = [self._session, *(_checkpoint(id, self._session) for id in set(checkpoints))]
        self._edges: list[_Entity] = []
        self._events: list[_Entity] = []

    @property
    def head(self) -> Graph:
        return Graph("rho.graph/v1", timestamp(self._record.last_used), self._scope, [], [], [])

    def add(self, stored: StoredMessage) -> None:
        match stored.message:
            case UserMessage(text) if text.strip():
                self._add_request(text, stored)
            case AssistantMessage(calls=calls):
                for index, call in enumerate(calls):
                    self._add_call(call, index, stored)
            case ToolResult(call_id) as result if call_id in self._unanswered:
                self._add_result(result, stored)

    def sort(self) -> None:
        self._nodes.sort(key=lambda entity: entity.id)
        self._edges = sorted((each for each in self._nodes if each.parent), key=_Entity.edge_id)
        own = (each for each in self._nodes if each.producer == "rho")
        self._events = sorted(own, key=_Entity.event_path)

    def nodes(self) -> Iterator[Node]:
        for entity in self._nodes:
            yield Node(
                id=entity.id,
                kind=entity.kind,
                scope=self._scope,
                created_at=timestamp(entity.at),
                effective_at=UNSET if entity.parent else timestamp(self._record.last_used),
                provenance=self._provenance(entity),
                attributes=entity.attributes | {"data_classification": "metadata_only"},
            )

    def edges(self) -> Iterator[Edge]:
        for entity in self._edges:
            assert entity.parent
            yield Edge(
                id=entity.edge_id(),
                kind=entity.relation,
                from_=entity.parent.ref,
                to=entity.ref,
                scope=self._scope,
                created_at=timestamp(entity.at),
                effective_at=UNSET,
                provenance=self._provenance(entity),
            )

    def events(self) -> Iterator[Event]:
        for entity in self._events:
            path = entity.event_path()
            yield Event(
                id=f"rho/event/{path}",
                type=path.rpartition("/")[2],
                subject=entity.ref,
                scope=self._scope,
                occurred_at=timestamp(entity.at),
                correlation_id=entity.id if entity.parent else self._record.id,
                idempotency_key=f"rho/{path}",
                provenance=self._provenance(entity),
            )

    def _provenance(self, entity: _Entity) -> Provenance:
        version = self._version if entity.producer == "rho" else ""
        return Provenance(entity.producer, version, entity.source_id, [Evidence(entity.uri)])

    def _add_request(self, text: str, stored: StoredMessage) -> None:
        self._requests += 1
        self._request = _Entity(
            f"rho/task-request/{self._record.id}/{self._requests}",
            stored.created_at,
            f"{self._record.id}:message:{stored.position}",
            f"{self._session.uri}/message/{stored.position}",
            {"entity_type": "task_request", "content_sha256": _sha256(text), **_place(stored)},
            self._session,
        )
        self._nodes.append(self._request)

    def _add_call(self, call: ToolCall, index: int, stored: StoredMessage) -> None:
        name = call.id  # Some models use the same id in every turn.
        if name in self._call_names or not _PLAIN_ID.fullmatch(name):
            name = f"message-{stored.position}-tool-{index}"
        self._call_names.add(name)
        attributes = {
            "entity_type": "tool_call",
            "tool_name": call.name if self._risk_of(call.name) else "unknown",
            "argument_count": str(len(call.parsed_arguments or {})),
            "status": "pending",
            "is_error": "false",
            **_place(stored),
        }
        id, uri = f"rho/tool-call/{self._record.id}/{name}", f"{self._session.uri}/tool-call/{name}"
        self._unanswered[call.id] = _Entity(
            id, stored.created_at, name, uri, attributes, self._request
        )
        self._nodes.append(self._unanswered[call.id])

    def _add_result(self, result: ToolResult, stored: StoredMessage) -> None:
        call = self._unanswered.pop(result.call_id)
        call.attributes["status"] = "failed" if result.is_error else "completed"
        call.attributes["is_error"] = _truth(result.is_error)
        if not result.verdict:
            return
        attributes = {
            "entity_type": "policy_verdict",
            "allowed": _truth(result.verdict in _LET_THROUGH),
            "risk": self._risk_of(call.attributes["tool_name"]) or "high",
            "confidence": "1",
            "rule": result.verdict.value,
        }
        id, origin = f"rho/policy/{self._record.id}/{call.source_id}", (call.source_id, call.uri)
        policy = _Entity(id, stored.created_at, *origin, attributes, call, "governed_by", "policy")
        self._nodes.append(policy)


def _session(record: SessionRecord) -> _Entity:
    texts = {"name": record.name, "model": record.model, "provider": record.provider}
    attributes = {
        "entity_type": "rho_session",
        "message_count": str(record.message_count),
        **{f"{key}_sha256": _sha256(text) for key, text in texts.items() if text},
        **({"agent": record.persona} if record.persona else {}),
    }
    id, uri = f"rho/session/{record.id}", f"rho://session/{record.id}"
    return _Entity(id, record.created_at, record.id, uri, attributes)


def _checkpoint(id: str, session: _Entity) -> _Entity:
    return _Entity(
        f"swift/checkpoint/{id}",
        session.at,
        id,
        f"swift://checkpoint/{id}",
        {"entity_type": "checkpoint"},
        session,
        "references",
        producer="swift",
    )


def _place(stored: StoredMessage) -> dict[str, str]:
    return {"position": str(stored.position), "temporal_precision": "recorded_time"}


def _sha256(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def _truth(value: bool) -> str:
    return "true" if value else "false"
