import re
import socket
import zipfile
from contextlib import ExitStack
from pathlib import Path

import pytest

from tests.support.archives import HOST, digest_of, write_archive
from tests.support.opentool import refusal
from tests.support.waiting import until

PADDING = {"padding": "x" * 3_000_000}


def is_halfway(name, payload):
    return payload.get("downloadedBytes", 0) > 0


def staged(roost):
    return list((roost.home / "staging").iterdir())


def test_the_stages_come_in_order_and_a_second_pull_downloads_nothing(api, hub):
    name = hub.publish(PADDING)
    size, digest = hub.file(name).stat().st_size, digest_of(hub.file(name))
    body = hub.reference(name, "redirected") | {"client": "embedded"}
    start, *downloading, verifying, registering, (last, done) = api.frames("/servers/pull", body)
    assert start == ("start", {"stage": "resolving", "ref": f"redirected/{name}:1.0.0"})
    assert [each["percent"] for _, each in downloading] == sorted(
        e["percent"] for _, e in downloading
    )
    assert downloading[-1] == (
        "data",
        {"stage": "downloading", "downloadedBytes": size, "totalBytes": size, "percent": 100},
    )
    assert verifying == ("data", {"stage": "verifying", "digest": digest})
    assert (registering, last, done["stage"]) == (
        ("data", {"stage": "registering"}),
        "done",
        "ready",
    )
    source = done["server"]["source"]
    assert (source["kind"], source["registry"], source["artifactDigest"]) == (
        "hub",
        hub.url,
        digest,
    )

    resolve, download, _ = hub.requests(name)
    assert resolve["path"].endswith(f"/resolve?os={HOST.os}&arch={HOST.arch}&abi={HOST.abi}")
    assert resolve["headers"]["X-AgentOS-Client"] == "embedded"
    assert download["headers"]["Accept"] == "application/vnd.opentool.ots"

    respelled = body | {"registry": hub.url.upper() + "/", "name": name.upper()}
    assert api.frames("/servers/pull", respelled) == [start, ("done", done)]
    assert len(hub.requests(name)) == 4


def test_a_manifest_may_have_the_customary_prefix(api, hub):
    name = hub.publish()
    write_archive(hub.file(name), name=f"OpenTool-Server-{name}")
    assert api.frames("/servers/pull", hub.reference(name))[-1][1]["server"]["name"] == name


@pytest.mark.parametrize(
    ("namespace", "code", "retryable"),
    [
        *((each, "TOOL_VERSION_NOT_FOUND", False) for each in ("no-tool", "unpublished", "yanked")),
        ("deprecated", "TOOL_VERSION_DEPRECATED", False),
        ("no-platform", "PLATFORM_NOT_SUPPORTED", False),
        ("private", "TOOL_PRIVATE", False),
        ("no-hub", "HUB_UNAVAILABLE", False),
        *(
            (each, "HUB_UNAVAILABLE", True)
            for each in ("throttled", "down", "gateway", "garbled", "incomplete", "expired")
        ),
        *(
            (f"other-{each}", "HUB_INVALID_RESPONSE", True)
            for each in ("tool", "version", "platform")
        ),
        *(
            (f"bad-{each}", "HUB_INVALID_RESPONSE", True)
            for each in ("digest", "id", "size", "media-type")
        ),
        *(
            (each, "ARTIFACT_DOWNLOAD_FAILED", True)
            for each in ("bad-url", "gone", "redirect-loop", "bad-redirect", "cut")
        ),
        ("too-short", "ARTIFACT_SIZE_MISMATCH", True),
        ("too-long", "ARTIFACT_SIZE_MISMATCH", True),
        ("wrong-digest", "ARTIFACT_DIGEST_MISMATCH", True),
        ("too-large", "ARTIFACT_INVALID", False),
    ],
)
def test_each_fault_of_a_hub_has_its_code_and_leaves_nothing(
    roost, api, hub, namespace, code, retryable
):
    before = api.get("/servers/list")
    name, error = api.frames("/servers/pull", hub.reference(hub.publish(), namespace))[-1]
    assert (name, error["code"], error["retryable"]) == ("error", code, retryable)
    assert (api.get("/servers/list"), staged(roost)) == (before, [])


@pytest.mark.parametrize(
    ("content", "code"),
    [
        ({"files": {"../escaped": ""}}, "ARTIFACT_INVALID"),
        ({"name": "another"}, "ARTIFACT_INVALID"),
        ({"tag": "2.0.0"}, "ARTIFACT_INVALID"),
        ({"os": "windows"}, "PLATFORM_NOT_SUPPORTED"),
        ({"abi": "other"}, "PLATFORM_NOT_SUPPORTED"),
    ],
)
def test_an_artifact_that_is_not_what_was_asked_for_is_refused(roost, api, hub, content, code):
    _, error = api.frames("/servers/pull", hub.reference(hub.publish(**content)))[-1]
    assert (error["code"], error["retryable"], staged(roost)) == (code, False, [])


def test_a_hub_that_changes_a_version_is_refused_before_the_download(api, hub):
    name = hub.publish()
    api.frames("/servers/pull", hub.reference(name))
    write_archive(hub.file(name), {"more": ""}, name=name)
    _, error = api.frames("/servers/pull", hub.reference(name))[-1]
    assert (error["code"], len(hub.downloads(name))) == ("ARTIFACT_SOURCE_CONFLICT", 1)


def test_errors_carry_the_hubs_request_id_or_come_before_the_stream(api, hub):
    assert api.frames("/servers/pull", hub.reference("unknown"))[-1][1]["requestId"] == "req-1"
    response = api.http.post("/servers/pull", json=hub.reference("a") | {"version": "latest"})
    assert refusal(response)[:2] == (400, "INVALID_TOOL_REFERENCE")


def test_a_hub_that_is_down_is_named(api, hub):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        registry = f"http://127.0.0.1:{unused.getsockname()[1]}"
        _, error = api.frames("/servers/pull", hub.reference("a") | {"registry": registry})[-1]
    assert (error["code"], registry in error["message"]) == ("HUB_UNAVAILABLE", True)


def test_a_store_that_refuses_the_file_is_a_failure_to_register(roost, api, hub):
    name = hub.publish()
    (roost.home / f"artifacts/{digest_of(hub.file(name))[7:]}.ots/in-the-way").mkdir(parents=True)
    _, error = api.frames("/servers/pull", hub.reference(name))[-1]
    assert (error["code"], error["retryable"]) == ("REGISTER_FAILED", True)


def test_hanging_up_cancels_and_leaves_nothing(roost, api, hub):
    before, name = api.get("/servers/list"), hub.publish(PADDING)
    with api.stream("/servers/pull", hub.reference(name, "held")) as events:
        events.until(is_halfway)
        assert staged(roost)
    until(lambda: not hub.downloads(name)[0]["open"] and not staged(roost))
    assert api.get("/servers/list") == before
    hub.release(name)
    assert api.frames("/servers/pull", hub.reference(name, "held"))[-1][0] == "done"


def test_pulls_of_one_version_share_a_download_that_outlasts_the_first(api, hub):
    name = hub.publish(PADDING)
    with ExitStack() as first, ExitStack() as others:
        streams = [
            stack.enter_context(api.stream("/servers/pull", hub.reference(name, "held")))
            for stack in (first, others, others)
        ]
        for events in streams:
            events.until(is_halfway)
        first.close()
        hub.release(name)
        second, third = (list(events)[-1] for events in streams[1:])
    assert (second[0], second, len(hub.requests(name))) == ("done", third, 2)


def test_a_killed_daemon_leaves_no_part_of_a_download(daemon, hub):
    api = daemon.start().opentool
    with api.stream("/servers/pull", hub.reference(hub.publish(PADDING), "held")) as events:
        events.until(is_halfway)
        daemon.kill()
    assert staged(daemon)
    assert (daemon.start().opentool.get("/servers/list"), staged(daemon)) == ([], [])


def test_memory_stays_flat_for_a_gigabyte(daemon, hub):
    def peak():
        status = Path(f"/proc/{daemon.process.pid}/status").read_text()
        return int(re.search(r"VmHWM:\s+(\d+) kB", status)[1]) * 1024

    api, name = daemon.start().opentool, hub.publish()
    api.frames("/servers/pull", hub.reference(hub.publish(PADDING)))
    before = peak()
    try:
        with zipfile.ZipFile(hub.file(name), "a") as archive, archive.open("large", "w") as file:
            file.writelines(bytes(1_000_000) for _ in range(1000))
        server = api.frames("/servers/pull", hub.reference(name))[-1][1]["server"]
        api.http.delete(f"/servers/{server['id']}")
    finally:
        hub.file(name).unlink()
    assert (server["size"] > 10**9, peak() - before < 30_000_000) == (True, True)
