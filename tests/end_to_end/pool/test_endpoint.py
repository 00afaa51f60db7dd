"""`/mcp` and `roost mcp`: names, resources, prompts, sessions, and clients that vanish."""

import json
import subprocess
from contextlib import ExitStack, closing

import mcp_types as types
import psutil
import pytest
import trio
from mcp import MCPError

from tests.support.daemon import Daemon, tool
from tests.support.mcp import SDK_WARNINGS, official_client, open_mcp_session, text_of, unruly_mcp
from tests.support.opentool import unruly
from tests.support.waiting import eventually, until

pytestmark = SDK_WARNINGS

EVERY_CLIENT = pytest.mark.parametrize(
    "options",
    [
        {"mode": mode, "bridged": bridged}
        for mode in ("auto", "legacy")
        for bridged in (False, True)
    ],
    ids=["2026", "2026-bridged", "2025", "2025-bridged"],
)


@pytest.fixture(scope="module")
def roost(tmp_path_factory):
    tools = {
        "a": unruly_mcp("--scheme", "own"),
        "b": unruly_mcp(),
        "c": unruly_mcp(),
        "open": unruly(),
        "plain": tool(["sleep", "300"]),
        "broken": unruly_mcp("--crash-if", "/"),
    }
    with closing(Daemon(tmp_path_factory.mktemp("roost"))) as daemon:
        yield daemon.start({"tools": tools})


@EVERY_CLIENT
async def test_the_official_client_gets_the_whole_pool(roost, options):
    async with official_client(roost, **options) as client:
        names = {tool.name for tool in (await client.list_tools()).tools}
        assert {name.partition("__")[0] for name in names} == {"a", "b", "c", "open"}
        for name in ("a__echo", "open__echo"):
            assert (await client.call_tool(name, {"value": {"é": 1}})).structured_content == {
                "é": 1
            }
        progress = []

        async def note(done, total, message):
            progress.append(done)

        await client.call_tool("a__count", {"to": 3}, progress_callback=note)
        await eventually(lambda: sorted(progress) == [1, 2, 3])
        [message] = (await client.get_prompt("b__greet", {"who": "Ada"})).messages
        assert message.content.text == "Greet Ada"
        [content] = (await client.read_resource("own://café")).contents
        assert content.text.startswith("own://café from")
        reference = types.PromptReference(name="b__greet")
        completed = await client.complete(reference, {"name": "who", "value": ""})
        assert "greet" in completed.completion.values
        with pytest.raises(MCPError, match="broken is not running: exited with status 1"):
            await client.call_tool("broken__echo")


@EVERY_CLIENT
async def test_the_official_clients_cancel_reaches_the_tool(roost, options):
    async with official_client(roost, **options) as client:
        await client.call_tool("c__echo")
        before = roost.log_of("c")
        async with trio.open_nursery() as calls:
            calls.start_soon(client.call_tool, "c__answer_late")
            await eventually(lambda: "waiting" in roost.log_of("c").removeprefix(before))
            calls.cancel_scope.cancel()
        await eventually(lambda: "was told" in roost.log_of("c").removeprefix(before))


@pytest.mark.parametrize("bridged", [False, True])
async def test_a_client_with_no_handshake_hears_of_changes(roost, bridged):
    async with official_client(roost, bridged=bridged) as client:
        await client.list_tools()
        wanted = {"tools_list_changed": True, "resource_subscriptions": ["own://x"]}
        async with client.listen(**wanted) as events:
            await client.call_tool("a__touch", {"uri": "own://x"})
            assert (await anext(events)).uri == "own://x"
            await client.call_tool("a__grow", {"name": f"new{bridged}"})
            assert type(await anext(events)).__name__ == "ToolsListChanged"


def test_a_uri_stays_unless_two_tools_share_its_scheme(roost, connect):
    client = connect(roost)
    uris = [each["uri"] for each in client.ask("resources/list")["resources"]]
    assert uris == ["own://first", "roost://b/memo://first", "roost://c/memo://first"]
    templates = client.ask("resources/templates/list")["resourceTemplates"]
    assert templates[2]["uriTemplate"] == "roost://c/memo://{name}"
    [part] = client.ask("resources/read", uri="roost://c/memo://x")["contents"]
    assert part == {"uri": "roost://c/memo://x", "text": f"memo://x from {roost.tool('c')['pid']}"}
    link = {"type": "resource_link", "name": "n", "uri": "own://first"}
    [shown] = client.try_call("b__verbatim", result={"content": [link]})["content"]
    assert shown["uri"] == "roost://b/own://first"
    embedded = {"type": "resource", "resource": {"uri": "own://first", "text": "b's own"}}
    [shown] = client.try_call("b__verbatim", result={"content": [embedded]})["content"]
    assert shown["resource"]["uri"] == "roost://b/own://first"
    for uri in ("memo://first", "own://missing", "other://x", "roost://open/x", "roost://no/x", ""):
        assert client.error("resources/read", uri=uri)["code"] == -32002


def test_a_subscription_outlasts_its_servers_restart_and_is_shared(roost, connect):
    first, second, uri = connect(roost), connect(roost), "roost://b/memo://watched"
    first.names()
    with first.listening() as heard, second.listening():
        for client in (first, second):
            client.ask("resources/subscribe", uri=uri)
        second.ask("resources/unsubscribe", uri=uri)
        roost.order("b", "restart")
        assert second.call("b__touch", uri="memo://watched") == {"subscribed": ["memo://watched"]}
        update = next(each for each in heard if each["method"].endswith("updated"))
        assert update["params"] == {"uri": uri}
        first.ask("resources/unsubscribe", uri=uri)
        assert second.call("b__touch", uri="") == {"subscribed": []}


def test_instructions_and_capabilities_are_given_at_the_handshake(roost, connect):
    connect(roost).names()
    greeting = connect(roost).greeting
    assert "About the functions of a:\nExpect the worst." in greeting["instructions"]
    assert greeting["capabilities"]["tools"] == {"listChanged": True}


def test_bad_requests_get_the_protocols_errors(roost, connect):
    client = connect(roost)
    assert client.error("tools/call", name="a__nothing")["code"] == -32602
    assert client.error("tools/call", name=7)["code"] == -32602
    assert client.error("tools/list", cursor="2")["code"] == -32602
    assert client.error("no/such")["code"] == -32601
    for body in (b"{", b"[]", b"\xff", b"[" * 100_000, b'{"jsonrpc": "2.0", "id": {}}'):
        response = client.http.post(
            client.url, content=body, headers={"Content-Type": "application/json"}
        )
        assert (response.status_code, "code" in response.json()["error"]) == (400, True)
    assert client.http.post(client.url, content=b" " * (32 * 1024 * 1024 + 1)).status_code == 413
    assert client.http.get(client.url, headers={"Mcp-Session-Id": ""}).status_code == 405
    client.end()
    assert client.http.post(client.url, json={}).status_code == 404


@pytest.mark.parametrize("version", ["2024-11-05", "2025-06-18", "2025-11-25"])
def test_a_plain_call_is_answered_as_the_sdks_server_would(roost, connect, version):
    def answers(content_type, params):
        body = json.dumps({"jsonrpc": "2.0", "id": "x", "method": "tools/call", "params": params})
        response = client.http.post(
            client.url, content=body, headers={"Content-Type": content_type}
        )
        lines = [line.partition("data:") for line in response.text.splitlines()]
        return [json.loads(data) for _, is_data, data in lines if is_data]

    (client := connect(roost)).http.headers["MCP-Protocol-Version"] = version
    for params in (
        {"name": "a__echo", "arguments": {"value": {"text": "é\n", "nothing": None}}},
        {"name": "open__echo", "arguments": {"value": {"nothing": None}}},
        {"name": "a__log", "arguments": {"level": "error", "text": "heard"}},
        {"name": "a__reject", "arguments": {"code": -32001, "message": "no"}},
        {"name": "a__count", "arguments": {"to": 2}, "_meta": {"progressToken": 7}},
        {"name": "a__fail", "arguments": {"message": "on purpose"}},
        {"name": "a__nothing"},
    ):
        directly = answers("application/json", params)
        assert directly[-1]["id"] == "x"
        assert directly == answers("application/json; charset=utf-8", params)


def test_tools_that_share_an_alias_go_by_their_ids(daemon, connect):
    daemon.start({"tools": {"prod": unruly(), "test": unruly()}})
    for id in ("prod", "test"):
        daemon.opentool.http.post(f"/tools/{id}/alias", params={"alias": "db"})
    daemon.order("prod", "stop")
    assert {name.partition("__")[0] for name in connect(daemon).names()} == {"test"}


def test_fifty_clients_that_vanish_leave_nothing(daemon, census):
    per_client = unruly_mcp("--pids", census.path, scope="session", idle_timeout=1)
    daemon.start({"tools": {"own": per_client, "shared": unruly_mcp(idle_timeout=0.2)}})
    process = psutil.Process(daemon.process.pid)

    def come_and_vanish(count, calls):
        with ExitStack() as stack:
            for _ in range(count):
                client = stack.enter_context(open_mcp_session(daemon))
                stack.enter_context(client.listening())
                assert [client.call(f"{name}__echo") for name in calls]
                hanging = {"name": "shared__answer_late"}
                stack.enter_context(client.begin("tools/call", **hanging))
            assert len(census.alive()) >= count * ("own" in calls)
        until(lambda: [each["state"] for each in daemon.get("/v1/tools")] == ["stopped"] * 2)
        return len(process.children(recursive=True)), process.memory_info().rss

    processes, _ = come_and_vanish(2, ["own", "shared"])
    descriptors = process.num_fds()
    after, memory = come_and_vanish(50, ["own", "shared"])
    assert (after, census.alive()) == (processes, [])
    until(lambda: process.num_fds() <= descriptors)
    assert come_and_vanish(50, ["shared"])[1] < memory * 1.05


def test_a_session_and_the_bridge_outlast_the_daemon(daemon, connect):
    client = connect(daemon.start({"tools": {"t": unruly_mcp()}}))
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([daemon.executable, "mcp"], env=daemon.env, **pipes) as bridge:

        def send(id, method, **params):
            message = {"jsonrpc": "2.0", "id": id, "method": method, "params": params}
            bridge.stdin.write(json.dumps(message).encode() + b"\r\n\n")
            bridge.stdin.flush()

        def receive(**wanted):
            return next(m for m in map(json.loads, bridge.stdout) if wanted.items() <= m.items())

        about = {"capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}
        send(1, "initialize", protocolVersion="2024-11-05", **about)
        assert receive(id=1)["result"]["protocolVersion"] == "2024-11-05"
        send(2, "resources/subscribe", uri="memo://x")
        assert receive(id=2)["result"] == {}
        send(3, "tools/call", name="t__wait", arguments={"path": "/never"})
        until(lambda: "waiting" in daemon.log_of("t"))
        daemon.kill()
        assert receive(id=3)["error"]["message"] == "the daemon stopped before it answered"
        send(4, "tools/call", name="t__echo")
        daemon.start()
        assert not receive(id=4)["result"].get("isError")
        until(lambda: client.call("t__touch", uri="memo://x")["subscribed"])
        assert receive(method="notifications/resources/updated")["params"] == {"uri": "memo://x"}
        send(5, "ping")
        output, errors = bridge.communicate()
    assert (bridge.returncode, errors, b'"id": 5' in output) == (0, b"", True)


def test_the_bridge_says_when_there_is_no_daemon(daemon):
    bridge = daemon.cli("mcp", input="")
    assert (bridge.returncode, bridge.stdout, "roost start" in bridge.stderr) == (3, "", True)


def test_the_sdk_is_not_loaded_until_it_is_needed(daemon, connect):
    daemon.start({"tools": {"t": unruly_mcp()}})

    def is_loaded():
        maps = psutil.Process(daemon.process.pid).memory_maps()
        return any("cryptography" in each.path for each in maps)

    assert not is_loaded()
    connect(daemon)
    assert is_loaded()


def test_open_streams_end_with_the_daemon(daemon, connect):
    client = connect(daemon.start({"tools": {"t": unruly_mcp()}}))
    with client.listening() as heard, client.begin("tools/call", name="t__answer_late") as said:
        until(lambda: "waiting" in daemon.log_of("t"))
        daemon.stop()
        assert [each["error"]["message"] for each in said] == [
            "the daemon stopped before it answered"
        ]
        assert not any("id" in each for each in heard)


def test_an_opentool_result_too_deep_for_structure_arrives_as_text(roost):
    with open_mcp_session(roost) as client:
        result = client.try_call("open__nested", depth=300)
    assert text_of(result).count('"in"') == 300
    assert not result["isError"]
