"""`roost start`."""

import logging
import os
from pathlib import Path

from attrs import evolve

from ..state.config import Config, qualify
from ..state.config_file import check_model, load_config
from ..state.errors import StateError
from ..state.home import Discovery, Home
from .detach import detach
from .errors import CommandError
from .logs import start_logging

logger = logging.getLogger(__name__)


def start(
    home: Home,
    config_file: Path | None,
    *,
    port: int | None,
    opentool_port: int | None,
    model: str | None,
    detached: bool,
) -> None:
    path = (config_file or home.config_file).absolute()
    config = load_config(path, os.environ, required=config_file is not None)
    config = _with_options(config, port, opentool_port, model)
    release_terminal = detach() if detached else None

    def on_ready(discovery: Discovery) -> None:
        print(f"Roost is running at {discovery.url} (pid {discovery.pid}).", flush=True)
        if release_terminal:
            release_terminal()

    with home.claim():
        start_logging(home.log_file, to_terminal=not detached)
        from .daemon import Daemon  # After the checks, so that a mistake is reported at once.

        try:
            Daemon(home, config, path, os.environ, on_ready).run()
        except Exception as error:
            if detached:  # Its standard error may lead nowhere by now.
                logger.error("%s", error, exc_info=not isinstance(error, CommandError | StateError))
            raise


def _with_options(
    config: Config, port: int | None, opentool_port: int | None, model: str | None
) -> Config:
    server = config.server
    if port is not None:
        server = evolve(server, port=port)
    if opentool_port is not None:
        server = evolve(server, opentool_port=opentool_port)
    if model is not None:
        model = qualify(model, config.agent.model)
        check_model("--model", model, config)
    return evolve(
        config, server=server, agent=evolve(config.agent, model=model or config.agent.model)
    )
