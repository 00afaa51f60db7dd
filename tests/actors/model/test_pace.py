import pytest
import trio

from roost.actors.errors import Overloaded
from roost.actors.model.pace import MAX_DELAY, TURNS_A_SECOND, Pace, Stride


async def queue_up(pace, nursery, count):
    for _ in range(count):
        nursery.start_soon(pace.wait_turn)
    await trio.testing.wait_all_tasks_blocked()


async def test_other_work_gets_in_between_the_streams(autojump_clock, nursery):
    pace, served = Pace(), []

    async def wait():
        await pace.wait_turn()
        served.append(True)

    for _ in range(10):
        nursery.start_soon(wait)
    while (before := len(served)) < 10:
        await trio.lowlevel.checkpoint()
        assert len(served) <= before + 2  # The tasks of one turn run in any order.


async def test_a_few_streams_are_never_held_back(autojump_clock):
    pace, began = Pace(), trio.current_time()
    for _ in range(10):
        await Stride(pace, trio.CancelScope()).before_event()
    assert trio.current_time() == began


async def test_the_events_of_one_backlog_take_one_turn(autojump_clock):
    stride, began = Stride(Pace(), trio.CancelScope()), trio.current_time()
    for _ in range(10 * TURNS_A_SECOND):
        await stride.before_event()
    assert trio.current_time() == began


async def test_time_in_the_queue_is_not_the_providers_silence(autojump_clock, nursery):
    await queue_up(pace := Pace(), nursery, 2 * TURNS_A_SECOND)
    with trio.fail_after(1) as patience:
        await Stride(pace, patience).before_event()
        assert patience.relative_deadline == pytest.approx(1)


async def test_a_rush_is_refused_before_anyone_has_waited_the_longest_delay(mock_clock, nursery):
    await queue_up(pace := Pace(), nursery, 900)
    pace.check_room()
    mock_clock.jump(MAX_DELAY / 4)
    with pytest.raises(Overloaded):
        pace.check_room()


async def test_a_short_queue_that_grows_is_no_rush(mock_clock, nursery):
    await queue_up(pace := Pace(), nursery, 100)
    mock_clock.jump(MAX_DELAY * 0.9)
    pace.check_room()
    mock_clock.jump(MAX_DELAY * 0.2)
    with pytest.raises(Overloaded):
        pace.check_room()
