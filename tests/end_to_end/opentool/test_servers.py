"""Import, export, alias, delete and reconcile."""

import os
import re
import uuid

import pytest

from tests.support.archives import HOST, digest_of, link, write_archive
from tests.support.opentool import refusal, succeeded

from .conftest import HOST_TOKEN


def archive(tmp_path, files=None, **fields):
    name = uuid.uuid4().hex
    return write_archive(tmp_path / f"{name}.ots", files, **{"name": name} | fields)


def files_of(roost):
    return sorted(
        path for folder in ("artifacts", "staging") for path in (roost.home / folder).iterdir()
    )


def export(api, id, folder):
    return api.http.request("GET", f"/servers/{id}/export", json={"path": str(folder)})


def reconcile(api, family, bundle="1", changes=None, **files):
    items = [
        {
            "key": key,
            "path": str(path),
            "expectedDigest": digest_of(path),
            "expectedSize": path.stat().st_size,
        }
        for key, path in files.items()
    ]
    items[-1:] = [item | (changes or {}) for item in items[-1:]]
    body = {"bundleFamily": family, "bundleId": bundle, "items": items}
    headers = {"x-opentool-host-token": HOST_TOKEN}
    return api.http.put("/servers/builtins/reconcile", json=body, headers=headers)


def test_an_imported_server_has_every_field_that_clients_need(api, tmp_path):
    path = archive(tmp_path, name="Demo", tag=None)
    server = succeeded(api.import_file(path))
    platform = {"os": HOST.os, "arch": HOST.arch, "abi": HOST.abi}
    names = {"registry": "local", "namespace": "local", "name": "Demo", "version": "latest"}
    media_type, size = "application/vnd.opentool.ots", path.stat().st_size
    assert re.fullmatch(r"\d{4}-\d\d-\d\dT[\d:]{8}\.\d{3}Z", server["createdAt"])
    assert server == {
        "schemaVersion": 2,
        "id": server["id"],
        "alias": "Demo",
        **names,
        "source": {
            "kind": "import",
            **names,
            "artifactDigest": digest_of(path),
            "artifactMediaType": media_type,
        },
        "platform": platform,
        "size": size,
        "createdAt": server["createdAt"],
        "artifact": {
            "digest": digest_of(path),
            "size": size,
            "mediaType": media_type,
            "platform": platform,
            "verifiedAt": server["createdAt"],
            "referenceCount": 1,
        },
        "policy": {"protected": False, "managedBy": "user"},
        "capabilities": {"canRun": True, "canRemove": True},
        "state": "available",
    }


def test_a_version_never_changes(roost, api, tmp_path):
    first = archive(tmp_path, name="fixed")
    id = succeeded(api.import_file(first))["id"]
    assert succeeded(api.http.post(f"/servers/{id}/alias?alias=é x"))["alias"] == "é x"
    again = succeeded(api.import_file(first))
    assert (again["id"], again["alias"]) == (id, "é x")
    before = files_of(roost)
    other = archive(tmp_path, {"more": ""}, name="fixed")
    assert refusal(api.import_file(other))[:2] == (409, "ARTIFACT_SOURCE_CONFLICT")
    assert (files_of(roost), api.server(id)["artifact"]["digest"]) == (before, digest_of(first))


def test_equal_content_is_stored_once_and_goes_with_its_last_server(roost, api, hub):
    before, name = files_of(roost), hub.publish()
    imported = succeeded(api.import_file(hub.file(name)))["id"]
    pulled = api.frames("/servers/pull", hub.reference(name))[-1][1]["server"]
    assert (pulled["artifact"]["referenceCount"], len(files_of(roost))) == (2, len(before) + 1)
    for id, removed in ((imported, False), (pulled["id"], True)):
        reply = succeeded(api.http.delete(f"/servers/{id}"))
        assert reply == {"id": id, "serverId": id, "artifactRemoved": removed}
        assert len(files_of(roost)) == len(before) + (not removed)
    assert refusal(api.http.delete(f"/servers/{imported}"))[:2] == (404, "SERVER_NOT_FOUND")


def test_a_server_cannot_be_deleted_under_even_a_stopped_tool(api, tmp_path):
    server = api.add_server(tmp_path)
    api.stop(tool := api.create(server))
    status, code, message = refusal(api.http.delete(f"/servers/{server}"))
    assert (status, code, tool in message) == (409, "SERVER_IN_USE", True)
    api.start(tool)
    api.delete(tool)
    succeeded(api.http.delete(f"/servers/{server}"))


def test_export_copies_the_bytes_and_a_name_stays_text(api, tmp_path):
    path = archive(tmp_path, name="../$(id);a", tag="../../b")
    id, folder = succeeded(api.import_file(path))["id"], tmp_path / "new/folder"
    for _ in range(2):
        assert succeeded(export(api, id, folder))["id"] == id
    [copy] = folder.iterdir()
    assert copy.name == f"local-..%2F$(id);a-..%2F..%2Fb-{HOST.os}-{HOST.arch}.ots"
    assert copy.read_bytes() == path.read_bytes()
    assert refusal(export(api, id, path / "below"))[2].endswith("Not a directory")
    long = api.add_server(tmp_path, name="長" * 200)
    assert succeeded(export(api, long, folder))["path"].startswith(f"{folder}/local-長")


def test_a_lost_artifact_shows_as_broken_until_it_is_added_again(roost, api, tmp_path):
    path = archive(tmp_path)
    id = succeeded(api.import_file(path))["id"]
    stored = roost.home / f"artifacts/{digest_of(path)[7:]}.ots"
    stored.write_bytes(path.read_bytes()[::-1])
    assert refusal(export(api, id, tmp_path / "out"))[:2] == (409, "SERVER_UNAVAILABLE")
    assert list((tmp_path / "out").iterdir()) == []
    stored.write_bytes(b"cut short")
    assert api.server(id)["state"] == "broken"
    stored.unlink()
    assert (api.server(id)["state"], api.server(id)["capabilities"]["canRun"]) == ("broken", False)
    assert refusal(api.http.post(f"/tools/create?serverId={id}"))[:2] == (409, "SERVER_UNAVAILABLE")
    assert succeeded(api.import_file(path))["state"] == "available"


@pytest.mark.parametrize(
    ("make", "status", "code"),
    [
        (lambda folder: folder / "missing", 404, "FILE_NOT_FOUND"),
        (lambda folder: folder, 400, "INVALID_REQUEST"),
        (lambda folder: os.mkfifo(folder / "pipe") or folder / "pipe", 400, "INVALID_REQUEST"),
        (lambda folder: __file__, 400, "INVALID_REQUEST"),
        (lambda folder: archive(folder, {"../../escaped": ""}), 400, "INVALID_REQUEST"),
        (lambda folder: archive(folder, {link("build/up"): "../.."}), 400, "INVALID_REQUEST"),
        (lambda folder: archive(folder, run={"entrypoint": "a/b"}), 422, "ARTIFACT_INVALID"),
        (lambda folder: archive(folder, os="windows"), 422, "PLATFORM_MISMATCH"),
        (lambda folder: "a\0b", 400, "INVALID_REQUEST"),
    ],
)
def test_a_bad_import_is_refused_and_leaves_nothing(roost, api, tmp_path, make, status, code):
    before = files_of(roost), api.get("/servers/list")
    assert refusal(api.import_file(make(tmp_path)))[:2] == (status, code)
    assert (files_of(roost), api.get("/servers/list")) == before


@pytest.mark.parametrize(
    ("method", "path", "cause"),
    [
        ("POST", "/servers/import", "invalid request body"),
        ("GET", "/servers/x/export", "invalid request body"),
        ("POST", "/servers/x/alias?", "alias: is missing"),
        ("POST", "/servers/build?name=x", "opentoolfile: is missing"),
        ("POST", "/servers/build?opentoolfile=x&name=", "name: is missing"),
        ("POST", "/servers/pull", "invalid request body"),
        ("POST", "/tools/create", "serverId: is missing"),
    ],
)
def test_a_request_that_lacks_something_says_what(api, method, path, cause):
    status, code, message = refusal(api.http.request(method, path))
    assert (status, code, cause in message) == (400, "INVALID_REQUEST", True)


def test_builtins_are_created_updated_and_retired(api, tmp_path):
    a, b, newer_a = archive(tmp_path), archive(tmp_path, os="any"), archive(tmp_path, tag="2")
    first = succeeded(reconcile(api, "life", a=a, b=b))
    ids = {each["source"]["builtinKey"]: each["id"] for each in first["servers"]}
    assert [first[name] for name in ("created", "reused", "retired", "failed")] == [
        ["a", "b"],
        [],
        [],
        [],
    ]
    assert api.server(ids["a"])["policy"] == {"protected": True, "managedBy": "agentos-embedded"}
    assert refusal(api.http.delete(f"/servers/{ids['a']}"))[:2] == (409, "SERVER_PROTECTED")
    assert succeeded(reconcile(api, "life", "1", {"path": "/gone"}, a=a, b=b))["reused"] == [
        "a",
        "b",
    ]

    api.http.post(f"/servers/{ids['a']}/alias?alias=mine")
    second = succeeded(reconcile(api, "life", "2", a=newer_a))
    assert (second["created"], second["reused"], second["retired"]) == ([], ["a"], ["b"])
    assert [(s["id"], s["alias"], s["version"], s["state"]) for s in second["servers"]] == [
        (ids["a"], "mine", "2", "available"),
        (ids["b"], b.stem, "1.0.0", "retired"),
    ]
    assert refusal(api.http.post(f"/tools/create?serverId={ids['b']}"))[0] == 409
    assert succeeded(reconcile(api, "life", "3", b=b))["reused"] == ["b"]
    assert api.server(ids["b"])["state"] == "available"


@pytest.mark.parametrize(
    ("changes", "status", "code"),
    [
        ({"expectedDigest": "sha256:0", "expectedSize": 1}, 422, "ARTIFACT_DIGEST_MISMATCH"),
        ({"expectedSize": 1}, 422, "ARTIFACT_SIZE_MISMATCH"),
        ({"path": "/no/such/file"}, 404, "FILE_NOT_FOUND"),
        ({"key": "a"}, 400, "INVALID_REQUEST"),
        ({"key": " "}, 400, "INVALID_REQUEST"),
    ],
)
def test_one_bad_item_keeps_a_whole_bundle_out(roost, api, tmp_path, changes, status, code):
    succeeded(reconcile(api, "whole", a=archive(tmp_path), old=archive(tmp_path)))
    before = files_of(roost), api.get("/servers/list")
    response = reconcile(api, "whole", "2", changes, a=archive(tmp_path), b=archive(tmp_path))
    assert refusal(response)[:2] == (status, code)
    assert (files_of(roost), api.get("/servers/list")) == before


def test_a_running_tool_keeps_its_content_until_its_next_launch(api, tmp_path):
    old, new = archive(tmp_path, tag="1"), archive(tmp_path, tag="2")
    [server] = succeeded(reconcile(api, "update", a=old))["servers"]
    tool = api.create(server["id"])
    succeeded(reconcile(api, "update", "2", a=new))
    assert api.tools()[tool]["contentState"] == "updatePending"
    assert api.get(f"/tools/{tool}/load")["info"]["version"] == "1"

    api.stop(tool)
    api.start(tool)
    assert api.tools()[tool]["materializedArtifactDigest"] == digest_of(new)
    assert api.get(f"/tools/{tool}/load")["info"]["version"] == "2"

    succeeded(reconcile(api, "update", "3"))
    api.stop(tool)
    name, last = api.frames(f"/tools/{tool}/start")[-1]
    assert (name, "retired" in last["error"]) == ("error", True)
