"""A session as a graph. It has only stored facts, and text only as a digest. No I/O."""

import hashlib
import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import PurePath

from attrs import evolve, frozen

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

# A model writes the ids and names of its calls, and could put any text there.
_IDENTIFIER = re.compile(r"[A-Za-z0-9_.:-]{1,128}")
_LET_THROUGH = (Verdict.ALLOWED, Verdict.APPROVED)


@frozen
class _Link:
    """The one edge that leads to a node."""

    parent: Node
    kind: str
    child: Node

    @property
    def id(self) -> str:
        return f"rho/edge/{self.parent.id}/{self.kind.replace('_', '-')}/{self.child.id}"


class Projection:
    """Give it the messages in order, `sort` it, and read its facts."""

    def __init__(
        self,
        record: SessionRecord,
        repository: str,
        checkpoints: Iterable[str],
        version: str,
        risk_of: Callable[[str], str],
    ) -> None:
        self._record = record
        self._scope = Scope(repository_id=repository or PurePath(record.cwd).name or record.cwd)
        self._version = version
        self._risk_of = risk_of
        self._request = self._session = self._session_node()
        self._requests = 0
        self._call_names: set[str] = set()
        self._unanswered: dict[str, tuple[Node, str]] = {}
        self._nodes = [self._session]
        self._observed = [self._session]
        self._links: list[_Link] = []
        for id in set(checkpoints):
            self._attach(self._session, "references", self._checkpoint(id))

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
        self._nodes.sort(key=lambda node: node.id)
        self._links.sort(key=lambda link: link.id)
        self._observed.sort(key=self._event_path)

    def nodes(self) -> Iterator[Node]:
        return iter(self._nodes)

    def edges(self) -> Iterator[Edge]:
        for link in self._links:
            yield Edge(
                id=link.id,
                kind=link.kind,
                from_=_ref(link.parent),
                to=_ref(link.child),
                scope=self._scope,
                created_at=link.child.created_at,
                effective_at=UNSET,
                provenance=link.child.provenance,
            )

    def events(self) -> Iterator[Event]:
        for node in self._observed:
            path = self._event_path(node)
            yield Event(
                id=f"rho/event/{path}",
                type=path.rpartition("/")[2],
                subject=_ref(node),
                scope=self._scope,
                occurred_at=node.created_at,
                correlation_id=self._record.id if node is self._session else node.id,
                idempotency_key=f"rho/{path}",
                provenance=node.provenance,
            )

    def _event_path(self, node: Node) -> str:
        return (
            f"{node.id.removeprefix('rho/')}/{'created' if node is self._session else 'observed'}"
        )

    def _session_node(self) -> Node:
        record = self._record
        node = self._node(
            f"rho/session/{record.id}",
            record.created_at,
            self._provenance(record.id, ""),
            entity_type="rho_session",
            message_count=str(record.message_count),
            model_sha256=_sha256(record.model),
            provider_sha256=_sha256(record.provider),
            agent=record.persona or "",
            name_sha256=_sha256(record.name),
        )
        return evolve(node, effective_at=timestamp(record.last_used))

    def _checkpoint(self, id: str) -> Node:
        origin = Provenance("swift", "", id, [Evidence(f"swift://checkpoint/{id}")])
        at = self._record.created_at
        return self._node(f"swift/checkpoint/{id}", at, origin, entity_type="checkpoint")

    def _add_request(self, text: str, stored: StoredMessage) -> None:
        session_id, position = self._record.id, stored.position
        self._requests += 1
        self._request = self._node(
            f"rho/task-request/{session_id}/{self._requests}",
            stored.created_at,
            self._provenance(f"{session_id}:message:{position}", f"/message/{position}"),
            entity_type="task_request",
            content_sha256=_sha256(text),
            position=str(position),
            temporal_precision="recorded_time",
        )
        self._observe(self._session, "contains", self._request)

    def _add_call(self, call: ToolCall, index: int, stored: StoredMessage) -> None:
        name = call.id  # Some models use the same id in every turn.
        if not _IDENTIFIER.fullmatch(name) or name in self._call_names or name[:8] == "message-":
            name = f"message-{stored.position}-tool-{index}"
        self._call_names.add(name)
        node = self._node(
            f"rho/tool-call/{self._record.id}/{name}",
            stored.created_at,
            self._provenance(name, f"/tool-call/{name}"),
            entity_type="tool_call",
            tool_name=call.name if _IDENTIFIER.fullmatch(call.name) else "invalid",
            argument_count=str(len(call.parsed_arguments or {})),
            status="pending",
            is_error="false",
            position=str(stored.position),
            temporal_precision="recorded_time",
        )
        self._unanswered[call.id] = node, call.name
        self._observe(self._request, "contains", node)

    def _add_result(self, result: ToolResult, stored: StoredMessage) -> None:
        call, tool = self._unanswered.pop(result.call_id)
        call.attributes["status"] = "failed" if result.is_error else "completed"
        call.attributes["is_error"] = _truth(result.is_error)
        if result.verdict:
            policy = self._node(
                f"rho/policy/{self._record.id}/{call.provenance.source_id}",
                stored.created_at,
                call.provenance,
                kind="policy",
                entity_type="policy_verdict",
                allowed=_truth(result.verdict in _LET_THROUGH),
                risk=self._risk_of(tool),
                confidence="1",
                rule=result.verdict,
            )
            self._observe(call, "governed_by", policy)

    def _observe(self, parent: Node, kind: str, child: Node) -> None:
        self._attach(parent, kind, child)
        self._observed.append(child)

    def _attach(self, parent: Node, kind: str, child: Node) -> None:
        self._nodes.append(child)
        self._links.append(_Link(parent, kind, child))

    def _provenance(self, source_id: str, path: str) -> Provenance:
        evidence = [Evidence(f"rho://session/{self._record.id}{path}")]
        return Provenance("rho", self._version, source_id, evidence)

    def _node(
        self, id: str, at: float, provenance: Provenance, kind: str = "execution", **attributes: str
    ) -> Node:
        attributes["data_classification"] = "metadata_only"
        return Node(
            id=id,
            kind=kind,
            scope=self._scope,
            created_at=timestamp(at),
            effective_at=UNSET,
            provenance=provenance,
            attributes={key: value for key, value in attributes.items() if value},
        )


def _ref(node: Node) -> Ref:
    return Ref(node.kind, node.id)


def _sha256(text: str) -> str:
    return text and hashlib.sha256(text.encode()).hexdigest()


def _truth(value: bool) -> str:
    return "true" if value else "false"
