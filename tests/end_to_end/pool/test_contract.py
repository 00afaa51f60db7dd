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
def pool(daemon, model, table, connect):
    """Starts the daemon with the tool `t`, and gives a client of `/mcp`."""

    def start(*options, **settings):
        tools = {"t": table(*options, agents="allow", **settings)}
        return connect(daemon.start(with_model(model) | {"tools": tools}))

    return start


def wait_logged(daemon, text, times=1):
    until(lambda: daemon.log_of("t").count(text) >= times)


def test_every_kind_of_caller_reaches_the_one_process(daemon, pool, census):
    client = pool("--pids", census.path)
    assert (daemon.tool("t")["state"], census.pids()) == ("stopped", [])
    value = {"text": "café 🐔", "nothing": None, "list": [1.5, {}]}
    assert client.try_call("t__echo", value=value)["structuredContent"] == value
    [result] = daemon.use(call("t__echo", value=value))
    assert (json.loads(result.text), result.is_error) == (value, False)
    direct = daemon.opentool.call("t", "echo", value=value)
    assert direct.get("structuredContent", direct) == value
    with daemon.opentool.stream_call("t", "echo", value=value) as frames:
        assert [name for name, _ in frames] == ["start", "data", "done"]
    assert census.pids() == [daemon.tool("t")["pid"]]


def test_an_error_reaches_every_kind_of_caller(daemon, pool):
    assert pool().failure("t__fail", message="no luck") == "no luck"
    assert daemon.use(call("t__fail", message="no luck")) == [("no luck", True)]
    failed = daemon.opentool.try_call("t", "fail", message="no luck")
    assert refusal(failed) == (502, "TOOL_CALL_FAILED", "no luck")


def test_functions_are_learnt_once_and_listing_then_starts_nothing(daemon, pool, census, connect):
    names = pool("--pids", census.path).names()
    assert "t__echo" in names
    daemon.stop()
    assert connect(daemon.start()).names() == names
    spec = daemon.opentool.get("/tools/t/load")
    assert [f"t__{each['name']}" for each in spec["functions"]] == names
    assert len(daemon.get("/v1/tools/t/functions")["functions"]) == len(names)
    daemon.chat("Hello")
    assert (daemon.tool("t")["state"], len(census.pids())) == ("stopped", 1)


def test_a_death_in_mid_call_fails_it_with_the_reason_and_is_not_repeated(daemon, pool):
    client = pool()
    assert client.failure("t__crash") == "tool t exited with status 3 during the call"
    assert client.call("t__echo", value={"a": 1}) == {"a": 1}
    assert (daemon.log_of("t").count("crashing"), daemon.tool("t")["restarts"]) == (1, 1)


def test_callers_wait_through_a_start_and_a_restart(daemon, pool, tmp_path):
    (gate := tmp_path / "gate").touch()
    client = pool("--wait-for", gate)
    first = client.call("t__describe")["pid"]
    gate.unlink()
    os.kill(first, signal.SIGKILL)
    daemon.wait_tool("t", state="starting", restarts=1)
    with ThreadPoolExecutor() as threads:
        calls = [threads.submit(client.call, "t__describe") for _ in range(4)]
        wait_logged(daemon, "starting", 2)
        gate.touch()
        assert {each.result()["pid"] for each in calls} == {daemon.tool("t")["pid"]} != {first}


def test_a_frozen_tool_is_noticed_and_replaced(daemon, pool):
    client = pool(probe_interval=0.05, probe_timeout=0.2)
    os.kill(frozen := client.call("t__describe")["pid"], signal.SIGSTOP)
    until(lambda: not is_alive(frozen))
    assert client.call("t__describe")["pid"] != frozen
    assert "probes in a row" in daemon.output.read_text()


def test_a_tool_with_one_thread_is_not_taken_for_hung_while_it_works(daemon, pool, tmp_path):
    client = pool("--one-thread", probe_interval=0.05, probe_timeout=0.1)
    with ThreadPoolExecutor() as threads:
        waiting = threads.submit(client.call, "t__wait", path=str(tmp_path / "gate"))
        wait_logged(daemon, "waiting")
        began = daemon.tool("t")["uptime_seconds"]
        until(lambda: (daemon.tool("t")["uptime_seconds"] or 0) > began + 1.5)
        (tmp_path / "gate").touch()
        assert (waiting.result(), daemon.tool("t")["restarts"]) == ({"waited": True}, 0)


@pytest.mark.parametrize("ending", ["hang-up", "notification", "timeout", "agent"])
def test_the_tool_is_told_of_a_cancel_and_its_late_reply_is_harmless(daemon, pool, ending):
    client = pool(call_timeout=1.5 if ending == "timeout" else 600)
    pid = client.call("t__describe")["pid"]
    if ending == "timeout":
        assert "call_timeout of 1.5 s" in client.failure("t__answer_late")
    elif ending == "agent":
        session_id = daemon.detach(script([call("t__answer_late")]))
        wait_logged(daemon, "waiting")
        daemon.cancel(session_id)
        assert "may have run" in daemon.results(session_id)[0]["content"]
        assert daemon.chat("Hello", session_id=session_id)["stop_reason"] == "completed"
    else:
        with client.begin("tools/call", "slow", name="t__answer_late") as messages:
            wait_logged(daemon, "waiting")
            if ending == "notification":
                client.notify("cancelled", requestId="slow")
                assert list(messages) == []
    wait_logged(daemon, "was told")
    assert client.call("t__describe")["pid"] == pid


def test_it_stops_when_idle_but_not_under_a_client_or_a_prompt(daemon, pool, model, census):
    client = pool("--pids", census.path, idle_timeout=0.1)

    def outlasts_its_timeout():
        began = daemon.tool("t")["uptime_seconds"]
        until(lambda: not began <= (daemon.tool("t")["uptime_seconds"] or -1) < began + 0.6)
        return daemon.tool("t")["state"] == "running"

    with client.listening():
        client.call("t__echo")
        assert outlasts_its_timeout()
    daemon.wait_tool("t", state="stopped", reason="idle")

    thinking, go_on = model.gate()
    session_id = daemon.detach(script([call("t__echo")], [thinking, {"text": "Done."}]))
    until(lambda: daemon.results(session_id))
    assert outlasts_its_timeout()
    go_on()
    daemon.wait_tool("t", state="stopped", reason="idle")
    assert (len(census.pids()), census.alive()) == (2, [])


def test_stop_ends_the_whole_tree_and_only_a_new_call_starts_it(daemon, pool, census):
    client = pool("--pids", census.path, "--ignore-stop", drain_timeout=0.1, stop_grace=0.1)
    with client.begin("tools/call", name="t__wait", arguments={"path": "/never"}) as messages:
        wait_logged(daemon, "waiting")
        assert daemon.order("t", "stop")["state"] == "stopped"
        assert (len(census.pids()), census.alive()) == (2, [])
        assert text_of(next(messages)["result"]) == "tool t was stopped during the call"
    assert "asked to stop" in daemon.log_of("t")
    assert ("t__echo" in client.names(), daemon.tool("t")["state"]) == (True, "stopped")
    assert client.call("t__describe")["pid"] == census.pids()[2]


def test_a_stop_lets_a_call_in_flight_finish(daemon, pool, tmp_path):
    client = pool()
    with ThreadPoolExecutor() as threads:
        waiting = threads.submit(client.call, "t__wait", path=str(tmp_path / "gate"))
        wait_logged(daemon, "waiting")
        stopping = threads.submit(daemon.order, "t", "stop")
        daemon.wait_tool("t", state="stopping")
        (tmp_path / "gate").touch()
        assert (waiting.result(), stopping.result()["state"]) == ({"waited": True}, "stopped")


def test_a_death_during_a_stop_ends_the_wait_for_its_call(daemon, pool):
    client = pool(drain_timeout=600)
    with ThreadPoolExecutor() as threads:
        waiting = threads.submit(client.failure, "t__wait", path="/never")
        wait_logged(daemon, "waiting")
        stopping = threads.submit(daemon.order, "t", "stop")
        os.kill(daemon.wait_tool("t", state="stopping")["pid"], signal.SIGKILL)
        assert (stopping.result()["state"], "during the call" in waiting.result()) == (
            "stopped",
            True,
        )


def test_a_call_starts_a_stopped_tool_whose_functions_are_not_known(daemon, pool, table):
    client = pool("--crash-if", "/")
    client.names()
    daemon.order("t", "stop")
    daemon.configure({"tools": {"t": table()}})
    daemon.post("/v1/reload")
    assert client.call("t__echo") == {}


def test_a_stopped_boot_tool_leaves_the_lists_and_no_call_starts_it(daemon, pool):
    client = pool(start="boot")
    assert "t__echo" in client.names()
    with client.listening() as notifications:
        daemon.order("t", "stop")
        assert next(notifications)["method"] == "notifications/tools/list_changed"
    assert client.names() == []
    assert "stopped on request" in client.error("tools/call", name="t__echo")["message"]
    assert refusal(daemon.opentool.try_call("t", "echo"))[1] == "TOOL_UNAVAILABLE"


def test_a_tool_that_cannot_start_fails_a_call_with_its_last_words(daemon, pool, tmp_path):
    client = pool("--crash-if", broken := tmp_path / "broken")
    client.names()
    daemon.order("t", "stop")
    broken.touch()
    assert "status 1 before it was ready" in (failure := client.failure("t__echo"))
    assert "cannot go on" in failure
    [result] = daemon.use(call("t__echo"))
    assert (result.is_error, "cannot go on" in result.text) == (True, True)
    broken.unlink()
    assert client.call("t__echo", value={"a": 1}) == {"a": 1}


def test_twenty_megabytes_arrive_and_forty_are_refused_with_the_limit(daemon, pool):
    client = pool()
    assert len(client.call("t__large", size=20_000_000)["text"]) == 20_000_000
    assert "over the limit of 33,554,432 bytes" in client.failure("t__large", size=40_000_000)
    [result] = daemon.use(call("t__large", size=20_000_000))
    assert (len(result.text) < 31_000, "characters cut" in result.text) == (True, True)
    assert client.call("t__echo", value=(large := {"a": "x" * 2_000_000})) == large
    assert daemon.tool("t")["restarts"] == 0


def test_a_flood_on_standard_error_is_bounded_in_memory_and_on_disk(daemon, pool):
    assert pool(log_size_mb=0.25).call("t__flood", size=3_000_000) == {}
    assert 500_000 < len(daemon.log_of("t")) <= 1024 * 1024
    sizes = {file.name: file.stat().st_size for file in (daemon.home / "logs").iterdir()}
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
