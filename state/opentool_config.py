"""OpenTool's `config.json`, as a configuration of Roost's."""

import logging
from pathlib import Path
from typing import Any

from attrs import frozen

from .config import Config, LogLevel, Loopback, Port, Prefix, ServerConfig
from .strict import Foreign, ignored_keys, parse_json, structure

logger = logging.getLogger(__name__)

_DEFAULT = ServerConfig()
_LOG_LEVELS: dict[str, LogLevel] = {
    **dict.fromkeys(("ALL", "FINEST", "FINER", "FINE", "CONFIG"), "debug"),
    "INFO": "info",
    "WARNING": "warning",
    "SEVERE": "error",
    "SHOUT": "error",
    "OFF": "off",
}


@frozen
class _Server(Foreign):
    host: Loopback = _DEFAULT.opentool_host
    port: Port = _DEFAULT.opentool_port
    prefix: Prefix = _DEFAULT.opentool_prefix


@frozen
class _Log(Foreign):
    level: str = "INFO"


@frozen
class _File(Foreign):
    version: Any = None
    server: _Server = _Server()
    log: _Log = _Log()
    auto_restore: bool = _DEFAULT.auto_restore


def parse(text: str, path: Path) -> Config:
    file = structure(data := parse_json(text), _File)
    # OpenTool passes over unknown keys, so refusing them would break a file that works.
    for key in ignored_keys(data, _File):
        logger.warning("%s: %s is not one of OpenTool's settings, and is ignored", path, key)
    if (level := file.log.level.strip().upper()) and level not in _LOG_LEVELS:
        logger.warning("%s: log.level is none of %s, so it is INFO", path, ", ".join(_LOG_LEVELS))
    server = ServerConfig(
        opentool_host=file.server.host,
        opentool_port=file.server.port,
        opentool_prefix=file.server.prefix,
        log_level=_LOG_LEVELS.get(level, "info"),
        auto_restore=file.auto_restore,
    )
    return Config(server=server)
