"""Tables and JSON on standard output."""

import json
import sys
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from typing import Annotated

from typer import Option

from .terminal import printable

AsJson = Annotated[bool, Option("--json", help="For scripts.")]

_COLOURS = {
    **dict.fromkeys(("running", "working", "available", "passed"), "green"),
    **dict.fromkeys(("backoff", "retired", "open"), "yellow"),
    **dict.fromkeys(("failed", "broken"), "red"),
}


def print_json(data: object, *, indent: int | None = 2) -> None:
    """Records too."""
    from ..state.strict import unstructure

    data = unstructure(data)
    text = json.dumps(data, indent=indent, ensure_ascii=False)
    # The escapes of `printable`, and of an output that cannot take a character, are not JSON's.
    is_safe = printable(text) == text and sys.stdout.encoding.lower() == "utf-8"
    print(text if is_safe else json.dumps(data, indent=indent), flush=True)


def print_line(text: str = "", style: str | None = None) -> None:
    from rich.console import Console
    from rich.text import Text

    Console(soft_wrap=True).print(Text(printable(text), style or ""))


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Rows are never cut or folded, because an id is only useful whole."""
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(*headings, box=None, pad_edge=False)
    for row in rows:
        cells = ["-" if cell is None else printable(str(cell)).replace("\n", " ") for cell in row]
        styles = [
            _COLOURS.get(c, "") * (h == "STATE") for h, c in zip(headings, cells, strict=True)
        ]
        table.add_row(*map(Text, cells, styles))
    Console(width=10_000).print(table)


def age(seconds: float | None) -> str | None:
    if seconds is None:
        return None
    for unit, length in (("d", 86400), ("h", 3600), ("m", 60)):
        if seconds >= length:
            return f"{seconds // length:.0f}{unit}"
    return f"{max(seconds, 0):.0f}s"


def age_of(moment: datetime) -> str | None:
    return age((datetime.now(UTC) - moment).total_seconds())
