"""The supervision tree, read from the supervisors themselves."""

import os
import time
from collections.abc import Iterable, Iterator
from typing import Literal

import attrs
from attrs import evolve, frozen

from ...supervisor import Child, Supervisor
from ...supervisor.process import ProcessTree, Spawner
from ..session import Sessions
from ..tool import ToolPool
from .sampler import Readings, Sampler, Vitals


@frozen
class TreeNode:
    name: str
    kind: Literal["task", "tool", "session", "process"]
    state: str
    """A tool's is as in its status, and a working session's is its phase."""
    uptime_seconds: float | None
    restarts: int
    cpu_percent: float
    """Of one core. This and the next two are sums over all the processes below it."""
    memory_bytes: int
    processes: int
    children: list["TreeNode"]
    id: str | None = None
    """Of a tool or a session."""
    pid: int | None = None
    """Of the leader of a process tree."""
    reason: str | None = None
    """Why it is not running, or why it last failed."""

    @property
    def vitals(self) -> Vitals:
        return Vitals(self.cpu_percent, self.memory_bytes, self.processes)

    def walk(self) -> Iterator["TreeNode"]:
        yield self
        for child in self.children:
            yield from child.walk()


attrs.resolve_types(TreeNode)


class Watcher:
    def __init__(
        self, root: Supervisor, spawner: Spawner, tools: ToolPool, sessions: Sessions
    ) -> None:
        self._root = root
        self._tools = tools
        self._sessions = sessions
        self._sampler = Sampler(spawner, lambda: [*_process_trees([root])])
        self._started_at = time.monotonic()

    async def tree(self) -> TreeNode:
        readings = await self._sampler.read()
        own = _process("daemon", os.getpid(), self._started_at, readings[None])
        nodes = [own, *_Walk(readings, self._tools, self._sessions).nodes([self._root])]
        state = "stopping" if self._root.closing else "running"
        return _task("roost", state, own.uptime_seconds, 0, nodes)


class _Walk:
    def __init__(self, readings: Readings, tools: ToolPool, sessions: Sessions) -> None:
        self._readings = readings
        self._tools = {tool.name: tool for tool in tools}
        self._sessions = {session.name: session for session in sessions.actors()}

    def nodes(self, parts: Iterable[object]) -> Iterator[TreeNode]:
        for part in parts:
            if isinstance(part, ProcessTree):
                vitals = self._readings.get(part, Vitals(0, 0, 1))
                yield _process(part.program, part.pid, part.started_at, vitals)
            elif isinstance(part, Supervisor):
                yield from (self._node(child) for child in part if not child.is_chore)

    def _node(self, child: Child) -> TreeNode:
        if tool := self._tools.get(child.name):
            # Its actor runs whether or not the tool does, so that is not the state to show.
            status, below = tool.status(), [*self.nodes(_process_trees(child.parts))]
            node = _task(status.alias, status.state, status.uptime_seconds, status.restarts, below)
            return evolve(node, kind="tool", id=tool.id, reason=status.reason)

        life = child.statistics()
        below = [*self.nodes(child.parts)]
        node = _task(child.name, life.state, round(life.seconds_in_state, 3), life.restarts, below)
        if session := self._sessions.get(child.name):
            state = session.active.phase if session.active else "idle"
            return evolve(node, name=session.id, kind="session", id=session.id, state=state)
        return evolve(node, reason=life.failure) if life.failure else node


def _process_trees(parts: Iterable[object]) -> Iterator[ProcessTree]:
    for part in parts:
        if isinstance(part, ProcessTree):
            yield part
        elif isinstance(part, Supervisor):
            for child in part:
                yield from _process_trees(child.parts)


def _task(
    name: str, state: str, uptime: float | None, restarts: int, below: list[TreeNode]
) -> TreeNode:
    total = sum((node.vitals for node in below), Vitals(0, 0, 0))
    figures = total.cpu_percent, total.memory_bytes, total.processes
    return TreeNode(name, "task", state, uptime, restarts, *figures, below)


def _process(name: str, pid: int, started_at: float, vitals: Vitals) -> TreeNode:
    uptime = round(time.monotonic() - started_at, 3)
    figures = vitals.cpu_percent, vitals.memory_bytes, vitals.processes
    return TreeNode(name, "process", "running", uptime, 0, *figures, [], pid=pid)
