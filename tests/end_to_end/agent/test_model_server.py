"""A provider with a `command`, whose server Roost runs like any tool."""

import os
import shlex
import signal
import socket
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.model import HANG, say, script
from tests.support.programs import FIXTURES, is_alive
from tests.support.waiting import until

SERVER = [sys.executable, str(FIXTURES / "scripted_model"), "--key={key}", "--port"]


def served(command=(*SERVER, "{port}"), **settings):
    provider = {"command": list(command), "stop_grace": 0.2, **settings}
    return {"agent": {"model": "local/test"}, "providers": {"local": provider}}


@pytest.mark.parametrize("api", ["openai", "anthropic"])
def test_it_starts_once_on_demand_and_does_not_come_back_with_the_daemon(daemon, api):
    assert daemon.start(served(api=api)).tool("model-local")["state"] == "stopped"
    with ThreadPoolExecutor(5) as pool:
        assert {reply["response"] for reply in pool.map(daemon.chat, ["hi"] * 5)} == {
            "You said: hi"
        }
    status = daemon.tool("model-local")
    assert (status["state"], status["protocol"], status["restarts"]) == ("running", "model", 0)
    daemon.stop()
    assert not is_alive(status["pid"])
    assert daemon.start().tool("model-local")["state"] == "stopped"


def test_it_stops_when_idle_but_not_under_a_generation(daemon):
    daemon.start(served(idle_timeout=0.05))
    reply = daemon.chat(script([say("slow"), {"sleep": 0.5}, say("ly")]))
    assert reply["response"] == "slowly"
    daemon.wait_tool("model-local", state="stopped", reason="idle", pid=None)
    assert daemon.chat("again")["response"] == "You said: again"


def test_a_suspended_one_is_replaced(daemon):
    daemon.start(served(probe_interval=0.1, probe_timeout=0.5)).chat("hi")
    os.kill(pid := daemon.tool("model-local")["pid"], signal.SIGSTOP)
    daemon.wait_tool("model-local", state="running", restarts=1)
    assert (is_alive(pid), daemon.chat("hi")["response"]) == (False, "You said: hi")


def test_a_stop_is_not_undone_by_the_chat_that_it_breaks_but_the_next_starts_it(daemon):
    session_id = daemon.start(served(drain_timeout=0)).detach(script([say("half"), HANG]))
    daemon.wait_phase(session_id, "streaming")
    daemon.order("model-local", "stop")
    assert "stopped on request" in daemon.wait_idle(session_id)["stop_detail"]
    assert daemon.tool("model-local")["state"] == "stopped"
    assert daemon.chat("hi", session_id=session_id)["response"] == "You said: hi"


def test_a_chat_that_comes_during_a_crash_loop_waits_with_the_rest(daemon, tmp_path):
    fails_while = f"test -e {tmp_path}/broken && exit 1; exec {shlex.join(SERVER)} {{port}}"
    daemon.start(served(["sh", "-c", fails_while])).chat("hi")
    (tmp_path / "broken").touch()
    os.kill(daemon.tool("model-local")["pid"], signal.SIGKILL)
    daemon.wait_tool("model-local", state="backoff")
    session_id = daemon.detach("hi")
    restarts = daemon.tool("model-local")["restarts"]
    until(lambda: daemon.tool("model-local")["restarts"] > restarts + 1)
    (tmp_path / "broken").unlink()
    assert daemon.wait_idle(session_id)["content"] == "You said: hi"


def test_one_that_cannot_start_fails_the_chat_with_its_output(daemon):
    daemon.start(served(["sh", "-c", "echo out of memory; exit 1", "{port}"]))
    response = daemon.post("/v1/chat", prompt="hi")
    assert (response.status_code, "out of memory" in response.json()["error"]) == (502, True)


def test_status_shows_the_load_and_a_cancel_does_not_wait_for_it(daemon):
    session_id = daemon.start(
        served(["sh", "-c", "sleep 300", "{port}"], idle_timeout=0.05)
    ).detach("hi")
    daemon.wait_phase(session_id, "loading")
    daemon.cancel(session_id)
    daemon.wait_tool("model-local", state="stopped", reason="idle")


def test_a_stranger_on_its_fixed_port_is_sent_nothing(daemon):
    with socket.create_server(("127.0.0.1", 0)) as stranger:
        port = stranger.getsockname()[1]
        daemon.start(served([*SERVER, str(port)], base_url=f"http://localhost:{port}/v1"))
        assert (
            f"cannot listen on port {port}" in daemon.post("/v1/chat", prompt="hi").json()["error"]
        )
    assert daemon.chat("hi")["response"] == "You said: hi"
