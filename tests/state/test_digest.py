import hashlib

import pytest

from roost.state.graph.digest import digest
from roost.state.graph.records import Graph
from roost.state.strict import structure
from roost.state.times import is_set, normalised
from tests.support.graphs import WHEN, edge, event, graph, node


def digest_of(data):
    return digest(structure(data, Graph))


def test_a_digest_is_the_one_that_go_computes():
    sent = node(
        "n1",
        created_at="2026-01-02T03:04:05.000+02:00",
        provenance={"producer": "p", "version": "", "evidence": []},
        attributes={"b": "<é>", "a": "1"},
        unknown=[1],
        **{"effective-at": WHEN, " id": "other"},
    )
    data = graph(sent, edges=[], generated_at="2026-01-02T03:04:05.500+00:00")
    assert digest_of(data) == "3cf0ed09e78ca01fb5f6c51b47e9bad9aac0e04deda6b87b5d564ad4c73a9d53"


def test_every_member_has_its_place_and_its_spelling():
    origin = {"evidence": [{"media_type": "m", "digest": "d", "uri": "u"}], "source_id": "s"}
    origin |= {"version": "v", "producer": "&\u2028\n"}
    causes = {"idempotency_key": "k", "causation_id": "b", "correlation_id": "a"}
    data = graph(
        nodes=None,
        edges=[edge("e", kind=" Contains", effective_at=WHEN, attributes={})],
        events=[event("v", provenance=origin, **causes)],
        scope={"repository_id": "r", "project_id": "p"},
    )
    end = '{"kind":"system","id":"a"}'
    text = (
        f'{{"schema_version":"rho.graph/v1","generated_at":"{WHEN}",'
        '"scope":{"project_id":"p","repository_id":"r"},"nodes":null,'
        f'"edges":[{{"id":"e","kind":" Contains","from":{end},"to":{end},"scope":{{}},'
        f'"created_at":"{WHEN}","effective_at":"{WHEN}","provenance":{{"producer":"test"}}}}],'
        f'"events":[{{"id":"v","type":"created","subject":{end},"scope":{{}},'
        f'"occurred_at":"{WHEN}","correlation_id":"a","causation_id":"b","idempotency_key":"k",'
        r'"provenance":{"producer":"\u0026\u2028\n","version":"v","source_id":"s",'
        '"evidence":[{"uri":"u","digest":"d","media_type":"m"}]}}]}'
    )
    assert digest_of(data) == hashlib.sha256(text.encode()).hexdigest()


@pytest.mark.parametrize(
    ("sent", "written"),
    [
        ("2026-01-02T03:04:50.1234567891Z", "2026-01-02T03:04:50.123456789Z"),
        ("2026-01-02T03:04:50.0000000001-00:00", "2026-01-02T03:04:50Z"),
        ("2026-01-02t03:04:50.100-00:30", "2026-01-02T03:04:50.1-00:30"),
        ("2026-02-30T03:04:05Z", None),
        ("2026-01-02T03:04:05", None),
        ("2026-01-02 03:04:05Z", None),
        ("2026-01-02T03:04:05+24:00", None),
        ("2026-01-02T24:00:00Z", None),
        ("2026-01-02", None),
    ],
)
def test_a_time_keeps_its_offset_and_nine_digits(sent, written):
    assert normalised(sent) == written


def test_the_zero_time_is_unset_in_any_zone():
    zero = ("0001-01-01T00:00:00.000Z", "0001-01-01T02:00:00+02:00")
    assert not any(map(is_set, zero))
    assert all(map(is_set, ("0001-01-01T00:00:00.000000001Z", "0001-01-01T00:00:00+02:00")))
