"""The life of an OpenTool server: its port, readiness, probes and stop request."""

import json
import logging
from contextlib import suppress

import trio
from attrs import evolve

from ....state.config import ToolSettings
from ....state.errors import StorageError
from ....supervisor import ChildFailed
from ....supervisor.process import PortUse, ProcessTree, port_use
from ...errors import ActorError, InvalidTool
from ..dialect import Call, Dialect, Json, Receiver
from ..entry import Entry
from ..program import Launch
from .address import Ports, dialled, flags, is_free
from .rpc import Rpc
from .spec import inline_references

logger = logging.getLogger(__name__)

FAILED_PROBES = 3
_FIRST_POLL = 0.01
_SLOWEST_POLL = 0.25
_PROBE_AGAIN = 1.0
_EXIT_AFTER_STOP = 1.0
_NOT_LISTENING = "nothing listens on its port"
_NOT_ITS_OWN = "its port is held by a program outside its process tree"


class OpenToolDialect(Dialect):
    def __init__(self, entry: Entry, settings: ToolSettings, rpc: Rpc, ports: Ports | None) -> None:
        """With no `ports` to choose from, the tool keeps to the one that it has."""
        self._entry = entry
        self._settings = settings
        self._rpc = rpc
        self._ports = ports

    async def prepare(self, launch: Launch) -> Launch:
        record = self._entry.record
        if not record.port or not is_free(record.host, record.port):
            if self._ports is None:
                raise ChildFailed(f"cannot listen on port {record.port} of {record.host}")
            try:
                await self._entry.update(port=self._ports.assign(record.host))
            except InvalidTool as error:
                raise ChildFailed(str(error)) from None
            self._ports.release(record.port)
        return evolve(launch, argv=[*launch.argv, *flags(self._entry.record, launch.version)])

    def lost_a_race(self) -> bool:
        record = self._entry.record
        return self._ports is not None and not is_free(record.host, record.port)

    async def wait_ready(self, tree: ProcessTree) -> None:
        interval, problem = _FIRST_POLL, _NOT_LISTENING
        with trio.move_on_after(timeout := self._settings.ready_timeout) as waiting:
            while found := await self._check_owner(tree) or await self._probe():
                # Twice, because it also looks like this when the tool has just exited.
                if found == problem == _NOT_ITS_OWN:
                    raise ChildFailed(found)
                problem = found
                await trio.sleep(interval)
                interval = min(interval * 1.2, _SLOWEST_POLL)
        if waiting.cancelled_caught:
            raise ChildFailed(f"was not ready within its ready_timeout of {timeout:g} s: {problem}")
        with trio.move_on_after(self._settings.probe_timeout), suppress(ActorError):
            await self.load()

    async def watch(self, tree: ProcessTree) -> None:
        while True:
            await trio.sleep(self._settings.probe_interval)
            if await self._probe():
                await self._wait_for_recovery(tree)

    async def goes_on_in_background(self, tree: ProcessTree, *, was_ready: bool) -> bool:
        return not was_ready or (await self._port_use(tree)).listening

    async def ask_to_stop(self, tree: ProcessTree) -> None:
        grace = self._settings.stop_grace
        with trio.move_on_after(grace) as waiting, suppress(ActorError):
            await self._rpc.ping("POST", "stop")
            # Its clean-up comes before its answer, and some never exit by themselves.
            waiting.deadline = min(waiting.deadline, trio.current_time() + _EXIT_AFTER_STOP)
            await tree.wait_gone()

    async def load(self) -> Json:
        spec = inline_references(await self._rpc.load())
        try:
            await self._entry.update(spec=json.dumps(spec))
        except StorageError as error:
            logger.warning("tool %s: its spec was not saved: %s", self._entry.record.id, error)
        return spec

    async def call(self, call: Call) -> Json:
        return await self._rpc.call(call)

    async def stream_call(self, call: Call, receiver: Receiver) -> None:
        await self._rpc.stream_call(call, receiver)

    async def _wait_for_recovery(self, tree: ProcessTree) -> None:
        # A server with one thread answers no probe while it works on a call, ours or a client's.
        may_be_busy_until = trio.current_time() + self._settings.call_timeout
        failures = 1
        while True:
            await trio.sleep(min(self._settings.probe_interval, _PROBE_AGAIN))
            listening = (await self._port_use(tree)).listening
            if not (problem := await self._probe() if listening else _NOT_LISTENING):
                return
            is_busy = listening and (await self._port_use(tree)).serving
            failures = 0 if is_busy and trio.current_time() < may_be_busy_until else failures + 1
            if failures >= FAILED_PROBES:
                raise ChildFailed(f"failed {FAILED_PROBES} probes in a row ({problem})")

    async def _check_owner(self, tree: ProcessTree) -> str | None:
        """Before any request, which would hand the tool's key to whoever has the port."""
        record = self._entry.record
        try:
            await (await trio.open_tcp_stream(dialled(record.host), record.port)).aclose()
        except OSError:
            return _NOT_LISTENING
        return None if (await self._port_use(tree)).listening else _NOT_ITS_OWN

    async def _probe(self) -> str | None:
        """What is wrong, if anything."""
        try:
            with trio.move_on_after(timeout := self._settings.probe_timeout):
                await self._rpc.ping("GET", "version")
                return None
        except ActorError as error:
            return str(error)
        return f"no answer in {timeout:g} s"

    async def _port_use(self, tree: ProcessTree) -> PortUse:
        return await port_use(tree, dialled(self._entry.record.host), self._entry.record.port)
