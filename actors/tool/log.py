"""The recent output of one tool, across its restarts."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from attrs import frozen

from ...supervisor import Journal
from ..redaction import OutputDecoder, Redactor

CAPACITY = 1024 * 1024
_TAIL_LENGTH = 2000


@frozen
class LogPage:
    output: str
    cursor: int
    gap: bool


class ToolLog:
    def __init__(self, redact: Redactor) -> None:
        self.tail = ""
        """The last words of the latest run."""
        self._redact = redact
        self._journal = Journal[str](CAPACITY)

    @contextmanager
    def recording(self) -> Iterator[Callable[[bytes], None]]:
        """Surrounds one run, and gives the function that takes its output."""
        decoder = OutputDecoder(self._redact)
        self.tail = ""
        try:
            yield lambda data: self._append(decoder.decode(data))
        finally:
            self._append(decoder.decode(b"", final=True))

    def read(self, cursor: int | None) -> LogPage:
        batch = self._journal.read_nowait(cursor)
        return LogPage("".join(batch.entries), batch.cursor, batch.gap)

    async def wait_beyond(self, cursor: int) -> None:
        await self._journal.read(cursor)

    @property
    def end(self) -> int:
        return self._journal.end

    def _append(self, text: str) -> None:
        if text:
            self._journal.append(text)
            self.tail = (self.tail + text)[-_TAIL_LENGTH:]
