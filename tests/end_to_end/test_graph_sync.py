"""What producers send is checked, kept, and read back once each."""

import json
import uuid
from urllib.parse import quote

import pytest

from tests.support.graphs import edge, event, graph, node, ref

A = node("a")
ZERO = "0001-01-01T00:00:00Z"


@pytest.fixture
def project():
    return uuid.uuid4().hex


def sync(roost, project, data, **fields):
    body = {"syncId": uuid.uuid4().hex, "projectId": project, "graph": data} | fields
    return roost.http.post("/v1/graph/sync", json=body)


def read(roost, project, **query):
    return roost.get(f"/v1/projects/{quote(project, safe='')}/graph", **query)


def ids(roost, project, **query):
    return [each["id"] for each in read(roost, project, **query)["graph"]["nodes"]]


def many(make, count):
    return [make(str(number)) for number in range(count)]


def test_facts_come_back_as_they_were_sent(roost, project):
    odd = node("a", kind=" SYSTEM ", extra={"deep": [1.5, None]}, scope={"project_id": project})
    data = graph(odd, edges=[edge("a")], events=[event("a")], schema_version="swift-2.graph/v1")
    accepted = sync(roost, project, data)
    assert (accepted.status_code, accepted.json()["facts"]) == (202, 3)
    page = read(roost, project)
    assert {
        kind: page["graph"][kind] for kind in ("nodes", "edges", "events")
    }.items() <= data.items()
    assert page["graph"]["schema_version"] == "rho-local.graph/v1"
    assert page["graph"]["scope"] == {"project_id": project}
    assert (page["limits"], page["pagination"]) == ({"perFactType": 100}, {"next_cursor": None})
    assert ids(roost, "unknown") == []


def test_a_sync_id_counts_once_in_each_project_also_after_a_kill(daemon):
    first = sync(daemon.start(), "p", graph(A), syncId="s").json()
    daemon.kill()
    again = sync(daemon.start(), "p", graph(A | {"unknown": 1}), syncId=" s ")
    repeat = {"accepted": True, "duplicate": True, "graphDigest": first["graphDigest"]}
    assert (again.status_code, again.json()) == (200, repeat)
    assert sync(daemon, "p", graph(node("b")), syncId="s").status_code == 409
    assert sync(daemon, "q", graph(A), syncId="s").status_code == 202
    assert read(daemon, "p")["graph"]["nodes"] == read(daemon, "q")["graph"]["nodes"] == [A]


def test_a_graph_may_have_no_facts(roost, project):
    accepted = sync(roost, project, graph(nodes=None))
    assert (accepted.status_code, "facts" in accepted.json()) == (202, False)


def test_the_latest_fact_with_an_id_replaces_the_others(roost, project):
    one, two = (node("a", attributes={"n": n}) for n in "12")
    sync(roost, project, graph(one, node("b")), sessionId="first", syncId="old")
    sync(roost, project, graph(node("c"), two), sessionId="second")
    sync(roost, project, graph(one, node("b")), sessionId="third", syncId="old")
    assert read(roost, project)["graph"]["nodes"] == [two, node("b"), node("c")]
    for session in ("first", "third"):
        assert read(roost, project, sessionId=session)["graph"]["nodes"] == [one, node("b")]
    assert ids(roost, project, sessionId="second") == ["c", "a"]


def test_the_cursor_gives_each_fact_once_while_more_arrive(roost, project):
    edges = many(lambda id: edge(id, "0", "0"), 9)
    sync(roost, project, graph(*many(node, 3), edges=edges))
    seen, cursor = {"nodes": [], "edges": []}, ""
    for number in range(5):
        assert cursor is not None
        page = read(roost, project, limit=2, cursor=cursor)
        cursor = page["pagination"]["next_cursor"]
        for kind, found in seen.items():
            found += [each["id"] for each in page["graph"][kind]]
        if number == 2:
            sync(roost, project, graph(node("0"), node("!late")))
    assert (seen, cursor) == ({"nodes": [*"012", "!late"], "edges": [*"012345678"]}, None)


def test_a_page_of_large_facts_ends_early_and_goes_on(roost, project):
    for id in "abcdef":
        sync(roost, project, graph(node(id, attributes={"note": "x" * 1_000_000})))
    cursor = read(roost, project, limit=9999)["pagination"]["next_cursor"]
    assert (ids(roost, project), ids(roost, project, cursor=cursor)) == ([*"abcde"], ["f"])
    assert read(roost, "unknown", limit=9999)["limits"] == {"perFactType": 250}


@pytest.mark.parametrize("project", ["a/b", "/a//b/", " x\n", "a\0b", "é" * 64, "a/graph", "%2F"])
def test_a_projects_id_may_be_any_text(roost, project):
    sync(roost, project, graph(node(project), node(f"{project}\0")))
    assert ids(roost, project) == [project, f"{project}\0"]


@pytest.mark.parametrize(
    "target",
    [
        f"{'é' * 65}/graph",
        "p/graph?limit=0",
        "p/graph?limit=1.5",
        "p/graph?cursor=1",
        f"p/graph?sessionId={'x' * 129}",
    ],
)
def test_a_bad_read_is_refused(roost, target):
    assert roost.http.get(f"/v1/projects/{target}").status_code == 400


@pytest.mark.parametrize(
    ("fields", "place"),
    [
        ({"syncId": " "}, "syncId"),
        ({"syncId": "é" * 129}, "syncId"),
        ({"projectId": ""}, "projectId"),
        ({"projectId": "x" * 129}, "projectId"),
        ({"sessionId": "x" * 129}, "sessionId"),
        ({"graph": None}, "graph"),
        ({"other": 1}, "other"),
    ],
)
def test_a_bad_envelope_is_refused_by_name(roost, fields, place):
    refused = sync(roost, "p", graph(), **fields)
    assert (refused.status_code, f": {place}: " in refused.json()["error"]) == (400, True)


@pytest.mark.parametrize(
    ("data", "place"),
    [
        (graph(schema_version="Rho.graph/v1"), ".schema_version"),
        (graph(schema_version="rho.graph/v1\n"), ".schema_version"),
        (graph(generated_at=None), ".generated_at"),
        (graph(generated_at=ZERO), ".generated_at"),
        (graph(*many(node, 251)), ".nodes"),
        (graph(A, edges=many(edge, 501)), ".edges"),
        (graph(A, events=many(event, 501)), ".events"),
        (graph(A, edges=many(edge, 450), events=many(event, 450)), ""),
        (graph(None), ".nodes[0]"),
        (graph(node(" ")), ".nodes[0].id"),
        (graph(A, A), ".nodes[1].id"),
        (graph(node("a", kind="thing")), ".nodes[0].kind"),
        (graph(node("a", created_at=ZERO)), ".nodes[0].created_at"),
        (graph(node("a", effective_at="yesterday")), ".nodes[0].effective_at"),
        (graph(node("a", attributes={"n": 1})), ".nodes[0].attributes.n"),
        (graph(node("a", provenance=None)), ".nodes[0].provenance"),
        (graph(node("a", provenance={"producer": " "})), ".nodes[0].provenance.producer"),
        (
            graph(node("a", provenance={"producer": "p", "evidence": [{"uri": ""}]})),
            ".nodes[0].provenance.evidence[0].uri",
        ),
        (graph(A, edges=[edge("e", kind="depends-on")]), ".edges[0].kind"),
        (graph(A, edges=[edge("e", to=ref("a") | {"kind": ""})]), ".edges[0].to.kind"),
        (graph(A, edges=[edge("e", "b")]), ".edges[0].from.id"),
        (graph(A, edges=[edge("e", "a", "b")]), ".edges[0].to.id"),
        (graph(A, edges=[edge("e"), edge("e")]), ".edges[1].id"),
        (graph(A, events=[event("v", type="seen")]), ".events[0].type"),
        (graph(A, events=[event("v", occurred_at=None)]), ".events[0].occurred_at"),
        (graph(A, events=[event("v", "b")]), ".events[0].subject.id"),
        (graph(A, events=[event("v"), event("v")]), ".events[1].id"),
        (graph(scope={"tenant_id": "t"}), ".scope.tenant_id"),
        (graph(A, events=[event("v", scope={"tenant_id": "t"})]), ".events[0].scope.tenant_id"),
        (graph(A, edges=[edge("e", attributes={"url": ""})]), ".edges[0].attributes"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_graph_that_breaks_a_rule_is_refused_by_place_and_leaves_nothing(
    roost, project, data, place
):
    refused = sync(roost, project, data, syncId="s")
    assert (refused.status_code, f": graph{place}: " in refused.json()["error"]) == (400, True)
    assert (ids(roost, project), sync(roost, project, graph(), syncId="s").status_code) == ([], 202)


@pytest.mark.parametrize(
    ("keys", "status"),
    [
        (["Prompt", "profile", "prefix", "API-KEY", "apikey", "file_SHA256", "SAST_source"], 400),
        (["sast_source", "path_sha256", "file_count", "url_digest", "model_tokens", "status"], 202),
    ],
)
def test_sensitive_attribute_keys_are_refused(roost, project, keys, status):
    for key in keys:
        data = graph(node("a", attributes={key: "password"}))
        assert sync(roost, project, data).status_code == status


def test_a_foreign_scope_is_a_conflict_in_its_turn_among_the_rules(roost, project):
    foreign = node("a", scope={"project_id": "other"})
    assert sync(roost, project, graph(foreign, scope={"tenant_id": "t"})).status_code == 409
    assert sync(roost, project, graph(scope={"project_id": "other"})).status_code == 409
    assert sync(roost, project, graph(foreign, edges=[edge("e", "b")])).status_code == 400


def test_a_graph_at_every_limit_is_taken_and_a_larger_body_is_413(roost, project):
    data = graph(A, *many(node, 249), edges=many(edge, 500), events=many(event, 150))
    assert sync(roost, project, data).json()["facts"] == 900
    assert sync(roost, project, graph(padding="x" * 2**20)).status_code == 413


def test_a_deeply_nested_unknown_field_cannot_spoil_its_project(roost, project):
    body = json.dumps({"syncId": "s", "projectId": project, "graph": graph(node("a", deep=0))})
    nested = body.replace('"deep": 0', f'"deep": {"[" * 700}{"]" * 700}')
    assert roost.http.post("/v1/graph/sync", content=nested).status_code == 202
    assert ids(roost, project) == ["a"]
