"""Tests wait for conditions. The deadline is only there to turn a hang into a failure."""

import time

import trio

DEADLINE = 30
_POLL = 0.01


def until(condition):
    """The first true value of `condition()`."""
    deadline = time.monotonic() + DEADLINE
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(_POLL)
    return value


async def eventually(condition):
    return await trio.to_thread.run_sync(until, condition)
