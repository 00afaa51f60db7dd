"""`scope = "session"`."""

import json

import pytest

from tests.support.daemon import with_model
from tests.support.mcp import unruly_mcp
from tests.support.model import call
from tests.support.programs import is_alive
from tests.support.waiting import until


@pytest.fixture
def start(daemon, model, census):
    def start(**settings):
        own = unruly_mcp("--pids", census.path, scope="session", agents="allow", **settings)
        return with_model(model) | {"tools": {"t": own}}

    return start


def pid_in(daemon, session_id):
    [result] = daemon.use(call("t__describe"), session_id=session_id)
    return json.loads(result.text)["pid"]


def new_session(daemon):
    return daemon.chat("Hello")["session_id"]


def test_each_session_and_client_keeps_its_own_copy_until_it_ends(daemon, start, connect, census):
    client = connect(daemon.start(start()))
    one, two = new_session(daemon), new_session(daemon)
    pids = [pid_in(daemon, one), pid_in(daemon, two), client.call("t__describe")["pid"]]
    assert len(set(pids)) == 3
    assert (pid_in(daemon, one), client.call("t__describe")["pid"]) == (pids[0], pids[2])
    assert daemon.tool(f"t@{two}")["pid"] == pids[1]
    daemon.http.delete(f"/v1/sessions/{one}")
    client.end()
    assert [*map(is_alive, pids)] == [False, True, False]
    daemon.order("t", "stop")
    assert census.alive() == []
    until(lambda: len(daemon.get("/v1/tools")) == 1)


def test_a_held_copy_is_stopped_with_its_original_and_keeps_its_subscriptions(
    daemon, start, connect
):
    client = connect(daemon.start(start()))
    with client.listening():
        client.ask("resources/subscribe", uri="memo://x")
        for verb in ("stop", "restart"):
            pid = client.call("t__describe")["pid"]
            daemon.order("t", verb)
            assert (is_alive(pid), client.call("t__touch", uri="")["subscribed"]) == (
                False,
                ["memo://x"],
            )


def test_a_copys_new_functions_are_its_owners_alone(daemon, start, connect):
    one, two = connect(daemon.start(start())), connect(daemon)
    one.call("t__grow", name="private")
    assert ("t__private" in one.names(), "t__private" in two.names()) == (True, False)


def test_an_idle_copy_is_forgotten_and_its_owner_gets_another(daemon, start, census):
    session_id = new_session(daemon.start(start(idle_timeout=0.1)))
    first = pid_in(daemon, session_id)
    until(lambda: len(daemon.get("/v1/tools")) == 1 and not census.alive())
    assert pid_in(daemon, session_id) != first
    assert (daemon.home / "logs" / "t.log").read_text().count("starting") == 3


def test_a_reload_replaces_the_copies_or_ends_them(daemon, start, census):
    session_id = new_session(daemon.start(start()))
    first = pid_in(daemon, session_id)
    daemon.configure(start(env={"NEW": "1"}))
    daemon.post("/v1/reload")
    [result] = daemon.use(call("t__describe"), session_id=session_id)
    assert (is_alive(first), json.loads(result.text)["env"]["NEW"]) == (False, "1")
    daemon.configure({})
    assert daemon.post("/v1/reload").json()["removed"] == ["t"]
    assert (census.alive(), daemon.get("/v1/tools")) == ([], [])
