"""The life of an OpenTool server: its port, its spec and its stop request."""

import json
import logging
from contextlib import suppress

import httpx2
import trio
from attrs import evolve

from ....state.config import ToolSettings
from ....state.errors import StorageError
from ....supervisor import ChildFailed
from ....supervisor.process import ProcessTree, TreePort
from ...errors import ActorError, CallFailed, ConnectionLost, InvalidTool
from ...redaction import Redactor
from ..dialect import Call, Dialect, Json, Receiver
from ..entry import Entry
from ..program import Launch
from .address import Ports, dialled, flags, is_free
from .health import Health
from .rpc import Rpc
from .spec import inline_references

logger = logging.getLogger(__name__)

_EXIT_AFTER_STOP = 1.0
_SIGN_OF_DEATH = 1.0  # A dead tool refuses a connection at once, where a busy one is slow.


class OpenToolDialect(Dialect):
    _rpc: Rpc

    def __init__(
        self,
        entry: Entry,
        settings: ToolSettings,
        http: httpx2.AsyncClient,
        redact: Redactor,
        ports: Ports | None,
    ) -> None:
        """With no `ports` to choose from, the tool keeps to the one that it has."""
        self._entry = entry
        self._settings = settings
        self._http = http
        self._redact = redact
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
        record = self._entry.record
        port = TreePort(tree, dialled(record.host), record.port)
        self._rpc = Rpc(self._http, port, record.api_key, self._redact)
        await Health(self._settings, self._rpc).wait_ready()
        with trio.move_on_after(self._settings.probe_timeout), suppress(ActorError):
            await self.load()

    async def watch(self) -> None:
        await Health(self._settings, self._rpc).watch()

    async def goes_on_in_background(self, *, was_ready: bool) -> bool:
        return not was_ready or await self._rpc.port.is_held()

    async def ask_to_stop(self, tree: ProcessTree) -> None:
        with trio.move_on_after(self._settings.stop_grace) as waiting, suppress(ActorError):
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
        rpc = self._rpc  # That of this run, even once there is another.
        if await rpc.stream_call(call, receiver):
            return
        # A stream may end by closing, with no `done`. So does that of a tool that has died.
        try:
            with trio.move_on_after(_SIGN_OF_DEATH), suppress(CallFailed):
                await rpc.ping("GET", "version")
        except ConnectionLost:
            raise ConnectionLost("it closed the stream, and no longer answers") from None
