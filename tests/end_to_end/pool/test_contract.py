"""What holds for a tool whichever protocol it speaks, and whoever calls it."""

import json
import os
import signal
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.daemon import with_model
from tests.support.mcp import text_of, unruly_mcp
from tests.support.model import call, script
from tests.support.opentool import refusal, unruly
from tests.support.programs import is_alive
from tests.support.waiting import until


@pytest.fixture(params=[unruly_mcp, unruly], ids=["mcp", "opentool"])
def table(request):
    return lambda *options, **settings: request.param(*options, **{"start": "on-demand"} | settings)


@pytest.fixture
def pool(roost, table, connect):
    """Puts the tool `t` in the pool, and gives a client of `/mcp`."""

    def put(*options, **settings):
        settings = table(*options, agents="allow", **settings)
        assert roost.post("/v1/tools", id="t", settings=settings, replace=True).status_code == 200
        return connect(roost)

    yield put
    roost.http.delete("/v1/tools/t")


def wait_logged(roost, text, times=1):
    until(lambda: roost.log_of("t").count(text) >= times)


def test_every_kind_of_caller_reaches_the_one_process(roost, pool, census):
    client = pool("--pids", census.path)
    assert (roost.tool("t")["state"], census.pids()) == ("stopped", [])
    value = {"text": "café 🐔", "nothing": None, "list": [1.5, {}]}
    assert client.try_call("t__echo", value=value)["structuredContent"] == value
    [result] = roost.use(call("t__echo", value=value))
    assert (json.loads(result.text), result.is_error) == (value, False)
    direct = roost.opentool.call("t", "echo", value=value)
    assert direct.get("structuredContent", direct) == value
    with roost.opentool.stream_call("t", "echo", value=value) as frames:
        assert [name for name, _ in frames] == ["start", "data", "done"]
    assert census.pids() == [roost.tool("t")["pid"]]


def test_an_error_reaches_every_kind_of_caller(roost, pool):
    assert pool().failure("t__fail", message="no luck") == "no luck"
    assert roost.use(call("t__fail", message="no luck")) == [("no luck", True)]
    failed = roost.opentool.try_call("t", "fail", message="no luck")
    assert refusal(failed) == (502, "TOOL_CALL_FAILED", "no luck")


def test_functions_are_learnt_once_and_listing_then_starts_nothing(
    daemon, model, table, census, connect
):
    tools = {"t": table("--pids", census.path, agents="allow")}
    names = connect(daemon.start(with_model(model) | {"tools": tools})).names()
    assert "t__echo" in names
    daemon.stop()
    assert connect(daemon.start()).names() == names
    spec = daemon.opentool.get("/tools/t/load")
    assert [f"t__{each['name']}" for each in spec["functions"]] == names
    assert len(daemon.get("/v1/tools/t/functions")["functions"]) == len(names)
    daemon.chat("Hello")
    assert (daemon.tool("t")["state"], len(census.pids())) == ("stopped", 1)


def test_a_death_in_mid_call_fails_it_with_the_reason_and_is_not_repeated(roost, pool):
    client = pool()
    assert client.failure("t__crash") == "tool t exited with status 3 during the call"
    assert client.call("t__echo", value={"a": 1}) == {"a": 1}
    assert (roost.log_of("t").count("crashing"), roost.tool("t")["restarts"]) == (1, 1)


def test_callers_wait_through_a_start_and_a_restart(roost, pool, tmp_path):
    (gate := tmp_path / "gate").touch()
    client = pool("--wait-for", gate)
    first = client.call("t__describe")["pid"]
    gate.unlink()
    os.kill(first, signal.SIGKILL)
    roost.wait_tool("t", state="starting", restarts=1)
    with ThreadPoolExecutor() as threads:
        calls = [threads.submit(client.call, "t__describe") for _ in range(4)]
        wait_logged(roost, "starting", 2)
        gate.touch()
        assert {each.result()["pid"] for each in calls} == {roost.tool("t")["pid"]} != {first}


def test_a_frozen_tool_is_noticed_and_replaced(roost, pool):
    client = pool(probe_interval=0.05, probe_timeout=0.2)
    noticed = roost.output.read_text().count("probes in a row")
    os.kill(frozen := client.call("t__describe")["pid"], signal.SIGSTOP)
    until(lambda: not is_alive(frozen))
    assert client.call("t__describe")["pid"] != frozen
    assert roost.output.read_text().count("probes in a row") > noticed


def test_a_tool_with_one_thread_is_not_taken_for_hung_while_it_works(roost, pool, tmp_path):
    client = pool("--one-thread", probe_interval=0.05, probe_timeout=0.1)
    with ThreadPoolExecutor() as threads:
        waiting = threads.submit(client.call, "t__wait", path=str(tmp_path / "gate"))
        wait_logged(roost, "waiting")
        began = roost.tool("t")["uptime_seconds"]
        until(lambda: (roost.tool("t")["uptime_seconds"] or 0) > began + 1.5)
        (tmp_path / "gate").touch()
        assert (waiting.result(), roost.tool("t")["restarts"]) == ({"waited": True}, 0)


@pytest.mark.parametrize("ending", ["hang-up", "notification", "timeout", "agent"])
def test_the_tool_is_told_of_a_cancel_and_its_late_reply_is_harmless(roost, pool, ending):
    client = pool(call_timeout=1.5 if ending == "timeout" else 600)
    pid = client.call("t__describe")["pid"]
    if ending == "timeout":
        assert "call_timeout of 1.5 s" in client.failure("t__answer_late")
    elif ending == "agent":
        session_id = roost.detach(script([call("t__answer_late")]))
        wait_logged(roost, "waiting")
        roost.cancel(session_id)
        assert "may have run" in roost.results(session_id)[0]["content"]
        assert roost.chat("Hello", session_id=session_id)["stop_reason"] == "completed"
    else:
        with client.begin("tools/call", "slow", name="t__answer_late") as messages:
            wait_logged(roost, "waiting")
            if ending == "notification":
                client.notify("cancelled", requestId="slow")
                assert list(messages) == []
    wait_logged(roost, "was told")
    assert client.call("t__describe")["pid"] == pid


def test_it_stops_when_idle_but_not_under_a_client_or_a_prompt(roost, pool, model, census):
    client = pool("--pids", census.path, idle_timeout=0.1)

    def outlasts_its_timeout():
        began = roost.tool("t")["uptime_seconds"]
        until(lambda: not began <= (roost.tool("t")["uptime_seconds"] or -1) < began + 0.6)
        return roost.tool("t")["state"] == "running"

    with client.listening():
        client.call("t__echo")
        assert outlasts_its_timeout()
    roost.wait_tool("t", state="stopped", reason="idle")

    thinking, go_on = model.gate()
    session_id = roost.detach(script([call("t__echo")], [thinking, {"text": "Done."}]))
    until(lambda: roost.results(session_id))
    assert outlasts_its_timeout()
    go_on()
    roost.wait_tool("t", state="stopped", reason="idle")
    assert (len(census.pids()), census.alive()) == (2, [])


def test_stop_ends_the_whole_tree_and_only_a_new_call_starts_it(roost, pool, census):
    client = pool("--pids", census.path, "--ignore-stop", drain_timeout=0.1, stop_grace=0.1)
    with client.begin("tools/call", name="t__wait", arguments={"path": "/never"}) as messages:
        wait_logged(roost, "waiting")
        assert roost.order("t", "stop")["state"] == "stopped"
        assert (len(census.pids()), census.alive()) == (2, [])
        assert text_of(next(messages)["result"]) == "tool t was stopped during the call"
    assert "asked to stop" in roost.log_of("t")
    assert ("t__echo" in client.names(), roost.tool("t")["state"]) == (True, "stopped")
    assert client.call("t__describe")["pid"] == census.pids()[2]


def test_a_stop_lets_a_call_in_flight_finish(roost, pool, tmp_path):
    client = pool()
    with ThreadPoolExecutor() as threads:
        waiting = threads.submit(client.call, "t__wait", path=str(tmp_path / "gate"))
        wait_logged(roost, "waiting")
        stopping = threads.submit(roost.order, "t", "stop")
        roost.wait_tool("t", state="stopping")
        (tmp_path / "gate").touch()
        assert (waiting.result(), stopping.result()["state"]) == ({"waited": True}, "stopped")


def test_a_death_during_a_stop_ends_the_wait_for_its_call(roost, pool):
    client = pool(drain_timeout=600)
    with ThreadPoolExecutor() as threads:
        waiting = threads.submit(client.failure, "t__wait", path="/never")
        wait_logged(roost, "waiting")
        stopping = threads.submit(roost.order, "t", "stop")
        os.kill(roost.wait_tool("t", state="stopping")["pid"], signal.SIGKILL)
        assert (stopping.result()["state"], "during the call" in waiting.result()) == (
            "stopped",
            True,
        )


def test_a_call_starts_a_stopped_tool_whose_functions_are_not_known(roost, pool):
    client = pool("--crash-if", "/")
    client.names()
    roost.order("t", "stop")
    pool()
    assert client.call("t__echo") == {}


def test_a_stopped_boot_tool_leaves_the_lists_and_no_call_starts_it(roost, pool):
    client = pool(start="boot")
    assert "t__echo" in client.names()
    with client.listening() as notifications:
        roost.order("t", "stop")
        assert next(notifications)["method"] == "notifications/tools/list_changed"
    assert client.names() == []
    assert "stopped on request" in client.error("tools/call", name="t__echo")["message"]
    assert refusal(roost.opentool.try_call("t", "echo"))[1] == "TOOL_UNAVAILABLE"


def test_a_tool_that_cannot_start_fails_a_call_with_its_last_words(roost, pool, tmp_path):
    client = pool("--crash-if", broken := tmp_path / "broken")
    client.names()
    roost.order("t", "stop")
    broken.touch()
    assert "status 1 before it was ready" in (failure := client.failure("t__echo"))
    assert "cannot go on" in failure
    [result] = roost.use(call("t__echo"))
    assert (result.is_error, "cannot go on" in result.text) == (True, True)
    broken.unlink()
    assert client.call("t__echo", value={"a": 1}) == {"a": 1}


def test_twenty_megabytes_arrive_and_forty_are_refused_with_the_limit(roost, pool):
    client = pool()
    assert len(client.call("t__large", size=20_000_000)["text"]) == 20_000_000
    assert "over the limit of 33,554,432 bytes" in client.failure("t__large", size=40_000_000)
    [result] = roost.use(call("t__large", size=20_000_000))
    assert (len(result.text) < 31_000, "characters cut" in result.text) == (True, True)
    assert client.call("t__echo", value=(large := {"a": "x" * 2_000_000})) == large
    assert roost.tool("t")["restarts"] == 0


def test_a_flood_on_standard_error_is_bounded_in_memory_and_on_disk(roost, pool):
    assert pool(log_size_mb=0.25).call("t__flood", size=3_000_000) == {}
    assert 500_000 < len(roost.log_of("t")) <= 1024 * 1024
    sizes = {file.name: file.stat().st_size for file in (roost.home / "logs").iterdir()}
    assert (sorted(sizes), max(sizes.values()) <= 256 * 1024) == (
        ["t.log", "t.log.1", "t.log.2"],
        True,
    )


def test_twenty_start_at_once(daemon, table, connect):
    client = connect(daemon.start({"tools": {f"t{n}": table() for n in range(20)}}))
    with ThreadPoolExecutor(20) as threads:
        assert (
            len(set(threads.map(lambda n: client.call(f"t{n}__describe")["pid"], range(20)))) == 20
        )


def test_ten_sessions_and_five_known_servers_run_one_until_it_is_idle(daemon, model, table, census):
    tools = {n: table("--pids", census.path, agents="allow", idle_timeout=0.3) for n in "abcde"}
    daemon.start(with_model(model) | {"tools": tools}).chat("Learn what they offer")
    daemon.stop()
    daemon.start()
    hold, go_on = model.gate()
    sessions = [daemon.detach(script([call("c__describe")], [hold])) for _ in range(10)]
    results = [until(lambda id=id: daemon.results(id))[0]["content"] for id in sessions]
    assert [*{json.loads(each)["pid"] for each in results}] == census.pids()[5:] == census.alive()
    go_on()
    until(lambda: not census.alive())
