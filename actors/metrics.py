"""What the actors count. A label's values come from the code or the configuration alone."""

import time

import trio
from prometheus_client import CollectorRegistry, Counter, Histogram, disable_created_metrics

from ..state.records import StopReason, Usage
from ..state.reviews import ReviewStatus

disable_created_metrics()  # type: ignore[no-untyped-call]

REGISTRY = CollectorRegistry()
SECONDS = (0.001, 0.005, 0.025, 0.1, 0.25, 1, 2.5, 10, 60, 600)


def counter(name: str, meaning: str, *labels: str) -> Counter:
    return Counter(name, meaning, labels, registry=REGISTRY)


def _seconds(name: str, meaning: str, *labels: str) -> Histogram:
    return Histogram(name, meaning, labels, registry=REGISTRY, buckets=SECONDS)


RESTARTS = counter("roost_restarts", "Automatic restarts", "kind")
GENERATIONS = counter("roost_generations", "Prompts that have ended", "stop_reason")
REVIEWS = counter("roost_reviews", "Reviews that have ended", "status")
CANCELS = _seconds("roost_cancel_duration_seconds", "From a cancel until its work is gone")

_TOKENS = counter("roost_tokens", "Tokens. Cached ones also count as in", "provider", "kind")
_COST = counter("roost_cost_usd", "Spent on models whose price is known", "provider")
_CALLS = counter("tool_exec", "Calls to tools")
_CALL_TIMES = _seconds("roost_tool_call_duration_seconds", "Calls to tools", "tool", "outcome")
_LAG = _seconds("roost_event_loop_lag_seconds", "How long the event loop heard nothing, each turn")

# A query for the increase of a series misses the count that it is born with.
for _counter, _values in (
    (RESTARTS, ["tool", "service"]),
    (GENERATIONS, [*StopReason]),
    (REVIEWS, [ReviewStatus.PASSED, ReviewStatus.OPEN, ReviewStatus.FAILED]),
):
    for _value in _values:
        _counter.labels(_value)


def count_usage(provider: str, usage: Usage) -> None:
    _TOKENS.labels(provider, "in").inc(usage.tokens_in)
    _TOKENS.labels(provider, "out").inc(usage.tokens_out)
    _TOKENS.labels(provider, "cache_read").inc(usage.tokens_cache_read)
    _TOKENS.labels(provider, "cache_write").inc(usage.tokens_cache_write)
    _COST.labels(provider).inc(usage.cost_usd or 0)


class TimedCall:
    """Surrounds a call to a tool, which counts from `begin`. It has failed if it raises."""

    def __init__(self, tool: str) -> None:
        self.has_failed = False
        self._tool = tool
        self._began: float | None = None

    def __enter__(self) -> "TimedCall":
        return self

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        if self._began is not None:
            has_failed = self.has_failed or isinstance(error, Exception)
            outcome = "error" if has_failed else "cancelled" if error else "ok"
            _CALLS.inc()
            _CALL_TIMES.labels(self._tool, outcome).observe(time.monotonic() - self._began)

    def begin(self) -> None:
        self._began = time.monotonic()


class LagMeter(trio.abc.Instrument):
    """The usual way, a task that sees how late it wakes, would keep an idle daemon busy."""

    def __init__(self) -> None:
        self._listening_since = self._deaf_since = time.monotonic()

    def before_io_wait(self, timeout: float) -> None:
        self._listening_since = time.monotonic()
        _LAG.observe(self._listening_since - self._deaf_since)

    def after_io_wait(self, timeout: float) -> None:
        # It is back late if a thread held the GIL, or the machine was short of processors.
        self._deaf_since = min(time.monotonic(), self._listening_since + timeout)
