"""Stopping, probing, restarting and restoring tools, and the events that say so."""

import os
import re
import resource
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from itertools import islice
from pathlib import Path

import pytest

from tests.support.daemon import Daemon
from tests.support.opentool import refusal, unruly
from tests.support.programs import is_alive
from tests.support.waiting import until

QUICK_PROBES = {"probe_interval": 0.05, "probe_timeout": 0.3}


def take(events, count):
    return [(name, each["reason"], each["tool"]["status"]) for name, each in islice(events, count)]


def start_with(daemon, *options, **settings):
    daemon.start({"tools": {"t": unruly(*options, **settings)}}).opentool.start("t")
    return daemon.opentool


def test_events_come_in_the_documented_order(api, tmp_path):
    server = api.add_server(tmp_path)
    with api.subscribe() as events:
        id = api.create(server)
        api.stop(id)
        api.stop(id)
        api.start(id)
        api.try_call(id, "crash")
        api.call(id, "echo")
        api.delete(id)
        assert take(events, 10) == [
            ("tool.starting", "created", "starting"),
            ("tool.ready", "created", "running"),
            ("tool.draining", "stop_requested", "stopping"),
            ("tool.starting", "started", "starting"),
            ("tool.ready", "started", "running"),
            ("tool.unavailable", "healthcheck_failed", "notRunning"),
            ("tool.starting", "started", "starting"),
            ("tool.ready", "started", "running"),
            ("tool.draining", "delete_requested", "stopping"),
            ("tool.removed", "deleted", "notRunning"),
        ]


def test_a_snapshot_has_stopped_tools_and_no_key_and_can_be_turned_off(api, tmp_path):
    api.stop(id := api.create(api.add_server(tmp_path)))
    with api.subscribe() as full, api.subscribe(snapshot=0) as live:
        name, snapshot = next(full)
        assert (name, snapshot["type"], snapshot["reason"]) == (*["tool.snapshot"] * 2, "snapshot")
        assert [snapshot["tool"]] == api.get("/tools/list", all=1)
        api.delete(id)
        assert [name for name, *_ in take(live, 2)] == ["tool.draining", "tool.removed"]


def test_nothing_remains_of_a_tool_that_ignores_its_stop_route_and_sigterm(api, tmp_path, census):
    id = api.create(api.add_server(tmp_path), f"--ignore-stop --pids {census.path}")
    workspace = Path(api.call(id, "describe")["cwd"])
    (workspace / "read-only/inside").mkdir(parents=True)
    (workspace / "read-only").chmod(0o500)
    (workspace / "link").symlink_to(tmp_path)
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(api.delete, [id] * 3))
    assert (len(census.pids()), census.alive(), api.tools()) == (2, [], {})
    assert (workspace.parent.exists(), census.path.exists()) == (False, True)


def test_a_stop_waits_for_calls_in_flight_and_takes_no_more(daemon, tmp_path):
    api = start_with(daemon, drain_timeout=300)
    with ThreadPoolExecutor() as pool, api.subscribe(snapshot=0) as events:
        call = pool.submit(api.call, "t", "wait", path=str(tmp_path / "go"))
        until(lambda: "waiting" in daemon.log_of("t"))
        stop = pool.submit(api.stop, "t")
        assert next(events)[0] == "tool.draining"
        assert refusal(api.try_call("t", "echo"))[:2] == (503, "TOOL_UNAVAILABLE")
        assert (stop.done(), "asked to stop" in daemon.log_of("t")) == (False, False)
        (tmp_path / "go").touch()
        assert (call.result(), stop.result()) == ({"waited": True}, None)
    assert "asked to stop" in daemon.log_of("t")


def test_a_stream_that_ends_by_closing_during_a_drain_is_whole(daemon, tmp_path):
    api = start_with(daemon, drain_timeout=300)
    call = api.stream_call("t", "raw", text='data:{"result": {}}\n\n', path=str(tmp_path / "go"))
    with ThreadPoolExecutor() as pool, call as events:
        events.until(lambda name, _: name == "data")
        pool.submit(api.stop, "t")
        api.wait_status("t", "stopping")
        (tmp_path / "go").touch()
        assert [name for name, _ in events] == ["done"]


def test_a_call_during_the_daemons_stop_may_be_tried_again(daemon, census):
    api = start_with(daemon, "--ignore-stop", "--pids", census.path, stop_grace=300)
    daemon.process.terminate()
    api.wait_status("t", "stopping")
    error = api.try_call("t", "echo").json()["error"]
    for pid in census.pids():
        os.kill(pid, signal.SIGKILL)
    assert (error["code"], error["retryable"]) == ("DAEMON_UNAVAILABLE", True)


def test_starts_that_are_abandoned_cost_nothing_and_one_that_is_overtaken_follows(daemon, tmp_path):
    api = daemon.start({"tools": {"t": unruly("--wait-for", tmp_path / "go")}}).opentool
    for _ in range(70):
        assert api.frames("/tools/t/start", timeout=0)[-1][1]["code"] == "TOOL_START_TIMEOUT"
    first = until(lambda: daemon.tool("t")["pid"])
    with ThreadPoolExecutor() as pool, api.stream("/tools/t/start") as events:
        restart = pool.submit(daemon.order, "t", "restart")
        until(lambda: daemon.tool("t")["pid"] not in (first, None))
        (tmp_path / "go").touch()
        assert (list(events)[-1][0], restart.result()["state"]) == ("done", "running")


def test_a_call_cannot_hold_up_a_stop_for_ever(daemon):
    api = start_with(daemon, drain_timeout=0.1)
    with api.stream_call("t", "count", to=1, then="wait", path="/never") as events:
        events.until(lambda name, _: name == "data")
        api.stop("t")
        assert [each["error"] for _, each in events] == ["tool t was stopped during the call"]


@pytest.mark.parametrize("how", ["suspended", "suspended in a call", "go_deaf", "go_wrong"])
def test_a_tool_that_hangs_is_replaced_at_the_same_address(daemon, how):
    api = start_with(daemon, **QUICK_PROBES)
    before, pid = api.tools(), daemon.tool("t")["pid"]
    with api.subscribe(snapshot=0) as events, ThreadPoolExecutor() as pool:
        if how in ("suspended in a call", "go_wrong"):
            call = pool.submit(api.try_call, "t", "wait", path="/never")
            until(lambda: "waiting" in daemon.log_of("t"))
        api.call("t", how) if how.startswith("go") else os.kill(pid, signal.SIGSTOP)
        names = [name for name, *_ in take(events, 3)]
    assert names == ["tool.unavailable", "tool.starting", "tool.ready"]
    assert (is_alive(pid), api.tools()) == (False, before)
    if how == "suspended in a call":
        assert "failed 3 probes in a row" in refusal(call.result())[2]


def test_a_hang_in_a_call_is_excused_for_one_call_timeout_and_not_one_for_each_probe(daemon):
    api = start_with(daemon, "--one-thread", call_timeout=3, restart="never", **QUICK_PROBES)
    assert api.try_call("t", "wait", path="/never").status_code == 504
    silence = re.search(r"silent for (\S+) s", daemon.wait_tool("t", state="failed")["reason"])
    assert 3 < float(silence[1]) < 9


def outlast_a_hung_tool(daemon):
    """Takes as long as the probes need to condemn a tool, and then as long again."""
    for restarts in (1, 2):
        os.kill(daemon.wait_tool("clock", state="running")["pid"], signal.SIGSTOP)
        daemon.wait_tool("clock", restarts=restarts)


@pytest.mark.parametrize("work", ["call", "abandoned call", "long stream"])
def test_a_tool_with_one_thread_is_not_killed_for_being_busy(daemon, tmp_path, work):
    limit = {"call_timeout": 0.6} if work == "long stream" else {}
    tools = {"t": unruly("--one-thread", **QUICK_PROBES, **limit), "clock": unruly(**QUICK_PROBES)}
    api, gate = daemon.start({"tools": tools}).opentool, str(tmp_path / "go")
    api.start("t")
    function = {"until": gate} if limit else {"to": 1, "then": "wait", "path": gate}
    with ExitStack() as call:
        events = call.enter_context(api.stream_call("t", "tick" if limit else "count", **function))
        events.until(lambda name, _: name == "data")
        if work == "abandoned call":
            call.close()
        outlast_a_hung_tool(daemon)
        Path(gate).touch()
        assert work == "abandoned call" or list(events)[-1][0] == "done"
    assert (api.call("t", "echo"), daemon.tool("t")["restarts"]) == ({}, 0)


def test_a_daemon_out_of_descriptors_does_not_blame_its_tools(daemon):
    api = start_with(daemon, **QUICK_PROBES)
    pid, limits = daemon.process.pid, resource.prlimit(daemon.process.pid, resource.RLIMIT_NOFILE)
    with closing(Daemon(daemon.home.parent / "other")) as other:
        other.start({"tools": {"clock": unruly(**QUICK_PROBES)}})
        resource.prlimit(pid, resource.RLIMIT_NOFILE, (3, limits[1]))
        outlast_a_hung_tool(other)
        resource.prlimit(pid, resource.RLIMIT_NOFILE, limits)
    assert (api.call("t", "echo"), daemon.tool("t")["restarts"]) == ({}, 0)


@pytest.mark.parametrize(
    ("option", "reason", "last_words"),
    [
        (["--crash-if", "/"], "exited with status 1 before it was ready", "cannot go on\n"),
        (["--crash-when-ready"], "exited with status 3", "crashing\n"),
    ],
)
def test_a_tool_that_keeps_dying_ends_as_failed(daemon, option, reason, last_words):
    daemon.start({"tools": {"t": unruly(*option, max_restarts=2, **QUICK_PROBES)}})
    status = daemon.wait_tool("t", state="failed")
    assert status["reason"] == f"{reason}; gave up after 2 restarts in a row"
    assert status["last_output"].endswith(last_words)
    assert reason in refusal(daemon.opentool.try_call("t", "echo"))[2]


def test_after_a_kill_what_was_running_comes_back_once_with_its_id_key_port_and_files(
    daemon, tmp_path, census
):
    api = start_with(daemon)
    server = api.add_server(tmp_path)
    running = api.create(server, f"--pids {census.path}")
    api.stop(api.create(server))
    api.http.post(f"/tools/{running}/alias?alias=mine")
    (data := Path(api.call(running, "describe")["cwd"], "data")).touch()
    before = api.tools()
    daemon.kill()
    until(lambda: not census.alive())

    api = daemon.start().opentool
    until(lambda: api.tools() == before)
    assert (census.alive(), data.exists()) == ([daemon.tool(running)["pid"]], True)


def test_opentools_own_configuration_sets_the_address_and_can_turn_restoring_off(daemon, tmp_path):
    api = daemon.start().opentool
    id = api.create(api.add_server(tmp_path))
    with api.subscribe(snapshot=0) as events:
        daemon.process.terminate()
        assert ([name for name, _ in events], events.broken_off) == (["tool.draining"], False)
    daemon.stop()

    daemon.config_file = tmp_path / "config.json"
    daemon.config_file.write_text(
        '{"server": {"host": "127.0.0.2", "prefix": "a/b/"}, "autoRestore": false}'
    )
    api = daemon.start(None, f"--config={daemon.config_file}").opentool
    assert re.fullmatch(r"http://127.0.0.2:\d+/a/b", daemon.discovery["opentool_url"])
    assert api.get("/tools/list", all=1)[0]["status"] == "notRunning"

    api.start(id)
    daemon.stop()
    daemon.start(None, "--auto-restore").opentool.wait_status(id, "running")
