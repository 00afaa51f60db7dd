"""A table that gives way only in a last column of prose, because an id is only useful whole."""

from collections.abc import Sequence

from attrs import frozen
from rich.cells import cell_len
from rich.console import Console, ConsoleOptions, RenderResult
from rich.segment import Segment
from rich.text import Text

_COLOURS = {
    **dict.fromkeys(("running", "available", "passed", "ok"), "green"),
    **dict.fromkeys(("loading", "summarising", "waiting", "streaming", "tool"), "green"),
    **dict.fromkeys(("backoff", "retired", "open", "warning", "approval", "stalled"), "yellow"),
    **dict.fromkeys(("budget", "max_turns", "max_tokens", "interrupted"), "yellow"),
    **dict.fromkeys(("failed", "broken", "error"), "red"),
    **dict.fromkeys(("stopped", "completed", "cancelled", "idle"), "dim"),
}
_NUMBERS = {"PID", "UP", "RESTARTS", "CPU", "MEMORY", "TURNS", "COST", "QUIET", "USED", "SIZE"}
_CUT, _FOLDED = "NAME", "DETAIL"
_LEAST_PROSE = 16
_GAP = "  "


@frozen
class Table:
    """Rich's own would squeeze every column of a table that is too wide."""

    headings: Sequence[str]
    rows: list[list[str]]

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        lines = [self.headings, *self.rows]
        widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
        indent = sum(widths[:-1]) + len(_GAP) * (len(widths) - 1)
        room = max(options.max_width - indent, _LEAST_PROSE)
        for line in lines:
            cells = [*map(self._cell, self.headings, line, widths)]
            last, folded = cells[-1], []
            last.rstrip()
            if self.headings[-1] == _CUT:
                last.truncate(room, overflow="ellipsis")
            elif self.headings[-1] == _FOLDED:
                cells[-1], *folded = last.wrap(console, room)
            row = Text("\n" + " " * indent).join([Text(_GAP).join(cells), *folded])
            row.stylize("bold" if line is self.headings else "")
            yield from row.render(console)
            yield Segment.line()

    def _cell(self, heading: str, text: str, width: int) -> Text:
        colour = _COLOURS.get(text.partition(",")[0], "") if heading == "STATE" else ""
        cell = Text(text, colour)
        cell.align("right" if heading in _NUMBERS else "left", width)
        return cell
