"""The life of an OpenTool server: its port, its spec and its stop request."""

import json
import logging
from contextlib import suppress

import trio
from attrs import evolve

from ....state.config import ToolSettings
from ....state.errors import StorageError
from ....supervisor import ChildFailed
from ....supervisor.process import ProcessTree
from ...errors import ActorError, CallFailed, ConnectionLost, InvalidTool
from ..dialect import Call, Dialect, Json, Receiver
from ..entry import Entry
from ..program import Launch
from .address import Ports, flags, is_free
from .health import Health, use_of_port
from .rpc import Rpc
from .spec import inline_references

logger = logging.getLogger(__name__)

_EXIT_AFTER_STOP = 1.0
_SIGN_OF_DEATH = 1.0  # A dead tool refuses a connection at once, where a busy one is slow.


class OpenToolDialect(Dialect):
    def __init__(self, entry: Entry, settings: ToolSettings, rpc: Rpc, ports: Ports | None) -> None:
        """With no `ports` to choose from, the tool keeps to the one that it has."""
        self._entry = entry
        self._settings = settings
        self._rpc = rpc
        self._ports = ports

    async def prepare(self, launch: Launch) -> Launch:
        record = self._entry.record
        if not is_free(record.host, record.port):
            if self._ports is None:
                raise ChildFailed(f"cannot listen on port {record.port} of {record.host}")
            try:
                await self._entry.update(port=self._ports.assign(record.host))
            except InvalidTool as error:
                raise ChildFailed(str(error)) from None
            self._ports.release(record.port)
            logger.warning("tool %s: moved, because port %d is in use", record.id, record.port)
        return evolve(launch, argv=[*launch.argv, *flags(self._entry.record, launch.version)])

    def lost_a_race(self) -> bool:
        record = self._entry.record
        return self._ports is not None and not is_free(record.host, record.port)

    async def wait_ready(self, tree: ProcessTree) -> None:
        await Health(self._entry.record, self._settings, self._rpc, tree).wait_ready()
        with trio.move_on_after(self._settings.probe_timeout), suppress(ActorError):
            await self.load()

    async def watch(self, tree: ProcessTree) -> None:
        await Health(self._entry.record, self._settings, self._rpc, tree).watch()

    async def goes_on_in_background(self, tree: ProcessTree, *, was_ready: bool) -> bool:
        return not was_ready or (await use_of_port(tree, self._entry.record)).listening

    async def ask_to_stop(self, tree: ProcessTree) -> None:
        with trio.move_on_after(self._settings.stop_grace) as waiting, suppress(ActorError):
            if (await use_of_port(tree, self._entry.record)).listening:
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
        if await self._rpc.stream_call(call, receiver):
            return
        # A stream may end by closing, with no `done`. So does that of a tool that has died.
        try:
            with trio.move_on_after(_SIGN_OF_DEATH), suppress(CallFailed):
                await self._rpc.ping("GET", "version")
        except ConnectionLost:
            raise ConnectionLost("it closed the stream, and no longer answers") from None
