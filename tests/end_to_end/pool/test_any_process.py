"""Probes, the memory ceiling, the stop signal and log files, for a program that speaks nothing."""

import socket
import sys

import pytest

from roost.actors.tool.ports import Ports
from tests.support.daemon import tool
from tests.support.programs import is_alive
from tests.support.waiting import until

# Serves while its folder has a file `ok`.
SERVER = """
import os, sys, time
from http.server import HTTPServer, SimpleHTTPRequestHandler
while True:
    while not os.path.exists("ok"):
        time.sleep(0.01)
    with HTTPServer(("127.0.0.1", int(sys.argv[1])), SimpleHTTPRequestHandler) as s:
        s.timeout = 0.01
        while os.path.exists("ok"):
            s.handle_request()
"""
FORKS = """
import os, sys, time
shared = b"x" * (40 << 20)
for _ in range(3):
    if not os.fork():
        own = b"y" * (int(sys.argv[1]) << 20)
        break
os.write(1, b"grown\\n")
time.sleep(300)
"""


@pytest.mark.parametrize("kind", ["http", "tcp", "command"])
def test_a_probe_decides_when_it_is_ready_and_when_it_is_replaced(daemon, tmp_path, kind):
    port = Ports().assign("127.0.0.1")
    probes = {"http": f"http://127.0.0.1:{port}/ok", "tcp": port, "command": ["test", "-e", "ok"]}
    settings = {"probe": {kind: probes[kind]}, "probe_interval": 0.05, "cwd": str(tmp_path)}
    daemon.start({"tools": {"t": tool([sys.executable, "-c", SERVER, str(port)], **settings)}})
    pid = until(lambda: daemon.tool("t")["pid"])
    until(lambda: "roost: not ready yet: " in daemon.log_of("t"))
    assert daemon.tool("t")["state"] == "starting"
    (tmp_path / "ok").touch()
    daemon.wait_tool("t", state="running", pid=pid)
    (tmp_path / "ok").unlink()
    daemon.wait_tool("t", state="starting", restarts=1)
    assert (is_alive(pid), "failed 3 probes in a row" in daemon.output.read_text()) == (False, True)


def test_a_probe_that_hangs_is_ended_and_named(daemon, census):
    hanging = ["sh", "-c", f"echo $$ >> {census.path}; exec sleep 300"]
    limits = {"probe_timeout": 0.2, "ready_timeout": 1, "restart": "never"}
    daemon.start({"tools": {"t": tool(["sleep", "300"], probe={"command": hanging}, **limits)}})
    assert "its probe took over 0.2 s" in daemon.wait_tool("t", state="failed")["reason"]
    assert (bool(census.pids()), census.alive()) == (True, [])


def test_a_stranger_that_answers_the_probe_is_not_taken_for_the_tool(daemon):
    with socket.create_server(("127.0.0.1", 0)) as stranger:
        probe = {"tcp": stranger.getsockname()[1]}
        daemon.start({"tools": {"t": tool(["sleep", "300"], probe=probe, restart="never")}})
        assert "another program already answers" in daemon.wait_tool("t", state="failed")["reason"]


def test_the_ceiling_is_for_the_whole_tree_and_counts_shared_pages_once(daemon):
    def forking(megabytes_each):
        command = [sys.executable, "-c", FORKS, str(megabytes_each)]
        return tool(command, max_memory_mb=100, restart="never")

    daemon.start({"tools": {"frugal": forking(0), "greedy": forking(30)}})
    assert "over its max_memory_mb of 100" in daemon.wait_tool("greedy", state="failed")["reason"]
    until(lambda: daemon.log_of("frugal").count("grown") == 4)
    began = daemon.tool("frugal")["uptime_seconds"]
    until(lambda: daemon.tool("frugal")["uptime_seconds"] > began + 1.2)


@pytest.mark.parametrize("name", ["INT", "HUP", "QUIT"])
def test_the_stop_signal_arrives_even_if_the_daemon_was_started_ignoring_it(daemon, name):
    trapping = [
        "sh",
        "-c",
        f"trap 'echo caught; exit' {name}; echo up; while :; do sleep 0.01; done",
    ]
    table = tool(trapping, stop_signal=f"sig{name}", stop_grace=20)
    ignoring = ["sh", "-c", "trap '' INT HUP QUIT; exec \"$@\"", "sh"]
    daemon.start({"tools": {"t": table}}, wrapper=ignoring)
    until(lambda: "up" in daemon.log_of("t"))
    daemon.order("t", "stop")
    assert "caught" in daemon.log_of("t")


def test_a_log_outlasts_the_daemon_and_holds_no_key(daemon):
    printing = tool(["sh", "-c", "echo $KEY; echo last words"], env={"KEY": "${ROOST_API_KEY}"})
    daemon.env["ROOST_API_KEY"] = "the-daemons-own-key"
    daemon.start({"tools": {"t": printing, "quiet": printing | {"log_size_mb": 0}}})
    daemon.wait_tool("t", state="stopped")
    daemon.order("t", "stop")
    daemon.stop()
    assert daemon.start().log_of("t") == "[redacted]\nlast words\n"
    assert [file.name for file in (daemon.home / "logs").iterdir()] == ["t.log"]
