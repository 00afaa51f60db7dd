"""Faults that cannot be caused from outside, with the actors in the test's own process."""

import time

import pytest
import trio

from roost.actors.builtin.background import Background
from roost.actors.errors import Overloaded
from roost.actors.generation import Approvals, Engine, Ledger, Prompt
from roost.actors.model import Models, Reply
from roost.actors.outbound import open_http_client
from roost.actors.redaction import Redactor
from roost.actors.runtime import Runtime
from roost.actors.session import Roster, Sessions
from roost.actors.session.roster import ACTIVE_FOR
from roost.actors.session.session import Session
from roost.actors.session.status import STALE_AFTER
from roost.actors.tool import ToolPool
from roost.actors.workspace.sandbox import Bubblewrap
from roost.actors.workspace.workspaces import Workspaces
from roost.state.config import AgentConfig, Config, ProviderConfig
from roost.state.errors import UnknownSession
from roost.state.home import Home
from roost.state.staging import Staging
from roost.supervisor import NotRunning, open_helpers, open_supervisor
from roost.supervisor.process import Spawner, new_run
from tests.support.model import HANG, KEY, script


@pytest.fixture
async def sessions(store, model, tmp_path, nursery):
    provider = ProviderConfig(model.base_url, api_key_env="KEY")
    config = Config(agent=AgentConfig("local/test"), providers={"local": provider})
    runtime = Runtime(store, Spawner(new_run(), {}), Redactor([]), tmp_path)
    async with open_http_client() as http:
        engine = Engine(
            runtime,
            config.agent,
            Models(config, tmp_path, {"KEY": KEY}),
            http,
            tools=ToolPool(config, runtime, None, http),
            workspaces=Workspaces(Staging(Home(tmp_path / "home"), store), tmp_path, [], {}),
            bubblewrap=Bubblewrap(runtime.spawner),
            approvals=Approvals(store, 60),
            ledger=await Ledger.load(store),
            persona_folders=[],
        )
        sessions = Sessions(engine, Roster([]))
        await nursery.start(sessions.run)
        yield sessions


async def submit(sessions, text, session_id=None):
    return await sessions.submit(session_id, Prompt(text), trio.CancelScope())


async def outcome_of(generation):
    await generation.wait_ended()
    return generation.outcome


def bug(*_):
    raise ZeroDivisionError


async def test_a_bug_in_a_generation_ends_only_that_turn(sessions, monkeypatch):
    with monkeypatch.context() as patched:
        patched.setattr(Reply, "finish", bug)
        broken = await submit(sessions, "one")
        assert isinstance((await outcome_of(broken)).error, ZeroDivisionError)
    again = await submit(sessions, "two", broken.session_id)
    assert (await outcome_of(again)).stop_reason == "completed"


async def test_a_bug_in_a_session_spares_its_sibling_and_it_comes_back(sessions, monkeypatch):
    victim, sibling = [await submit(sessions, script([HANG])) for _ in range(2)]
    with monkeypatch.context() as patched:
        patched.setattr(Session, "_cancel", bug)
        with pytest.raises(NotRunning):
            await sessions.cancel(victim.session_id, queued_too=False)
    assert (await outcome_of(victim)).stop_reason == "interrupted"
    assert sessions.status(await sessions.get(sibling.session_id)).state == "working"

    await trio.testing.wait_all_tasks_blocked()
    again = await submit(sessions, "two", victim.session_id)
    assert (await outcome_of(again)).stop_reason == "completed"
    await sessions.cancel(sibling.session_id, queued_too=False)


async def test_overload_is_refused_and_an_idle_session_gives_up_its_place(sessions, monkeypatch):
    monkeypatch.setattr("roost.actors.session.sessions.MAX_WORKING", 1)
    working = await submit(sessions, script([HANG]))
    with pytest.raises(Overloaded):
        await submit(sessions, "no room")
    await sessions.cancel(working.session_id, queued_too=False)
    await trio.testing.wait_all_tasks_blocked()
    assert (await outcome_of(await submit(sessions, "room"))).stop_reason == "completed"


async def test_a_daemon_that_is_far_behind_refuses_prompts_but_no_cancel(sessions, monkeypatch):
    async def stream():
        while True:
            await sessions.engine.pace.wait_turn()

    working = await submit(sessions, script([HANG]))
    monkeypatch.setattr("roost.actors.model.pace.MAX_DELAY", 0.01)
    async with open_helpers() as streams:
        for _ in range(100):
            streams.start_soon(stream)
        for _ in range(4):  # The queue is full by the second, and each round takes 0.1 s.
            await sessions.engine.pace.wait_turn()
        with pytest.raises(Overloaded, match="behind its replies"):
            await submit(sessions, "no room")
        with pytest.raises(Overloaded):
            sessions.check_ready()
        await sessions.cancel(working.session_id, queued_too=False)
    assert len(sessions.active()) == 1
    assert (await outcome_of(await submit(sessions, "room"))).stop_reason == "completed"


async def test_a_prompt_that_waits_for_its_turn_shows_and_can_be_cancelled(
    sessions, model, monkeypatch
):
    monkeypatch.setattr(sessions.engine.pace, "wait_turn", trio.sleep_forever)
    waiting = await submit(sessions, prompt := script([HANG]))
    assert [each.phase for each in sessions.statuses()] == ["queued"]
    await sessions.cancel(waiting.session_id, queued_too=False)
    assert (waiting.outcome.stop_reason, model.requests(prompt)) == ("cancelled", [])


async def test_a_command_that_comes_as_its_session_ends_is_cancelled_and_no_crash():
    async with open_supervisor() as owner:
        pass
    with trio.CancelScope() as ending:
        ending.cancel()
        await Background(owner, on_end=None).start(None, None)
    assert ending.cancelled_caught


async def test_a_session_at_rest_goes_stale_between_two_polls(sessions, monkeypatch):
    await outcome_of(await submit(sessions, "hi"))
    await trio.testing.wait_all_tasks_blocked()
    [first], [second], now = sessions.statuses(), sessions.statuses(), time.time()
    assert (first.state, first is second) == ("idle", True)
    monkeypatch.setattr(time, "time", lambda: now + STALE_AFTER + 1)
    assert [each.state for each in sessions.statuses()] == ["stale"]


async def test_a_poll_sees_each_change_that_came_between_two_rests(sessions, monkeypatch):
    async def turns_at_rest():
        await trio.testing.wait_all_tasks_blocked()
        assert sessions.statuses() is sessions.statuses()
        return [each.record.turns for each in sessions.statuses()]

    assert await turns_at_rest() == []
    await outcome_of(first := await submit(sessions, "one"))
    assert await turns_at_rest() == [1]
    await outcome_of(second := await submit(sessions, "two"))
    await outcome_of(await sessions.submit(first.session_id, Prompt("again"), trio.CancelScope()))
    assert await turns_at_rest() == [1, 2]
    await sessions.delete(second.session_id)
    assert await turns_at_rest() == [2]
    later = time.time() + STALE_AFTER + 1
    monkeypatch.setattr(time, "time", lambda: later)
    assert await turns_at_rest() == [2]
    later += ACTIVE_FOR
    assert await turns_at_rest() == []


async def test_a_prompt_to_a_deleted_session_does_not_reach_a_new_one_of_its_id(
    sessions, monkeypatch
):
    await sessions.acquire_lease("s")
    prepare = Engine.prepare

    async def replace_session_first(*arguments):
        await sessions.delete("s")
        await sessions.acquire_lease("s")
        return await prepare(*arguments)

    monkeypatch.setattr(Engine, "prepare", replace_session_first)
    with pytest.raises(UnknownSession):
        await submit(sessions, "for the old one", "s")
    assert (await sessions.messages("s", 0, 10))[0].model == ""
