"""The life of the program that a provider's `command` starts."""

from contextlib import suppress

import httpx2
import trio
from attrs import evolve

from ...state.config import ProviderConfig
from ...state.errors import Malformed
from ...state.strict import parse_json
from ...supervisor.process import TreePort
from ..errors import ActorError, CallFailed
from ..outbound import read_start
from .entry import Entry
from .link import Link
from .listening import ListeningDialect
from .ports import Ports
from .program import Launch

_PROPERTIES_READ = 1024 * 1024


class _ModelLink(Link):
    PROBE = "/health"

    async def _check_status(self, response: httpx2.Response) -> None:
        """Any other answer will do, so a server needs no such route."""
        if response.status_code == 503:
            raise CallFailed("it answers 503, as while it loads its model")


class ModelServerDialect(ListeningDialect[_ModelLink]):
    def __init__(
        self, entry: Entry, config: ProviderConfig, http: httpx2.AsyncClient, ports: Ports | None
    ) -> None:
        super().__init__(entry, config, ports)
        self.context_window: int | None = None
        self._config = config
        self._http = http

    @property
    def base_url(self) -> str:
        record = self._entry.record
        given = httpx2.URL(self._config.base_url or "http://localhost/v1")
        return str(given.copy_with(host=record.host, port=record.port)).rstrip("/")

    async def wait_ready(self) -> None:
        await super().wait_ready()
        with trio.move_on_after(self._settings.probe_timeout), suppress(ActorError, Malformed):
            # llama-server sizes its context to the memory that it finds, and says so only here.
            async with self._link.request("GET", "/props") as response:
                match parse_json(await read_start(response, _PROPERTIES_READ)):
                    case {"default_generation_settings": {"n_ctx": int(size)}} if size > 0:
                        self.context_window = size

    def _with_address(self, launch: Launch) -> Launch:
        record = self._entry.record

        def fill(text: str) -> str:
            return text.replace("{port}", str(record.port)).replace("{key}", record.api_key)

        env = {name: fill(value) for name, value in launch.env.items()}
        return evolve(launch, argv=[*map(fill, launch.argv)], env=env)

    def _connect(self, port: TreePort) -> _ModelLink:
        return _ModelLink(self._http, port, self._entry.record.api_key)
