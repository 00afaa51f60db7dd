import trio

from roost.actors.model.pace import TURNS_A_SECOND, Pace, Stride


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
        await Stride(pace).before_event()
    assert trio.current_time() == began


async def test_the_events_of_one_read_take_one_turn(autojump_clock):
    stride, began = Stride(Pace()), trio.current_time()
    for _ in range(10 * TURNS_A_SECOND):
        await stride.before_event()
    assert trio.current_time() == began
