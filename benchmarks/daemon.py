"""Roost as it is measured: its own home, free ports and default settings."""

import sys
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import tomli_w
from attrs import frozen

from .harness import Http, environment, free_port, running

ROOST = Path(sys.executable).with_name("roost")
_KEY = "for-a-benchmark"


@frozen
class Daemon:
    pid: int
    http: Http
    env: Mapping[str, str]


def with_model(url: str) -> dict[str, Any]:
    return {"agent": {"model": "local/paced"}, "providers": {"local": {"base_url": url}}}


@contextmanager
def run_roost(folder: Path, config: Mapping[str, Any], **variables: str) -> Iterator[Daemon]:
    """It is healthy by the time that the block begins."""
    (workspace := folder / "workspace").mkdir(exist_ok=True)
    (config_file := folder / "roost.toml").write_text(tomli_w.dumps(config))
    env = environment(folder, ROOST_HOME=str(folder / "home"), ROOST_API_KEY=_KEY, **variables)
    port = free_port()
    command = ROOST, "start", "--config", config_file, "--port", port, "--opentool-port", 0
    with (
        running(command, workspace, env) as process,
        closing(Http(port, {"X-API-Key": _KEY})) as http,
    ):
        http.wait_listening()
        http.get("/v1/health")
        yield Daemon(process.pid, http, env)
