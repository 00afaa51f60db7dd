"""Where the daemon's own log goes."""

import logging
from logging.handlers import RotatingFileHandler
from pathlib import Path

from ..state.config import LogLevel
from .terminal import printable

_FILE_SIZE = 5 * 1024 * 1024
_OLD_FILES = 2


class _Formatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return printable(super().format(record))


def start_logging(path: Path, level: LogLevel, *, to_terminal: bool) -> None:
    handlers: list[logging.Handler] = [
        RotatingFileHandler(path, maxBytes=_FILE_SIZE, backupCount=_OLD_FILES, encoding="utf-8")
    ]
    if to_terminal:
        handlers.append(logging.StreamHandler())
    for handler in handlers:
        handler.setFormatter(_Formatter("%(asctime)s %(levelname)s %(message)s"))
    logging.basicConfig(handlers=handlers)
    set_log_level(level)
    logging.captureWarnings(True)
    logging.raiseExceptions = False  # A full disk would print a traceback for every line.


def set_log_level(level: LogLevel) -> None:
    logging.disable(logging.CRITICAL if level == "off" else logging.NOTSET)
    logging.getLogger("roost").setLevel("INFO" if level == "off" else level.upper())
    # The MCP SDK logs a traceback for each fault of a peer's, which Roost reports in its own words.
    for name in ("mcp", "client"):
        logging.getLogger(name).setLevel("WARNING" if level == "debug" else "CRITICAL")
