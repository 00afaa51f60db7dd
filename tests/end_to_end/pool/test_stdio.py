"""What only an MCP server on stdio can do, or do wrong."""

import json
import os
import select
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import psutil
import pytest

from tests.support.daemon import Daemon
from tests.support.mcp import open_mcp_session, text_of, unruly_mcp, with_more
from tests.support.opentool import refusal
from tests.support.waiting import until

ODD = [
    {"name": "untyped", "inputSchema": {"properties": {"a": {"type": "string"}}}},
    {"name": "schemaless"},
    {"name": "lister", "inputSchema": {"type": "object"}, "outputSchema": {"type": "array"}},
    {"name": "wrong", "inputSchema": {"type": "string"}},
    {"description": "nameless"},
    {"name": "tasked", "inputSchema": {"type": "object"}, "execution": {"taskSupport": "required"}},
    "junk",
]
TYPED = {
    "name": "typed",
    "description": "Has parameters",
    "inputSchema": {
        "type": "object",
        "properties": {
            "maybe": {"anyOf": [{"type": "integer"}, {"type": "null"}]},
            "points": {"type": "array", "items": {"$ref": "#/$defs/Point"}},
        },
        "required": ["points"],
        "$defs": {"Point": {"type": "object", "properties": {"x": {"type": ["number", "string"]}}}},
    },
}


@pytest.fixture(scope="module")
def roost(tmp_path_factory):
    more = with_more(tmp_path_factory.mktemp("lists"), tools=[*ODD, TYPED])
    tools = {"t": unruly_mcp("--page", 2, *more), "node": unruly_mcp("--id-last")}
    with closing(Daemon(tmp_path_factory.mktemp("roost"))) as daemon:
        yield daemon.start({"tools": tools})


@pytest.fixture(scope="module")
def client(roost):
    with open_mcp_session(roost) as session:
        yield session


def test_no_capability_is_advertised_that_is_not_built(client):
    greeting = client.call("t__client")
    assert (greeting["capabilities"], greeting["clientInfo"]["name"]) == ({}, "roost")


def test_a_banner_goes_to_the_log(roost, client):
    client.call("t__echo")
    assert "starting\n" in roost.log_of("t")


def test_every_page_is_read_and_a_bad_entry_costs_only_itself(roost, client):
    tools = {tool["name"]: tool for tool in client.ask("tools/list")["tools"]}
    assert [name for name in tools if name.startswith("t__")][-5:] == [
        *("t__wait", "t__untyped", "t__schemaless", "t__lister", "t__typed")
    ]
    assert tools["t__typed"]["inputSchema"] == TYPED["inputSchema"]
    assert "outputSchema" not in tools["t__lister"]
    assert roost.log_of("t").count("roost: left out of its tools") == 4


def test_load_gives_a_spec_that_opentools_client_can_read(roost):
    spec = roost.opentool.get("/tools/t/load")
    assert spec["info"] == {"title": "t", "version": "1.2.3", "description": "Expect the worst."}
    point = {"type": "object", "properties": {"x": {"type": "string"}}, "required": []}
    assert spec["functions"][-1] == {
        "name": "typed",
        "description": "Has parameters",
        "parameters": [
            {"name": "maybe", "schema": {"type": "integer"}, "required": False},
            {"name": "points", "schema": {"type": "array", "items": point}, "required": True},
        ],
    }


def test_progress_comes_in_order_and_before_the_result(roost, client):
    call = {"name": "t__count", "arguments": {"to": 200}}
    *progress, reply = client.exchange("tools/call", **call, _meta={"progressToken": "mine"})
    expected = [{"progress": n, "total": 200} for n in range(1, 201)]
    assert [each["params"] for each in progress] == [
        e | {"progressToken": "mine"} for e in expected
    ]
    assert client.exchange("tools/call", **call) == [reply | {"id": reply["id"] + 1}]
    with roost.opentool.stream_call("t", "count", to=200) as frames:
        *results, last = [payload["result"] for name, payload in frames if name == "data"]
    assert (results, last["structuredContent"]) == (expected, {"counted": 200})


def test_log_messages_reach_the_log_and_a_caller_at_the_level_that_it_asked_for(roost, connect):
    (client := connect(roost)).ask("logging/setLevel", level="warning")

    def heard(level):
        call = {"name": "t__log", "arguments": {"level": level, "text": "hear me"}}
        return [each["params"] for each in client.exchange("tools/call", **call)[:-1]]

    assert (heard("info"), heard("error")) == ([], [{"level": "error", "data": "hear me"}])
    assert "info: hear me\nerror: hear me\n" in roost.log_of("t")


def test_every_kind_of_content_comes_through(roost, client):
    content = [
        {"type": "image", "data": "aGk=", "mimeType": "image/png", "annotations": {"priority": 1}},
        {"type": "audio", "data": "aGk=", "mimeType": "audio/wav"},
        {"type": "resource", "resource": {"uri": "memo://a", "blob": "aGk="}},
        {"type": "resource_link", "name": "web", "uri": "https://example.com/a"},
    ]
    result = {"content": content, "structuredContent": {"a": [None]}}
    marked = result | {"_meta": {"example.com/mark": 1}}
    assert client.try_call("t__verbatim", result=marked) == marked
    assert roost.opentool.call("t", "verbatim", result=result) == result
    assert client.try_call("t__verbatim", result={"structuredContent": {}})["content"] == []


def test_an_error_of_the_protocol_keeps_its_code_and_its_data(roost, client):
    arguments = {"code": -32050, "message": "not today"}
    error = client.error("tools/call", name="t__reject", arguments=arguments)
    assert error == arguments | {"data": {"why": "asked to"}}
    failed = roost.opentool.try_call("t", "reject", **arguments)
    assert (refusal(failed)[2], failed.json()["error"]["details"]) == (
        "not today",
        {"code": -32050},
    )


def reply(text):
    return '{"jsonrpc":"2.0","id":ID,"result":{"content":[{"type":"text","text":' + text + "}]}}"


def nested(depth):
    return "[" * depth + "]" * depth


LOG = '{"jsonrpc":"2.0","method":"notifications/message","params":{"level":"info","data":%s}}\n'
ERROR = '{"jsonrpc":"2.0","id":ID,"error":{"code":1,"message":"no","data":%s}}\n'


@pytest.mark.parametrize(
    ("written", "text"),
    [
        ("no line end " + reply('"a"') + "\n", "a"),
        ("\ufeff" + reply('"a"') + "\r\n\r\n", "a"),
        ('{"level": "info"}\n[1]\n' + reply('"a"') + "\n", "a"),
        ('Got {"jsonrpc":"2.0","id":ID,"method":"tools/call"}\n' + reply('"a"') + "\n", "a"),
        (reply(r'"cut \ud83d"') + "\n", "cut ?"),
        (reply('"a", "score": NaN') + "\n", "a"),
        (reply(f'"a", "tree": {nested(190)}') + "\n", "a"),
        (LOG % nested(300) + reply('"a"') + "\n", "a"),
    ],
)
def test_a_sloppy_reply_is_understood(client, written, text):
    assert text_of(client.try_call("t__raw", text=written)) == text


@pytest.mark.parametrize(
    ("written", "problem"),
    [
        (reply('"cut short') + "\n", "is not a valid message"),
        (reply(nested(300)) + "\n", "is not a valid message"),
        (reply(nested(20_000) + ', "score": NaN') + "\n", "is not a valid message"),
        (ERROR % nested(300), "is not a valid message"),
        (reply("7") + "\n", "is not valid MCP: content.0"),
    ],
)
def test_a_broken_reply_fails_its_call_at_once_and_no_other(roost, client, written, problem):
    assert problem in client.failure("t__raw", text=written)
    assert (client.call("t__echo"), roost.tool("t")["restarts"]) == ({}, 0)


def test_a_reply_over_the_limit_is_refused_also_when_its_id_comes_last(client):
    assert "over the limit" in client.failure("node__large", size=34_000_000)
    assert client.call("node__echo") == {}


def test_an_answer_arrives_although_the_server_exits_with_it(client):
    for _ in range(5):
        assert text_of(client.try_call("node__answer_and_exit")) == "bye"


def test_a_call_that_a_dead_server_never_read_goes_to_the_next(daemon, connect):
    client = connect(daemon.start({"tools": {"t": unruly_mcp()}}))
    os.kill(first := client.call("t__describe")["pid"], signal.SIGSTOP)
    until(lambda: psutil.Process(first).status() == psutil.STATUS_STOPPED)
    with ThreadPoolExecutor() as threads:
        unread = threads.submit(client.call, "t__describe")
        until(lambda: has_input(first))
        os.kill(first, signal.SIGKILL)
        assert unread.result()["pid"] != first


def has_input(pid):
    with closing(os.fdopen(os.open(f"/proc/{pid}/fd/0", os.O_RDONLY | os.O_NONBLOCK))) as pipe:
        return select.select([pipe], [], [], 0)[0]


def test_a_server_that_never_takes_a_call_is_not_launched_for_ever(daemon, census):
    daemon.start({"tools": {"t": unruly_mcp("--pids", census.path, "--deaf-when-ready")}})
    failed = daemon.opentool.try_call("t", "echo")
    assert ("before it took the call" in refusal(failed)[2], len(census.pids()) <= 4) == (
        True,
        True,
    )


def test_a_cancelled_call_does_not_cost_a_server_with_one_thread_its_life(
    daemon, connect, tmp_path
):
    hasty = {"probe_interval": 0.05, "probe_timeout": 0.1}
    client = connect(daemon.start({"tools": {"t": unruly_mcp("--one-thread", **hasty)}}))
    with client.begin("tools/call", name="t__wait", arguments={"path": str(tmp_path / "gate")}):
        until(lambda: "waiting" in daemon.log_of("t"))
    began = daemon.tool("t")["uptime_seconds"]
    until(lambda: not began <= (daemon.tool("t")["uptime_seconds"] or -1) < began + 1)
    (tmp_path / "gate").touch()
    assert (client.call("t__echo"), daemon.tool("t")["restarts"]) == ({}, 0)


def test_a_death_behind_a_wrapper_that_lives_on_fails_the_call(daemon, connect):
    table = unruly_mcp(probe_interval=0.05, probe_timeout=0.1)
    table["command"] = ["sh", "-c", '"$@"; sleep 300', "sh", *table["command"]]
    assert "probes in a row" in connect(daemon.start({"tools": {"t": table}})).failure("t__crash")


def test_a_secret_of_the_tools_own_stays_out_of_its_log_and_its_errors(daemon, connect):
    secret = "the-tools-own-secret"
    client = connect(daemon.start({"tools": {"t": unruly_mcp(env={"MY_TOKEN": secret})}}))
    client.call("t__log", level="info", text="x" * 7985 + secret)
    error = client.error("tools/call", name="t__reject", arguments={"code": 1, "message": secret})
    assert (error["message"], "the-tool" in daemon.log_of("t")) == ("[redacted]", False)


def test_a_changed_list_is_announced_and_saved(daemon, connect):
    client = connect(daemon.start({"tools": {"t": unruly_mcp()}}))
    client.names()
    with client.listening() as notifications:
        client.call("t__grow", name="new")
        assert client.call("t__new", a=1) == {"name": "new", "arguments": {"a": 1}}
        until(lambda: "t__new" in client.names())
        assert next(notifications)["method"] == "notifications/tools/list_changed"
    daemon.stop()
    assert "t__new" in connect(daemon.start()).names()


def test_a_changed_command_forgets_what_was_learnt(daemon, connect, tmp_path):
    connect(daemon.start({"tools": {"t": unruly_mcp()}})).names()
    daemon.stop()
    (lists := tmp_path / "lists").mkdir()
    daemon.start({"tools": {"t": unruly_mcp(*with_more(lists, tools=[TYPED]))}})
    assert "t__typed" in connect(daemon).names()


def test_a_program_that_speaks_no_mcp_is_ended_and_says_why(daemon):
    silent = {"protocol": "mcp", "command": ["sleep", "300"], "ready_timeout": 0.3}
    status = daemon.start({"tools": {"t": silent}}).get("/v1/tools/t/functions")
    assert (status["functions"], status["status"]["state"]) == (None, "failed")
    assert "no answer in MCP" in status["status"]["reason"]


def test_the_daemon_refuses_to_be_its_own_tool(daemon):
    itself = {"command": [str(daemon.executable), "mcp"], "env": {"ROOST_HOME": str(daemon.home)}}
    daemon.start({"tools": {"t": {"protocol": "mcp", **itself}}})
    assert "is this very daemon" in json.dumps(daemon.get("/v1/tools/t/functions"))
