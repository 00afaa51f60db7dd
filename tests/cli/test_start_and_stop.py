import json
import os
import signal
import socket
import subprocess
from contextlib import suppress
from importlib.metadata import version

import psutil
import pytest

from tests.support.daemon import FREE_PORTS, tool, with_model
from tests.support.programs import is_alive
from tests.support.waiting import until


@pytest.fixture
def detached(daemon):
    yield daemon
    daemon.cli("stop")


def assert_refused(done, cause):
    [line] = done.stderr.splitlines()
    assert (done.returncode, done.stdout) == (1, "")
    assert line.startswith("roost: ")
    assert cause in line


def test_a_detached_daemon_is_ready_on_return_and_all_gone_after_stop(detached, census):
    detached.home.mkdir()
    detached.config_file = detached.home / "roost.toml"
    detached.configure({"tools": {"t": tool(census.argv("leave-session"))}})
    started = detached.cli("start", "--detach", *FREE_PORTS)
    status = json.loads(detached.cli("status", "--json").stdout)
    assert started.stdout.startswith(
        f"Roost is running at {status['url']} (pid {status['pid']}).\n"
    )
    assert [each["state"] for each in status["tools"]] == ["running"]

    census.wait_for(2)
    assert detached.cli("stop").stdout == "Roost has stopped.\n"
    assert (census.alive(), is_alive(status["pid"])) == ([], False)
    assert "stopping on SIGTERM" in (detached.home / "daemon.log").read_text()


def test_a_daemon_detached_with_no_standard_input_keeps_its_lock(daemon):
    command = ["sh", "-c", '"$@" <&-', "sh", daemon.executable, "start", "--detach", *FREE_PORTS]
    subprocess.run(command, env=daemon.env, check=True, capture_output=True)
    process = psutil.Process(json.loads((daemon.home / "daemon.json").read_text())["pid"])
    try:
        assert daemon.cli("stop").stdout == "Roost has stopped.\n"
    finally:
        with suppress(psutil.NoSuchProcess):
            process.terminate()


def test_ctrl_c_during_a_detached_start_leaves_no_daemon(detached):
    detached.home.mkdir()
    os.mkfifo(detached.home / "key")  # Reading it holds start-up for as long as the test needs.
    with detached.interruptible_cli("start", "--detach", *FREE_PORTS) as starting:
        until((detached.home / "daemon.log").exists)
        [child] = psutil.Process(starting.pid).children()
        starting.send_signal(signal.SIGINT)
        assert (starting.wait(), is_alive(child.pid)) == (130, False)


@pytest.mark.parametrize("env", [{"SSL_CERT_FILE": "/no/such/file"}, {"ALL_PROXY": "what://x"}])
def test_a_broken_network_setting_is_named(daemon, env):
    assert_refused(daemon.cli("start", *FREE_PORTS, **env), *env)


def test_an_error_from_the_os_is_one_line(daemon):
    (daemon.home / "daemon.log").mkdir(parents=True)
    assert_refused(daemon.cli("start", *FREE_PORTS), "daemon.log")


def test_the_version_option(daemon):
    assert daemon.cli("--version").stdout == f"roost {version('roost')}\n"


def test_a_configuration_in_the_working_directory_is_never_picked_up(detached):
    (detached.workspace / "roost.toml").write_text("not even TOML")
    assert detached.cli("start", "--detach", *FREE_PORTS).returncode == 0


@pytest.mark.parametrize("how", [[], ["--detach"]])
def test_a_second_daemon_on_one_home_is_refused_and_harms_nothing(daemon, census, how):
    daemon.start({"tools": {"t": tool(census.argv("idle"))}})
    pids = census.wait_for(1)
    assert_refused(daemon.cli("start", *FREE_PORTS, *how), "already running")
    assert json.loads(daemon.cli("status", "--json").stdout)["pid"] == daemon.process.pid
    assert census.alive() == pids


@pytest.mark.parametrize(("option", "how"), [("--port", []), ("--opentool-port", ["--detach"])])
def test_a_port_in_use_is_named_before_any_tool_starts(daemon, census, option, how):
    daemon.configure({"tools": {"t": tool(census.argv("idle"))}})
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = str(taken.getsockname()[1])
        done = daemon.cli("start", "--config", daemon.config_file, *FREE_PORTS, option, port, *how)
    assert_refused(done, f"port {port}: address already in use; choose another with {option}")
    assert census.pids() == []


def test_mistakes_in_the_configuration_and_options_are_one_line(daemon):
    daemon.config_file.write_text("[agent]\nmodle = 'x'")
    start = ["start", *FREE_PORTS]
    assert_refused(daemon.cli(*start, f"--config={daemon.config_file}"), "did you mean model?")
    assert_refused(daemon.cli(*start, "--config", "missing.toml"), "missing.toml: cannot be read")
    assert_refused(
        daemon.cli(*start, "--model", "gpt"), '--model: must be a .gguf file or "provider/model"'
    )


def test_the_model_option_overrides_the_file(daemon, model):
    daemon.start(with_model(model), "--model", "bigger").chat("which?")
    assert model.requests("which?")[0]["body"]["model"] == "bigger"


def test_stop_reaches_a_suspended_daemon(daemon):
    os.kill(daemon.start().process.pid, signal.SIGSTOP)
    assert daemon.cli("stop").returncode == 0
    assert daemon.process.wait() == 0


def test_stop_does_not_claim_success_while_a_tool_is_still_going(daemon, census):
    daemon.start({"tools": {"t": tool(census.argv("ignore-sigterm"), stop_grace=300)}})
    [pid] = census.wait_for(1)
    assert_refused(daemon.cli("stop", "--timeout", "0.2"), "has not stopped after 0.2 s")
    os.kill(pid, signal.SIGKILL)
    assert daemon.process.wait() == 0


@pytest.mark.parametrize("command", [["status"], ["chat", "hi"]])
def test_with_no_daemon_a_command_says_how_to_start_one(daemon, command):
    done = daemon.cli(*command)
    assert (done.returncode, "roost start" in done.stderr) == (3, True)
