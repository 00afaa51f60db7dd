"""The life of an OpenTool server: its flags, its spec and its stop request."""

import json
import secrets
from contextlib import suppress

import httpx2
import trio
from attrs import evolve

from ....state.config import ToolSettings
from ....state.json_object import Json
from ....supervisor.process import TreePort
from ...errors import ActorError, CallFailed, ConnectionLost
from ...redaction import Redactor
from ..dialect import Call, Receiver
from ..entry import Entry, SpecCache
from ..listening import ListeningDialect
from ..offer import Offer, text_result
from ..ports import Ports
from ..program import Launch
from .address import flags
from .as_mcp import offer_of, result_of
from .rpc import Rpc
from .spec import inline_references

_EXIT_AFTER_STOP = 1.0
_SIGN_OF_DEATH = 1.0  # A dead tool refuses a connection at once, where a busy one is slow.


class OpenToolDialect(ListeningDialect[Rpc]):
    def __init__(
        self,
        entry: Entry,
        settings: ToolSettings,
        http: httpx2.AsyncClient,
        redact: Redactor,
        ports: Ports | None,
        source: str | None,
    ) -> None:
        super().__init__(entry, settings, ports)
        self._http = http
        self._redact = redact
        self._cache = SpecCache(entry, source, offer_of)

    async def wait_ready(self) -> None:
        await super().wait_ready()
        with trio.move_on_after(self._settings.probe_timeout), suppress(ActorError):
            await self.load()

    async def ask_to_stop(self) -> None:
        with trio.move_on_after(self._settings.stop_grace) as waiting, suppress(ActorError):
            await self._link.stop()
            # Its clean-up comes before its answer, and some never exit by themselves.
            waiting.deadline = min(waiting.deadline, trio.current_time() + _EXIT_AFTER_STOP)
            await self._tree.wait_gone()

    @property
    def offer(self) -> Offer | None:
        return self._cache.offer

    async def request(self, method: str, params: Json, receiver: Receiver | None) -> Json:
        """Its offer has only functions, so it is asked for nothing else."""
        call = Call(secrets.token_hex(8), params["name"], params.get("arguments") or {})
        try:
            return result_of(await self.call(call))
        except CallFailed as error:
            return text_result(str(error), is_error=True)

    @property
    def spec(self) -> Json | None:
        """Even under another configuration, as OpenTool's clients expect."""
        last_seen: Json = json.loads(self._entry.record.spec or "{}")
        return last_seen if "functions" in last_seen else None

    async def load(self) -> Json:
        await self._cache.keep(spec := inline_references(await self._link.load()))
        return spec

    async def call(self, call: Call) -> Json:
        return await self._link.call(call)

    async def stream_call(self, call: Call, receiver: Receiver) -> None:
        rpc = self._link  # That of this run, even once there is another.
        if await rpc.stream_call(call, receiver):
            return
        # A stream may end by closing, with no `done`. So does that of a tool that has died.
        try:
            with trio.move_on_after(_SIGN_OF_DEATH), suppress(CallFailed):
                await rpc.ping("GET", rpc.PROBE)
        except ConnectionLost:
            raise ConnectionLost("it closed the stream, and no longer answers") from None

    def _with_address(self, launch: Launch) -> Launch:
        return evolve(launch, argv=[*launch.argv, *flags(self._entry.record, launch.version)])

    def _connect(self, port: TreePort) -> Rpc:
        return Rpc(self._http, port, self._entry.record.api_key, self._redact)
