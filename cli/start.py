"""`roost start`."""

import logging
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from attrs import evolve

from ..state.added_tools import AddedTools
from ..state.config import Config
from ..state.config_file import load_config
from ..state.errors import StateError
from ..state.home import Discovery, Home
from ..state.sign_ins import SignIns, link
from ..state.tool_tables import Unusable
from . import memory
from .daemon_log import start_logging
from .detach import detach
from .errors import CommandError

logger = logging.getLogger(__name__)


def start(
    home: Home,
    config_file: Path | None,
    model: str | None,
    server: Mapping[str, Any],
    *,
    detached: bool,
) -> None:
    """`server` has the options that override `[server]`, with None for those not given."""
    memory.prepare()
    path = (config_file or home.config_file).absolute()
    given = {name: value for name, value in server.items() if value is not None}

    must_exist = config_file is not None

    def load() -> Config:
        nonlocal must_exist
        must_exist |= path.exists()  # Or a reload would take its loss for the end of every tool.
        config = load_config(path, os.environ, required=must_exist, model=model)
        return evolve(config, server=evolve(config.server, **given))

    config = AddedTools(home.added_tools, os.environ).join(own := load())
    release_terminal = detach() if detached else None

    def on_ready(discovery: Discovery, sign_ins: SignIns) -> None:
        memory.settle()
        # What does not go to a terminal may go to a file that others can read.
        code = sign_ins.make_code(None if os.isatty(1) else os.geteuid())
        print(f"Roost is running at {discovery.url} (pid {discovery.pid}).")
        print(f"Dashboard: {link(discovery.url, code.text)}", flush=True)
        if release_terminal:
            release_terminal()

    with home.claim():
        start_logging(home.log_file, config.server.log_level, to_terminal=not detached)
        for tool in config.tools.values():
            if isinstance(tool, Unusable):
                logger.warning("%s: %s", home.added_tools, tool.reason)
        from .daemon import Daemon  # After the checks, so that a mistake is reported at once.

        try:
            Daemon(home, config, own, load, path, os.environ, on_ready).run()
        except Exception as error:
            if detached:  # Its standard error may lead nowhere by now.
                logger.error("%s", error, exc_info=not isinstance(error, CommandError | StateError))
            raise
