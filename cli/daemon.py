"""The daemon: every part is made here and put under the root supervisor."""

import logging
import os
import resource
import signal
import socket
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import AbstractContextManager, suppress
from functools import partial
from pathlib import Path

import httpx2
import trio
from attrs import evolve, frozen

from ..actors.build import Builder
from ..actors.generation import Approvals, Engine, Ledger
from ..actors.jobs import Jobs
from ..actors.metrics import RESTARTS, LagMeter
from ..actors.model import Models
from ..actors.outbound import open_http_client, open_tool_client
from ..actors.pull import Puller
from ..actors.redaction import Redactor
from ..actors.reload import Reloader
from ..actors.review import Git, Reviews
from ..actors.runtime import Runtime
from ..actors.session import Roster, Sessions
from ..actors.tool import ToolPool
from ..actors.workspace.sandbox import Bubblewrap
from ..actors.workspace.workspaces import Workspaces
from ..state import generations, runs
from ..state.added_tools import AddedTools
from ..state.api_keys import ApiKeys
from ..state.artifacts.catalog import Catalog
from ..state.artifacts.platform import Platform
from ..state.config import AgentConfig, Config
from ..state.home import Discovery, Home
from ..state.personas import persona_folders
from ..state.staging import Staging
from ..state.store import Store, open_store
from ..state.tokens import read_host_token
from ..supervisor import (
    ChildFailed,
    ChildState,
    Restart,
    RestartPolicy,
    Supervisor,
    Work,
    open_supervisor,
)
from ..supervisor.process import Spawner, clean_environment, end_runs, guard, new_run
from ..web import mcp, opentool, rho, server
from ..web.door import Door
from .errors import CommandError
from .logs import set_log_level

logger = logging.getLogger(__name__)

_SERVICE = RestartPolicy(Restart.ALWAYS)
_GUARDIAN = RestartPolicy(Restart.ALWAYS, budget=None, max_delay=1.0)
# A working session holds three or more, and the usual soft limit is 1024.
_DESCRIPTORS_WANTED = 8192


@frozen
class Daemon:
    home: Home
    config: Config
    own_config: Config
    """Without the added tools."""
    load_config: Callable[[], Config]
    config_file: Path
    environ: Mapping[str, str]
    on_ready: Callable[[Discovery], None]

    def run(self) -> None:
        """Serve until a signal says to stop. The caller has claimed the home."""
        _prepare_process()
        self.home.ensure_key()
        key = self.home.key(self.environ)
        config = self.config.server
        with (
            _listen(server.HOST, config.port, "--port") as rho_port,
            _listen(config.opentool_host, config.opentool_port, "--opentool-port") as opentool_port,
            open_store(self.home.database) as store,
        ):
            try:
                trio.run(self._serve, key, store, rho_port, opentool_port, instruments=[LagMeter()])
            except ChildFailed as error:
                raise CommandError(f"the daemon cannot go on: {error}") from None
        logger.info("stopped")

    async def _serve(
        self, key: str, store: Store, rho_port: socket.socket, opentool_port: socket.socket
    ) -> None:
        with _receive_stop_signals() as signals:
            config, staging = self.config, Staging(self.home, store)
            environment = clean_environment(self.environ, config.pass_env)
            spawner = Spawner(await self._recover(store, staging), environment)
            models = Models(config, self.config_file, self.environ)
            gate = opentool.Gate(await ApiKeys.load(store), read_host_token(self.environ))
            redact = Redactor([key, gate.host_token or "", *models.api_keys.values()])
            runtime = Runtime(store, spawner, redact, Path.cwd())
            catalog = await Catalog.load(staging, Platform.detect(self.environ))

            async with (
                _http_client() as http,
                open_tool_client() as tool_http,
                open_supervisor(ordered=True) as root,
            ):
                tools, jobs = ToolPool(config, runtime, catalog, tool_http), Jobs()
                await tools.restore()
                builder = Builder(runtime, catalog, jobs, config.server.build_timeout)
                engine = await self._engine(runtime, models, http, tools, staging)
                sessions = Sessions(engine, await Roster.load(store))
                reviews, door = Reviews(sessions, Git(spawner)), Door(key)
                added = AddedTools(self.home.added_tools, self.environ)
                adopt = partial(self._adopt, sessions, builder)
                reloader = Reloader(self.own_config, self.load_config, added, tools, adopt)
                endpoint = mcp.Endpoint(tools, mcp.MAX_BODY_SIZE)
                services = rho.Services(
                    store, sessions, engine.approvals, tools, reviews, reloader, endpoint
                )
                rho_app = rho.rho_app(door, services)
                opentool_app = opentool.opentool_app(
                    door, self._prefix, gate, catalog, tools, builder, Puller(http, catalog, jobs)
                )
                start = partial(_start_service, root)

                await start("guardian", partial(guard, spawner), _GUARDIAN, essential=False)
                # Early, so that they stop late: status stays up, and each chat gets its last event.
                await start("rho port", partial(server.serve, rho_app, rho_port))
                await start("opentool port", partial(server.serve, opentool_app, opentool_port))
                await start("tools", tools.run)
                await start("configuration", reloader.run)
                await start("mcp", endpoint.run)
                await start("jobs", jobs.run)
                await start("sessions", sessions.run)
                await start("reviews", reviews.run)
                self._announce(rho_port, opentool_port)
                logger.info("stopping on %s", signal.Signals(await anext(signals)).name)

    @property
    def _prefix(self) -> str:
        return "".join(f"/{part}" for part in self.config.server.opentool_prefix.split("/") if part)

    async def _engine(
        self,
        runtime: Runtime,
        models: Models,
        http: httpx2.AsyncClient,
        tools: ToolPool,
        staging: Staging,
    ) -> Engine:
        config = self.config.agent
        return Engine(
            runtime,
            config,
            models,
            http,
            tools,
            Workspaces(staging, runtime.workspace, self._hidden(config), self.environ),
            Bubblewrap(runtime.spawner),
            Approvals(runtime.store, config.approval_timeout),
            await Ledger.load(runtime.store),
            persona_folders(self.home, self.environ),
        )

    def _hidden(self, config: AgentConfig) -> list[Path]:
        return [self.config_file, self.home.added_tools, *map(Path, config.hidden_paths)]

    def _adopt(self, sessions: Sessions, builder: Builder, config: Config) -> None:
        """Work that is under way keeps its model and its caps."""
        engine, models = sessions.engine, Models(config, self.config_file, self.environ)
        engine.runtime.redact.add(models.api_keys.values())
        engine.runtime.spawner.environment = clean_environment(self.environ, config.pass_env)
        engine.workspaces.hide(self._hidden(config.agent))
        engine.approvals.timeout = config.agent.approval_timeout
        sessions.engine = evolve(engine, config=config.agent, models=models)
        builder.timeout = config.server.build_timeout
        set_log_level(config.server.log_level)

    async def _recover(self, store: Store, staging: Staging) -> int:
        """Clear up after the last daemon, and return this one's run once it is on record."""
        home = self.home.identity()
        if unswept := await store.read(runs.unswept, home):
            await end_runs(unswept)
        await store.write(runs.replace, run := new_run(), home)
        if interrupted := await store.write(generations.recover):
            logger.warning("settled %d prompts that the last daemon left unfinished", interrupted)
        await staging.recover()
        return run

    def _announce(self, rho_port: socket.socket, opentool_port: socket.socket) -> None:
        opentool_url = server.url_of(opentool_port) + self._prefix
        discovery = Discovery(os.getpid(), server.url_of(rho_port), opentool_url)
        self.home.announce(discovery)
        logger.info("listening on %s and %s", discovery.url, opentool_url)
        self.on_ready(discovery)


async def _start_service(
    root: Supervisor,
    name: str,
    work: Work,
    policy: RestartPolicy = _SERVICE,
    *,
    essential: bool = True,
) -> None:
    child = root.start_soon(name, work, policy, essential=essential)
    child.observe(lambda state: RESTARTS.labels("service").inc(state is ChildState.STARTING))
    await child.wait_started()


def _prepare_process() -> None:
    # If this was inherited as ignored, the kernel would discard every child's exit status.
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = _DESCRIPTORS_WANTED if hard < 0 else min(_DESCRIPTORS_WANTED, hard)
    if 0 <= soft < wanted:
        with suppress(OSError, ValueError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))


def _receive_stop_signals() -> AbstractContextManager[AsyncIterator[int]]:
    under_nohup = signal.getsignal(signal.SIGHUP) == signal.SIG_IGN
    numbers = [signal.SIGINT, signal.SIGTERM, *([] if under_nohup else [signal.SIGHUP])]
    # Children would inherit these as ignored, and a tool may name either as its stop signal.
    for number in (signal.SIGHUP, signal.SIGQUIT):
        if signal.getsignal(number) == signal.SIG_IGN:
            signal.signal(number, lambda number, frame: None)
    # Trio hands a signal that was never read to the handler it found, and a second Ctrl-C would
    # then kill the daemon before it had closed its database.
    for number in numbers:
        signal.signal(number, signal.SIG_IGN)
    return trio.open_signal_receiver(*numbers)


def _listen(host: str, port: int, option: str) -> socket.socket:
    try:
        return server.listen(host, port)
    except OSError as error:
        raise CommandError(
            f"cannot listen on port {port}: {os.strerror(error.errno or 0).lower()}; "
            f"choose another with {option}, or 0 for any free one"
        ) from None


def _http_client() -> httpx2.AsyncClient:
    try:
        return open_http_client()
    except (OSError, ValueError, httpx2.InvalidURL) as error:
        raise CommandError(
            f"cannot set up HTTP ({type(error).__name__}); check SSL_CERT_FILE, SSL_CERT_DIR, "
            "HTTP_PROXY, HTTPS_PROXY and ALL_PROXY in the environment"
        ) from None
