"""A nursery whose children fail alone, restart by policy and stop in order."""

from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import asynccontextmanager

import trio

from .child import Child, ChildState, Work, part_of_current_child
from .errors import ChildFailed, NotRunning
from .helpers import open_helpers
from .restart import NO_RESTART, RestartPolicy


class Supervisor:
    """Made by `open_supervisor`. Children may be added at any time, and leave when they end."""

    def __init__(self, nursery: trio.Nursery) -> None:
        self._nursery = nursery
        self._children: dict[Child, None] = {}  # An ordered set.
        self.closing = False

    def __iter__(self) -> Iterator[Child]:
        return iter(self._children)

    def start_soon(
        self,
        name: str,
        work: Work,
        policy: RestartPolicy = NO_RESTART,
        *,
        essential: bool = False,
        chore: bool = False,
    ) -> Child:
        """Add a child. Only an `essential` one takes the supervisor with it if it ends `failed`."""
        if self.closing:
            raise NotRunning(f"cannot start {name} during shutdown")
        child = Child(name, work, policy, chore=chore)
        self._children[child] = None
        self._nursery.start_soon(self._supervise, child, essential, name=name)
        return child

    def run_soon(
        self, name: str, work: Callable[[], Awaitable[None]], *, chore: bool = False
    ) -> Child:
        """For work that runs once, and is ready as soon as it begins."""

        async def begin(*, task_status: trio.TaskStatus[None]) -> None:
            task_status.started()
            await work()

        return self.start_soon(name, begin, chore=chore)

    async def start(
        self, name: str, work: Work, policy: RestartPolicy = NO_RESTART, *, essential: bool = False
    ) -> Child:
        """Like `start_soon`, but wait until the child is ready or has failed to get there."""
        child = self.start_soon(name, work, policy, essential=essential)
        await child.wait_started()
        return child

    async def _supervise(self, child: Child, essential: bool) -> None:
        try:
            await child.run()
        finally:
            del self._children[child]
        statistics = child.statistics()
        if essential and statistics.state is ChildState.FAILED:
            raise ChildFailed(f"{child.name}: {statistics.failure}")

    async def _close(self, *, ordered: bool) -> None:
        self.closing = True
        newest_first = list(reversed(self._children))
        if not ordered:
            for child in newest_first:
                child.cancel()
        with trio.CancelScope(shield=True):
            for child in newest_first:
                await child.stop()


def require_open(supervisor: Supervisor | None) -> Supervisor:
    """For a service, which has a supervisor only while it runs."""
    if supervisor is None or supervisor.closing:
        raise NotRunning("the daemon is starting or stopping")
    return supervisor


@asynccontextmanager
async def open_supervisor(*, ordered: bool = False) -> AsyncIterator[Supervisor]:
    """However the block ends, its children have stopped by the time that it has.

    If `ordered`, they stop one at a time, newest first, so each can rely on its elders to the end.
    Otherwise they stop together, and their grace periods do not add up.
    """
    async with open_helpers() as nursery:
        supervisor = Supervisor(nursery)
        with part_of_current_child(supervisor):
            try:
                yield supervisor
            finally:
                await supervisor._close(ordered=ordered)
