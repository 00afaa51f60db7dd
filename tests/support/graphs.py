"""Small valid facts, for a test to spoil in one way."""

WHEN = "2026-01-02T03:04:05Z"
ORIGIN = {"producer": "test"}


def ref(id):
    return {"kind": "system", "id": id}


def node(id, **changes):
    return {"id": id, "kind": "system", "created_at": WHEN, "provenance": ORIGIN} | changes


def edge(id, start="a", end="a", **changes):
    return node(id, kind="contains", to=ref(end)) | {"from": ref(start)} | changes


def event(id, subject="a", **changes):
    fact = {"id": id, "type": "created", "subject": ref(subject), "occurred_at": WHEN}
    return fact | {"provenance": ORIGIN} | changes


def graph(*nodes, **changes):
    return {"schema_version": "rho.graph/v1", "generated_at": WHEN, "nodes": [*nodes]} | changes
