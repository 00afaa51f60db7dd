"""The WebSocket of the whole daemon, the tree, jobs and spend."""

import os
import signal
import sys
from datetime import date

import pytest
import trio
from trio_websocket import ConnectionClosed, ConnectionRejected

from tests.support.daemon import tool, with_model
from tests.support.feeds import UPGRADE, watch
from tests.support.mcp import text_of, unruly_mcp
from tests.support.model import HANG, bash, say, script
from tests.support.opentool import succeeded, unruly
from tests.support.waiting import until

SPINNER = """
import os, time
os.fork() or os.setsid()
ballast = b'x' * 2**26
while time.process_time() < 100: pass
"""


def nodes(node):
    return [node, *(each for child in node["children"] for each in nodes(child))]


def node(daemon, name):
    return next(each for each in nodes(daemon.get("/v1/tree")) if each["name"] == name)


async def test_a_snapshot_comes_first_and_then_only_what_changes(daemon, model):
    daemon.start(with_model(model) | {"tools": {"t": tool(["sleep", "300"])}})
    earlier = daemon.chat("earlier")["session_id"]
    async with watch(daemon) as changes:
        snapshot = await changes.next()
        assert (snapshot["type"], snapshot["approvals"], snapshot["jobs"]) == ("snapshot", [], [])
        assert snapshot["sessions"] == [daemon.agent(earlier)]
        assert snapshot["daemon"]["pid"] == daemon.process.pid
        assert daemon.get("/v1/overview").items() < snapshot.items()
        assert (await changes.next()).keys() == {"type", "at"}

        session_id = daemon.detach(script([bash("true")]), approvals=True)
        approval = await changes.row("approvals", session_id=session_id)
        daemon.post(f"/v1/approvals/{approval['id']}", allow=False)
        assert await changes.removal("approvals") == [approval["id"]]

        os.kill(pid := snapshot["tools"][0]["pid"], signal.SIGKILL)
        back = await changes.row("tools", state="running", restarts=1, restarted=True)
        assert back["pid"] == daemon.tool("t")["pid"] != pid

        daemon.http.delete(f"/v1/sessions/{earlier}")
        assert await changes.removal("sessions") == [earlier]


async def test_a_stop_is_announced_after_the_last_changes(daemon, model):
    session_id = daemon.start(with_model(model)).detach(script([HANG]))
    async with watch(daemon) as changes:
        await changes.next()
        daemon.process.terminate()
        await changes.row("sessions", session_id=session_id, stop_reason="interrupted")
        with pytest.raises(ConnectionClosed) as closed:
            await changes.row("sessions", never=True)
    assert closed.value.reason.code == 1001


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"X-API-Key": ""}, 401),
        ({"X-API-Key": "wrong"}, 401),
        ({"Origin": "http://other.test"}, 403),
    ],
)
async def test_the_websocket_has_the_rules_of_every_route(roost, headers, status):
    with pytest.raises(ConnectionRejected) as refused:
        async with watch(roost, headers={"X-API-Key": roost.key} | headers):
            pass
    assert refused.value.status_code == status


async def test_what_a_client_sends_is_ignored(roost):
    async with watch(roost, "?vitals=1") as changes:
        for _ in range(100):
            await changes.socket.send_message("chatter")
        with trio.fail_after(30):
            await changes.socket.ping()
        assert [(await changes.next())["type"] for _ in range(2)] == ["snapshot", "vitals"]


async def test_a_message_over_the_limit_ends_the_connection(roost):
    async with watch(roost) as changes:
        await changes.socket.send_message("x" * 5000)
        with pytest.raises(ConnectionClosed) as closed:
            await changes.row("sessions", never=True)
    assert closed.value.reason.code == 1009


def test_a_malformed_handshake_leaves_no_traceback(daemon):
    head = daemon.start().request_head
    for sent in (
        head("GET", "/v1/events", **UPGRADE, Sec_WebSocket_Protocol="é"),
        head("GET", "/v1/events", **UPGRADE) + b"\x81\x80\0\0\0\0",
    ):
        with daemon.connect() as connection:
            connection.sendall(sent)
            assert b"HTTP/1.1 5" not in connection.recv(1000)
    for key in ("", "wrong"):
        reply = daemon.opentool.http.get("/version", headers=UPGRADE | {"x-opentool-api-key": key})
        assert (reply.is_client_error, reply.headers["Connection"]) == (True, "close")


def test_the_tree_has_each_process_under_its_owner(daemon, model, census):
    tools = {"t": tool(census.argv("idle")), "broken": tool(["false"], max_restarts=1)}
    daemon.start(with_model(model) | {"tools": tools}).wait_tool("broken", state="failed")
    prompt = script([bash("sleep 300", background=True)], [bash(census.shell("idle"))])
    session_id = daemon.detach(prompt, autonomy="yolo")
    census.wait_for(2)

    root = daemon.get("/v1/tree")
    named = {each["name"]: each for each in nodes(root)}
    assert (named["daemon"]["pid"], named["t"]["children"][0]["pid"]) == (
        daemon.process.pid,
        daemon.tool("t")["pid"],
    )
    assert (named["broken"]["state"], named["broken"]["restarts"]) == ("failed", 1)
    session = named[session_id]
    assert (session["state"], session in named["sessions"]["children"]) == ("tool", True)
    generation, background = session["children"]
    assert [each["kind"] for each in nodes(generation)] == ["task", "task", "process"]
    assert background["name"].startswith("command bg-")
    assert root["memory_bytes"] == sum(e["memory_bytes"] for e in nodes(root) if "pid" in e)

    daemon.cancel(session_id)
    until(lambda: node(daemon, "sessions")["children"] == [])


def test_cpu_and_memory_are_those_of_the_whole_process_tree(daemon):
    daemon.start(
        {"tools": {"busy": tool([sys.executable, "-c", SPINNER]), "idle": tool(["sleep", "300"])}}
    )
    busy = until(
        lambda: (n := node(daemon, "busy"))["memory_bytes"] > 2**27 and n["cpu_percent"] > 0 and n
    )
    assert (busy["processes"], busy["cpu_percent"] < 250) == (2, True)
    until(lambda: node(daemon, "idle")["cpu_percent"] == 0)


async def test_nothing_is_sampled_for_a_reader_who_has_not_asked(roost):
    async with watch(roost) as changes:
        assert [(await changes.next())["type"] for _ in range(2)] == ["snapshot", "changes"]


def test_a_build_shows_its_progress_and_anyone_with_the_key_can_cancel_it(daemon, census):
    steps = f"RUN true\nRUN echo halfway; {census.shell('idle')}\nRUN true\n"
    (file := daemon.workspace / "Opentoolfile").write_text(
        f'{steps}WORKDIR .\nENTRYPOINT ["true"]\n'
    )
    api = daemon.start().opentool
    with api.stream("/servers/build", opentoolfile=str(file), name="slow") as events:
        census.wait_for(1)
        [job] = until(lambda: [each for each in daemon.get("/v1/jobs") if each.get("detail")])
        assert (job["subject"], job["done"], job["total"]) == ("slow:latest", 1, 3)
        assert node(daemon, "build of slow:latest")["processes"] > 0
        for _ in range(2):
            assert succeeded(daemon.post(f"/v1/jobs/{job['id']}/cancel"))["state"] == "cancelled"
            assert census.alive() == []
        assert "the build was cancelled" in str(events.until(lambda name, _: name == "error"))
    assert daemon.post("/v1/jobs/nothing/cancel").status_code == 404


def test_pulls_stay_listed_once_they_have_ended(roost, hub):
    name = hub.publish()
    roost.opentool.frames("/servers/pull", hub.reference(name))
    roost.opentool.frames("/servers/pull", hub.reference(name, "no-tool"))
    done, failed = roost.get("/v1/jobs")
    assert (done["state"], done["done"]) == ("done", hub.file(name).stat().st_size)
    assert (failed["state"], "not found" in failed["detail"]) == ("failed", True)


def test_spend_is_by_day_and_model(daemon, model):
    daemon.start(with_model(model) | {"prices": {"local": {"input": 1, "output": 2}}})
    costs = [
        daemon.chat("hi", model=name)["cost_usd"] for name in ("local/a", "local/b", "local/b")
    ]
    report = daemon.get("/v1/spend", days=1)
    assert report["first_day"] == report["last_day"] == str(date.today())
    assert [(each["model"], each["calls"], each["cost_usd"]) for each in report["spend"]] == [
        ("local/a", 1, costs[0]),
        ("local/b", 2, pytest.approx(costs[1] + costs[2])),
    ]


def test_a_function_can_be_called_whatever_its_tool_speaks(daemon):
    daemon.start({"tools": {"m": unruly_mcp(), "o": unruly(), "p": tool(["sleep", "300"])}})
    for id in "mo":
        result = daemon.post(f"/v1/tools/{id}/call", name="echo", arguments={"value": "hello"})
        assert "hello" in text_of(succeeded(result))
    assert daemon.post("/v1/tools/p/call", name="echo").status_code == 400
    assert daemon.post("/v1/tools/m/call", name="crash").json()["code"] == "tool_unavailable"


def test_sessions_can_be_searched_and_deleted_only_if_unused(roost):
    old, new = (roost.chat(f"A Nëedle [*], {n}")["session_id"] for n in "12")
    found = roost.get("/v1/agent/status", search="nËedle [*]")["agents"]
    assert [each["session_id"] for each in found] == [new, old]

    def delete(id, since):
        return roost.http.delete(f"/v1/sessions/{id}", params={"unused_since": since})

    assert delete(new, found[1]["last_used"]).json()["code"] == "in_use"
    roost.detach(script([say("a"), HANG]), session_id=new)
    assert delete(new, "2999-01-01T00:00:00Z").json()["code"] == "in_use"
    assert (delete(old, found[0]["last_used"]).status_code, roost.agent(new)["state"]) == (
        200,
        "working",
    )
