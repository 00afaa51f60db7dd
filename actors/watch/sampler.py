"""The CPU and memory of process trees. A rate takes two samples, so the latest one is kept."""

import math
import os
import time
from collections.abc import Callable, Collection

import trio
from attrs import evolve, frozen

from ...supervisor.process import Consumption, ProcessTree, Spawner, consumption

FRESH_FOR = 0.9
"""Seconds for which a sample serves everyone who asks."""
_COMPARABLE_FOR = 10
_FIRST_INTERVAL = 0.04


@frozen
class Vitals:
    cpu_percent: float
    memory_bytes: int
    processes: int

    def __add__(self, other: "Vitals") -> "Vitals":
        return Vitals(
            round(self.cpu_percent + other.cpu_percent, 1),
            self.memory_bytes + other.memory_bytes,
            self.processes + other.processes,
        )


Readings = dict[ProcessTree | None, Vitals]
"""None is the daemon's own process."""


class Sampler:
    def __init__(self, spawner: Spawner, find_trees: Callable[[], Collection[ProcessTree]]) -> None:
        self._spawner = spawner
        self._find_trees = find_trees
        self._sampling = trio.Lock()
        self._sampled_at = -math.inf
        self._seconds_spent = 0.0
        self._totals: dict[ProcessTree | None, Consumption] = {}
        self._readings: Readings = {}

    async def read(self) -> Readings:
        async with self._sampling:
            if time.monotonic() - self._sampled_at > _COMPARABLE_FOR:
                await self._sample()
                self._readings = {}
            if not self._readings:
                await trio.sleep(_FIRST_INTERVAL)
            if not self._readings or time.monotonic() - self._sampled_at > FRESH_FOR:
                await self._sample()
            return self._readings

    async def _sample(self) -> None:
        totals = await trio.to_thread.run_sync(self._measure, self._find_trees())
        now, self._readings = time.monotonic(), {}
        for tree, total in totals.items():
            since = max(self._sampled_at, tree.started_at if tree else 0)
            used = max(total.cpu_seconds - self._totals.get(tree, Consumption()).cpu_seconds, 0)
            percent = round(100 * used / max(now - since, _FIRST_INTERVAL), 1)
            self._readings[tree] = Vitals(percent, total.memory, total.processes)
        self._sampled_at, self._totals = now, totals

    def _measure(self, trees: Collection[ProcessTree]) -> dict[ProcessTree | None, Consumption]:
        began, own = time.thread_time(), consumption([os.getpid()], with_children=False)
        # Or an idle daemon would look busy to whoever looks.
        own = evolve(own, cpu_seconds=own.cpu_seconds - self._seconds_spent)
        members = self._spawner.sort_processes(trees)
        totals = {tree: consumption(pids) for tree, pids in members.items()}
        self._seconds_spent += time.thread_time() - began
        return dict([(None, own), *totals.items()])
