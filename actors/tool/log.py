"""The recent output of one tool, across its restarts."""

import codecs

from attrs import frozen

from ...supervisor import Journal
from ..redaction import Redactor

CAPACITY = 1024 * 1024
_TAIL_LENGTH = 2000


@frozen
class LogPage:
    output: str
    cursor: int
    gap: bool


class ToolLog:
    def __init__(self, redact: Redactor) -> None:
        self._redact = redact
        self._journal = Journal[str](CAPACITY)
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._tail = ""

    def begin_run(self) -> None:
        self._decoder.reset()
        self._tail = ""

    def write(self, data: bytes) -> None:
        if text := self._decoder.decode(data):
            self._journal.append(text)
            self._tail = (self._tail + text)[-_TAIL_LENGTH:]

    def tail(self) -> str:
        """The last words of the latest run."""
        return self._redact(self._tail)

    def read(self, cursor: int | None) -> LogPage:
        batch = self._journal.read_nowait(self._journal.origin if cursor is None else cursor)
        return LogPage(self._redact("".join(batch.entries)), batch.cursor, batch.gap)
