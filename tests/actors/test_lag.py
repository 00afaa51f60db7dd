import time

import trio

from roost.actors.metrics import REGISTRY, LagMeter


def lag():
    return REGISTRY.get_sample_value("roost_event_loop_lag_seconds_sum")


def test_blocking_the_loop_is_lag_and_waiting_is_not(monkeypatch):
    skipped, real = [], time.monotonic
    monkeypatch.setattr("roost.actors.metrics.time.monotonic", lambda: real() + sum(skipped))

    async def block_then_wait():
        before = lag()
        skipped.append(1000)
        await trio.lowlevel.checkpoint()
        assert 1000 < lag() - before < 2000

    trio.run(block_then_wait, instruments=[meter := LagMeter()])
    before = lag()
    for timeout, away in ((5000, 3000), (1000, 8000)):
        meter.before_io_wait(timeout)
        skipped.append(away)
        meter.after_io_wait(timeout)
    meter.before_io_wait(0)
    assert 7000 < lag() - before < 8000
