"""`roost logs`."""

import os
import time
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from ..state.home import Home
from ..state.strict import peek_object
from .client import connect
from .errors import CommandError
from .names import find_tool
from .output import print_json
from .terminal import printable, tell

LINES_BEFORE_FOLLOWING = 50
_POLL_INTERVAL = 0.1


def logs(tool: str | None, lines: int | None, *, follow: bool, as_json: bool) -> None:
    lines = LINES_BEFORE_FOLLOWING if lines is None and follow else lines
    if tool is None:
        pieces = _daemon_log(Home.locate(os.environ).log_file, follow=follow)
    else:
        pieces = _tool_log(tool, follow=follow)
    for number, text in enumerate(pieces):
        text = _last_lines(text, lines) if number == 0 and lines is not None else text
        if tool is None:
            for line in text.splitlines():
                _print_entry(line, as_json=as_json)
        elif not as_json:
            print(printable(text), end="", flush=True)
        elif text:
            print_json({"output": text}, indent=None)


def _tool_log(wanted: str, *, follow: bool) -> Iterator[str]:
    with connect() as client:
        yield (page := client.tools.logs(id := find_tool(client, wanted))).output
        while follow:
            if (page := client.tools.logs(id, page.cursor, wait=True)).gap:
                tell("[Some output came too quickly, and is skipped.]")
            yield page.output


def _daemon_log(path: Path, *, follow: bool) -> Iterator[str]:
    """Whole lines. It reads the file, so it also works once the daemon has gone."""
    if not path.exists():
        raise CommandError(f"there is no {path}: no daemon has run here yet")
    while True:
        with path.open("rb") as file:
            unfinished, is_current = b"", True
            while is_current:
                with suppress(FileNotFoundError):  # In the middle of a rotation.
                    is_current = os.path.samestat(path.stat(), os.fstat(file.fileno()))
                whole, newline, unfinished = (unfinished + file.read()).rpartition(b"\n")
                yield (whole + newline).decode(errors="replace")
                if not follow:
                    return
                time.sleep(_POLL_INTERVAL)


def _last_lines(text: str, count: int) -> str:
    lines = text.split("\n")
    return "\n".join(lines[-count - text.endswith("\n") :]) if count else ""


def _print_entry(line: str, *, as_json: bool) -> None:
    entry = peek_object(line)
    if as_json:
        print_json(entry or {"message": line}, indent=None)
    elif {"time", "level", "message"} <= entry.keys():
        when = datetime.fromisoformat(entry["time"]).astimezone()
        text = f"{when:%Y-%m-%d %H:%M:%S} {entry['level'].upper():7} {entry['message']}"
        print(printable(f"{text}\n{entry.get('traceback', '')}".rstrip()), flush=True)
    else:  # A full disk has cut it short.
        print(printable(line), flush=True)
