"""What the commands' tests do not already reach."""

import re
import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from roost.client import ApiError, Client, ConnectionFailed, DaemonNotRunning, models
from tests.support.archives import digest_of, write_archive
from tests.support.model import HANG, call, say, script
from tests.support.programs import CHECKOUT, FIXTURES
from tests.support.waiting import until


@pytest.fixture(autouse=True)
def no_key_of_the_developers(monkeypatch):
    for name in ("ROOST_API_KEY", "RHO_DAEMON_API_KEY"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def client(roost, monkeypatch):
    monkeypatch.setenv("HOME", roost.env["HOME"])
    with Client.connect(roost.home) as client:
        yield client


def test_the_manuals_example_runs(roost, monkeypatch, tmp_path, capsys):
    shutil.copytree(FIXTURES / "notes", tmp_path / "tools-fixtures/notes")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("ROOST_HOME", str(roost.home))
    [example] = re.findall(r"```python\n(.*?)```", (CHECKOUT / "docs/client.md").read_text(), re.S)
    exec(example, {})
    assert capsys.readouterr().out.endswith("Buy oat milk\n")


def test_a_tool_is_followed_through_its_life(client, roost, hub):
    stages, lines = [], []
    server = client.servers.pull("acme", hub.publish(), "1.0.0", hub.url, stages.append)
    assert [stages[0].stage, stages[-1].stage] == ["resolving", "registering"]
    assert client.servers.set_alias(server.id, "mine") in client.servers.all()
    tool = client.tools.set_alias(client.tools.create(server.id).id, "a/b c")

    with closing(client.tools.events()) as events:
        assert next(event for event in events if event.tool.id == tool.id).tool == tool
        client.tools.stop(tool.id)
        assert client.tools.start(tool.id, lines.append) == tool
        assert client.tools.restart(tool.id).state == "running"
        assert [next(events).type for _ in range(3)] == [
            "tool.draining",
            "tool.starting",
            "tool.ready",
        ]
    assert (lines[0], client.tools.logs(tool.id).output.count("starting")) == ("starting", 3)
    assert client.tools.load(tool.id)["info"]["title"] == "Unruly"
    assert all(each.api_key for each in client.tools.all(with_keys=True))

    results = client.tools.stream_call(tool.id, "count", {"to": 1, "then": "fail", "message": "no"})
    assert next(results) == {"n": 1}
    with pytest.raises(ApiError, match="no") as caught:
        next(results)
    assert (caught.value.code, caught.value.status) == ("TOOL_CALL_FAILED", None)


def test_errors_have_the_daemons_code_from_either_port(client, hub):
    def failure(request, *arguments):
        with pytest.raises(ApiError) as caught:
            request(*arguments)
        return caught.value.status, caught.value.code, caught.value.retryable

    assert failure(client.servers.delete, "..") == (404, "SERVER_NOT_FOUND", False)
    assert failure(client.tools.restart, "x?") == (404, "not_found", False)
    assert failure(client.servers.pull, "down", "a", "1.0.0", hub.url) == (
        None,
        "HUB_UNAVAILABLE",
        True,
    )


def test_an_error_in_a_callback_cancels_the_work(client, hub):
    def give_up(progress):
        if progress.downloaded_bytes:
            raise KeyError

    name = hub.publish({"padding": "x" * 100_000})
    with pytest.raises(KeyError):
        client.servers.pull("held", name, "1.0.0", hub.url, give_up)
    until(lambda: not hub.downloads(name)[0]["open"])


def test_keys_can_be_made_side_by_side(client):
    with ThreadPoolExecutor(4) as pool:
        made = set(pool.map(client.keys.create, "abcdefgh"))
    assert (len(made), set(client.keys.all())) == (8, made)


def test_a_chat_is_cancelled(client):
    with client.agents.chat(script([say("begun"), HANG])) as reply:
        pieces = iter(reply)
        text = next(pieces)
        client.agents.cancel(reply.session_id)
        assert (text + "".join(pieces), reply.stop_reason) == ("begun", "cancelled")


def test_a_host_reconciles_and_then_the_daemon_goes(daemon, tmp_path):
    (tmp_path / "token").write_text("t" * 32)
    daemon.env["OPENTOOL_HOST_TOKEN_FILE"] = str(tmp_path / "token")
    path = write_archive(tmp_path / "a.ots")
    item = models.BuiltinItem("a", str(path), digest_of(path), path.stat().st_size)
    with Client.connect(daemon.start().home) as client:
        assert client.servers.reconcile("family", "1", [item], "t" * 32).created == ["a"]
        daemon.stop()
        with pytest.raises(ConnectionFailed):
            client.opentool_version()
    with pytest.raises(DaemonNotRunning):
        Client.connect(daemon.home)


def test_an_approval_is_listed_and_answered(client, roost):
    prompt = script([call("LS")])
    session_id = client.agents.detach(prompt, autonomy="supervised", approvals=True)
    [approval] = until(client.agents.approvals)
    assert (approval.session_id, approval.tool) == (session_id, "LS")
    client.agents.answer(approval.id, allow=False, reason="not today")
    roost.wait_idle(session_id)
    assert "not today" in roost.results(session_id)[0]["content"]
