"""Whether one run of an OpenTool server is ready, and then whether it still answers."""

import math

import trio

from ....state.config import ToolSettings
from ....state.tools import ToolRecord
from ....supervisor import ChildFailed, open_helpers
from ....supervisor.process import PortUse, ProcessTree, port_use
from ...errors import CallFailed, ConnectionLost
from .address import dialled
from .rpc import Rpc

FAILED_PROBES = 3
_FIRST_POLL = 0.01
_SLOWEST_POLL = 0.25
_PROBE_AGAIN = 1.0
_NOT_LISTENING = "nothing listens on its port"
_NOT_ITS_OWN = "its port is held by a program outside its process tree"


async def use_of_port(tree: ProcessTree, record: ToolRecord) -> PortUse:
    return await port_use(tree, dialled(record.host), record.port)


class Health:
    """The checks return what is wrong, or None."""

    def __init__(
        self, record: ToolRecord, settings: ToolSettings, rpc: Rpc, tree: ProcessTree
    ) -> None:
        self._record = record
        self._settings = settings
        self._rpc = rpc
        self._tree = tree
        self._unanswered: set[int] = set()
        """The local ports of our own probes, which must not pass for clients."""

    async def wait_ready(self) -> None:
        interval, problem = _FIRST_POLL, _NOT_LISTENING
        with trio.move_on_after(timeout := self._settings.ready_timeout):
            while found := await self._check_owner() or await self._probe():
                # Twice, because it also looks like this when the tool has just exited.
                if found == problem == _NOT_ITS_OWN:
                    raise ChildFailed(found)
                problem = found
                await trio.sleep(interval)
                interval = min(interval * 1.2, _SLOWEST_POLL)
            return
        raise ChildFailed(f"was not ready within its ready_timeout of {timeout:g} s: {problem}")

    async def watch(self) -> None:
        failures, problem = 0, None
        while failures < FAILED_PROBES:
            await trio.sleep(
                min(self._settings.probe_interval, _PROBE_AGAIN if problem else math.inf)
            )
            # Only after a failure, because looking at sockets costs far more than a probe.
            is_its_own = not problem or (await self._use()).listening
            problem = await self._probe() if is_its_own else _NOT_LISTENING
            failures = failures + 1 if problem else 0
        raise ChildFailed(f"failed {FAILED_PROBES} probes in a row ({problem})")

    async def _check_owner(self) -> str | None:
        """Before any request, which would hand the tool's key to whoever has the port."""
        try:
            await (
                await trio.open_tcp_stream(dialled(self._record.host), self._record.port)
            ).aclose()
        except OSError:
            return _NOT_LISTENING
        return None if (await self._use()).listening else _NOT_ITS_OWN

    async def _probe(self) -> str | None:
        """It stays open while the server is busy: new ones would fill the server's backlog."""
        async with open_helpers() as helpers:
            helpers.start_soon(self._cancel_unless_busy, helpers.cancel_scope)
            while True:
                try:
                    await self._rpc.ping("GET", "version", self._unanswered.add)
                except CallFailed as error:
                    return str(error)
                except ConnectionLost as error:
                    if error.delivered or not (await self._use()).listening:
                        return str(error)
                    await trio.sleep(_SLOWEST_POLL)  # The fault is ours, such as too many files.
                else:
                    self._unanswered.clear()
                    return None
        return f"no answer in {self._settings.probe_timeout:g} s"

    async def _cancel_unless_busy(self, probing: trio.CancelScope) -> None:
        """A server with one thread answers no probe while it works on a call, whoever made it."""
        settings, began = self._settings, trio.current_time()
        while True:
            await trio.sleep(settings.probe_timeout)
            has_clients = (await self._use()).clients - self._unanswered
            silence = trio.current_time() - max(began, self._rpc.last_heard)
            if silence >= (settings.call_timeout if has_clients else settings.probe_timeout):
                return probing.cancel()

    async def _use(self) -> PortUse:
        return await use_of_port(self._tree, self._record)
