"""A session's graph says what happened, and nothing of what was said."""

import hashlib

import pytest

from tests.support.daemon import with_model
from tests.support.model import bash, call, say, script

CHECKPOINT = "0123456789ab"


def graph_of(roost, session_id, **query):
    return roost.get(f"/v1/sessions/{session_id}/graph", **query)


def attributes(graph, entity_type):
    found = {node["id"]: node["attributes"] for node in graph["nodes"]}
    return {id: each for id, each in found.items() if each["entity_type"] == entity_type}


def sha256(text):
    return hashlib.sha256(text.encode()).hexdigest()


@pytest.fixture(scope="module")
def session(roost):
    (roost.workspace / "classified.txt").write_text("classified output")
    calls = [
        call("Read", path="classified.txt", limit=5) | {"id": "read"},
        bash("echo classified") | {"id": "shell"},
        call("classified") | {"id": "a classified id"},
    ]
    first = script([say("A classified reply"), *calls], [call("LS") | {"id": "read"}])
    session_id = roost.chat(first)["session_id"]
    for prompt in (" ", "A classified prompt"):
        roost.chat(prompt, session_id=session_id)
    return session_id


def test_requests_calls_and_verdicts_are_linked(roost, session):
    graph = graph_of(roost, session, swift_checkpoint=CHECKPOINT)
    root, request = f"rho/session/{session}", f"rho/task-request/{session}/1"
    calls = ["read", "shell", "message-1-tool-2", "message-5-tool-0"]
    assert {(e["from"]["id"], e["kind"], e["to"]["id"]) for e in graph["edges"]} == {
        (root, "references", f"swift/checkpoint/{CHECKPOINT}"),
        (root, "contains", request),
        (root, "contains", f"rho/task-request/{session}/2"),
        *((request, "contains", f"rho/tool-call/{session}/{name}") for name in calls),
        *(
            (f"rho/tool-call/{session}/{name}", "governed_by", f"rho/policy/{session}/{name}")
            for name in ("read", "shell", "message-5-tool-0")
        ),
    }
    edge_id = f"rho/edge/rho/tool-call/{session}/read/governed-by/rho/policy/{session}/read"
    assert edge_id in [edge["id"] for edge in graph["edges"]]
    for kind in ("nodes", "edges", "events"):
        ids = [fact["id"] for fact in graph[kind]]
        assert ids == sorted(set(ids))
        assert all(fact["scope"] == {"repository_id": "workspace"} for fact in graph[kind])

    events = {event["subject"]["id"]: event for event in graph["events"]}
    assert set(events) == {n["id"] for n in graph["nodes"]} - {f"swift/checkpoint/{CHECKPOINT}"}
    assert [events[root][key] for key in ("id", "type", "correlation_id", "idempotency_key")] == [
        f"rho/event/session/{session}/created",
        "created",
        session,
        f"rho/session/{session}/created",
    ]
    assert (events[request]["type"], events[request]["correlation_id"]) == ("observed", request)


def test_attributes_have_outcomes_counts_and_digests_but_no_text(roost, session):
    graph = graph_of(roost, session)
    assert "classified" not in str(graph)
    [root] = attributes(graph, "rho_session").values()
    assert (root["message_count"], root["model_sha256"]) == ("12", sha256("local/test"))
    request = attributes(graph, "task_request")[f"rho/task-request/{session}/2"]
    assert (request["content_sha256"], request["position"]) == (sha256("A classified prompt"), "10")
    calls = attributes(graph, "tool_call").values()
    assert [(each["tool_name"], each["argument_count"], each["status"]) for each in calls] == [
        ("unknown", "0", "failed"),
        ("LS", "0", "completed"),
        ("Read", "2", "completed"),
        ("Bash", "1", "failed"),
    ]
    verdicts = attributes(graph, "policy_verdict").values()
    assert [(each["allowed"], each["rule"], each["risk"]) for each in verdicts][1:] == [
        ("true", "allowed", "low"),
        ("false", "denied", "high"),
    ]


def test_it_passes_the_rules_of_sync(roost, session):
    graph = graph_of(roost, session, swift_checkpoint=CHECKPOINT)
    assert roost.post("/v1/graph/sync", syncId="s", projectId="p", graph=graph).status_code == 202
    assert roost.get("/v1/projects/p/graph")["graph"]["nodes"] == graph["nodes"]


def test_a_call_that_waits_is_pending(roost):
    session_id = roost.detach(script([bash("true")]), approvals=True)
    roost.wait_phase(session_id, "approval")
    [waiting] = attributes(graph_of(roost, session_id), "tool_call").values()
    roost.cancel(session_id)
    assert waiting["status"] == "pending"


def test_a_long_session_gives_the_same_bytes_after_a_restart(daemon, model):
    session_id = daemon.start(with_model(model)).chat(script([call("LS")] * 600))["session_id"]
    path = (
        f"/v1/sessions/{session_id}/graph?swift_checkpoint={'f' * 12}&swift_checkpoint={'0' * 12}"
    )
    before = daemon.http.get(path)
    statuses = [each["status"] for each in attributes(before.json(), "tool_call").values()]
    daemon.stop()
    assert (statuses, daemon.start().http.get(path).content) == (
        ["completed"] * 600,
        before.content,
    )


def test_checkpoints_go_by_either_name_and_count_once(roost, session):
    query = {"swift_checkpoint": [CHECKPOINT] * 63, "trace_checkpoint": "f" * 12, "repository": "é"}
    graph = graph_of(roost, session, **query)
    *_, first, second = graph["nodes"]
    assert first["provenance"]["evidence"] == [{"uri": f"swift://checkpoint/{CHECKPOINT}"}]
    assert (second["provenance"]["producer"], graph["scope"]) == ("swift", {"repository_id": "é"})


@pytest.mark.parametrize(
    ("target", "status", "code"),
    [
        ("a b/graph", 400, "invalid_id"),
        (f"s/graph?repository={'é' * 129}", 400, "invalid_repository"),
        ("s/graph?repository=a%0Ab", 400, "invalid_repository"),
        ("s/graph?swift_checkpoint=0123456789AB", 400, "invalid_swift_checkpoint"),
        ("s/graph?swift_checkpoint=", 400, "invalid_swift_checkpoint"),
        ("s/graph?" + f"swift_checkpoint={CHECKPOINT}&" * 65, 400, "too_many_swift_checkpoints"),
        ("s/graph", 404, "not_found"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_bad_input_has_its_code(roost, target, status, code):
    refused = roost.http.get(f"/v1/sessions/{target}")
    assert (refused.status_code, refused.json()["code"]) == (status, code)
