import pytest
import trio

from roost.supervisor import ChildFailed, Lifecycle, NotRunning, open_helpers, open_supervisor


def slow_to_stop(name, events):
    async def work(*, task_status):
        task_status.started()
        try:
            await trio.sleep_forever()
        finally:
            events.append(f"{name} stopping")
            with trio.CancelScope(shield=True):
                await trio.sleep(5)
            events.append(f"{name} stopped")

    return work


async def crash(*, task_status):
    task_status.started()
    await trio.sleep(1)
    raise ValueError("bug")


async def test_ordered_children_stop_newest_first_even_when_cancelled_from_above(autojump_clock):
    events = []
    with trio.move_on_after(1):
        async with open_supervisor(ordered=True) as supervisor:
            for name in "ab":
                await supervisor.start(name, slow_to_stop(name, events))
            await trio.sleep_forever()
    assert events == ["b stopping", "b stopped", "a stopping", "a stopped"]


async def test_unordered_children_stop_together(autojump_clock):
    events = []
    async with open_supervisor() as supervisor:
        for name in "abc":
            await supervisor.start(name, slow_to_stop(name, events))
        began = trio.current_time()
    assert (trio.current_time() - began, len(events)) == (5, 6)


async def test_a_bug_in_one_child_leaves_its_sibling_running(caplog, autojump_clock):
    async with open_supervisor() as supervisor:
        sibling = await supervisor.start("sibling", slow_to_stop("sibling", []))
        broken = await supervisor.start("broken", crash)
        await broken.wait_ended()
        assert sibling.statistics().state == "running"
    assert broken.statistics().failure == "crashed: ValueError('bug')"
    assert "Traceback" in caplog.text


async def test_an_essential_child_that_fails_stops_the_rest_and_says_why(autojump_clock):
    events = []

    async def run():
        async with open_supervisor() as supervisor:
            await supervisor.start("other", slow_to_stop("other", events))
            await supervisor.start("vital", crash, essential=True)
            await trio.sleep_forever()

    with pytest.raises(ChildFailed, match="vital: crashed"):
        await run()
    assert events[-1] == "other stopped"


async def test_a_child_that_raises_while_it_stops_is_still_stopped(autojump_clock):
    async def work(*, task_status):
        task_status.started()
        try:
            await trio.sleep_forever()
        finally:
            raise ValueError("bug")

    async with open_supervisor() as supervisor:
        child = await supervisor.start("child", work, essential=True)
    assert child.statistics().state == "stopped"


async def test_no_child_starts_after_shutdown(autojump_clock):
    async with open_supervisor() as supervisor:
        pass
    with pytest.raises(NotRunning):
        supervisor.start_soon("late", crash)


async def test_a_helper_error_is_raised_as_itself(autojump_clock):
    async def fail():
        raise KeyError("lone")

    async def run():
        async with open_helpers() as helpers:
            helpers.start_soon(fail)
            await trio.sleep_forever()

    with pytest.raises(KeyError, match="lone"):
        await run()


async def test_a_transition_that_is_not_in_the_table_raises(autojump_clock):
    life = Lifecycle({"a": {"b"}, "b": set()}, "a")
    life.move("b")
    with pytest.raises(RuntimeError, match="from b to a"):
        life.move("a")
    assert (life.state, life.ended) == ("b", True)
