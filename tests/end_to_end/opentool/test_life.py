"""Stopping, probing, restarting and restoring tools, and the events that say so."""

import os
import re
import signal
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from pathlib import Path

import psutil
import pytest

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


def test_a_call_cannot_hold_up_a_stop_for_ever(daemon):
    api = start_with(daemon, drain_timeout=0.1)
    with api.stream_call("t", "count", to=1, then="wait", path="/never") as events:
        events.until(lambda name, _: name == "data")
        api.stop("t")
        assert [each["error"] for _, each in events] == ["tool t was stopped during the call"]


@pytest.mark.parametrize("how", ["suspended", "suspended in a call", "deaf"])
def test_a_tool_that_hangs_is_replaced_at_the_same_address(daemon, how):
    api = start_with(daemon, **QUICK_PROBES)
    before, pid = api.tools(), daemon.tool("t")["pid"]
    with api.subscribe(snapshot=0) as events, ThreadPoolExecutor() as pool:
        if how == "suspended in a call":
            call = pool.submit(api.try_call, "t", "wait", path="/never")
            until(lambda: "waiting" in daemon.log_of("t"))
        api.call("t", "go_deaf") if how == "deaf" else os.kill(pid, signal.SIGSTOP)
        names = [name for name, *_ in take(events, 3)]
    assert names == ["tool.unavailable", "tool.starting", "tool.ready"]
    assert (is_alive(pid), api.tools()) == (False, before)
    if how == "suspended in a call":
        assert "failed 3 probes in a row" in refusal(call.result())[2]


def test_a_tool_with_one_thread_is_not_killed_for_being_busy(daemon, tmp_path):
    def unanswered_probes():
        port = api.tools()["t"]["port"]
        return [
            c for c in psutil.net_connections() if c.laddr[1] == port and c.status == "CLOSE_WAIT"
        ]

    api = start_with(daemon, "--one-thread", **QUICK_PROBES)
    with ThreadPoolExecutor() as pool:
        call = pool.submit(api.call, "t", "wait", path=str(tmp_path / "go"))
        until(lambda: len(unanswered_probes()) > 4 or call.done())
        (tmp_path / "go").touch()
    assert call.result() == {"waited": True}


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
