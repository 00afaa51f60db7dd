"""The daemon's own log: lines of JSON in its file, and plain ones on a terminal."""

import json
import logging
from logging.handlers import RotatingFileHandler
from pathlib import Path

from ..state.config import LogLevel
from ..state.times import timestamp
from ..supervisor import current_child
from .terminal import printable

_FILE_SIZE = 5 * 1024 * 1024
_OLD_FILES = 2


class _Plain(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return printable(super().format(record))


class _Structured(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        child = current_child()
        entry = {
            "time": timestamp(record.created),
            "level": record.levelname.lower(),
            "logger": record.name,
            "task": child and child.name,
            "message": record.getMessage(),
            "traceback": record.exc_info and self.formatException(record.exc_info),
        }
        return json.dumps({name: value for name, value in entry.items() if value})


def start_logging(path: Path, level: LogLevel, *, to_terminal: bool) -> None:
    file = RotatingFileHandler(path, maxBytes=_FILE_SIZE, backupCount=_OLD_FILES, encoding="utf-8")
    file.setFormatter(_Structured())
    terminal = logging.StreamHandler()
    terminal.setFormatter(_Plain("%(asctime)s %(levelname)s %(message)s"))
    handlers: list[logging.Handler] = [file, terminal] if to_terminal else [file]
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
