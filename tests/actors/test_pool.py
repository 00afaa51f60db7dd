"""Bugs in a tool's actor, which is in the test's own process."""

import pytest
import trio

from roost.actors.outbound import open_tool_client
from roost.actors.redaction import Redactor
from roost.actors.runtime import Runtime
from roost.actors.tool import Tool, ToolPool
from roost.actors.tool.events import Change
from roost.state.artifacts.catalog import Catalog
from roost.state.config import Config, ToolConfig
from roost.state.home import Home
from roost.state.staging import Staging
from roost.state.strict import structure
from roost.supervisor import NotRunning
from roost.supervisor.process import Spawner, new_run
from tests.support.archives import HOST
from tests.support.mcp import unruly_mcp
from tests.support.waiting import eventually


@pytest.fixture
async def pool(store, tmp_path, nursery):
    await (staging := Staging(Home(tmp_path), store)).recover()
    config = Config(tools={"t": structure(unruly_mcp(scope="session"), ToolConfig)})
    runtime = Runtime(store, Spawner(new_run(), {}), Redactor([]), tmp_path)
    async with open_tool_client() as http:
        pool = ToolPool(config, runtime, await Catalog.load(staging, HOST), http)
        await pool.restore()
        await nursery.start(pool.run)
        yield pool


async def crash(tool):
    with pytest.MonkeyPatch.context() as patched:
        patched.setattr(Tool, "_halt", lambda self: 1 / 0)
        with pytest.raises(NotRunning):
            await tool.stop()


async def test_an_unused_copy_is_forgotten_after_a_bug_has_ended_its_process(pool):
    copy = pool.copies.obtain(pool.get("t"), "owner")
    with copy.in_use():
        await copy.summon()
    await crash(copy)
    await eventually(lambda: pool.copies.get(copy.id) is None)


async def test_a_tool_that_is_erased_during_a_bug_is_reported_and_its_actor_ends(pool):
    async def erase():
        with trio.CancelScope(shield=True):  # As a write to the store is.
            await crash(tool)

    tool = pool.get("t")
    with pytest.raises(NotRunning):
        await tool.delete(erase)
    await eventually(lambda: not list(pool._supervisor))
    assert (await pool.events.read(None)).entries[-1].change is Change.REMOVED


async def test_a_start_that_the_pools_end_cuts_short_is_no_success(pool, monkeypatch):
    async def settle_only_once_it_is_over(tool):
        await pool._supervisor._close(ordered=False)
        return tool.status()

    monkeypatch.setattr(Tool, "wait_settled", settle_only_once_it_is_over)
    with pytest.raises(NotRunning):
        await pool.get("t").start()
