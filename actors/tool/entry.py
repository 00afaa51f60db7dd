"""What is kept of a tool from one run, and one configuration, to the next."""

import json
import logging
from collections import Counter
from collections.abc import Callable
from typing import Any

from attrs import evolve, frozen

from ...state import tools
from ...state.errors import StorageError
from ...state.json_object import Json
from ...state.store import Store
from ...state.tools import ToolRecord
from ...supervisor import Journal
from .offer import Offer

logger = logging.getLogger(__name__)


@frozen
class Notice:
    """A resource of the tool's has changed. With no `uri`, what the pool offers may have."""

    tool_id: str
    uri: str | None = None


class Entry:
    def __init__(self, store: Store, notices: Journal[Notice], record: ToolRecord) -> None:
        self.record = record
        self.original_id = record.id
        """Its own, unless it is a session's copy."""
        self.followed = Counter[str]()
        """The resources that clients have subscribed to."""
        self._store = store
        self._notices = notices

    def announce(self, uri: str | None = None) -> None:
        self._notices.append(Notice(self.record.id, uri))

    async def update(self, **changes: Any) -> None:
        if evolve(self.record, **changes) != self.record:
            await self._store.write(tools.update, self.record.id, **changes)
            self.record = evolve(self.record, **changes)
            self.announce()

    async def keep_spec(self, spec: str, spec_of: str | None) -> None:
        try:
            await self.update(spec=spec, spec_of=spec_of)
        except StorageError as error:
            logger.warning("tool %s: its functions were not saved: %s", self.record.id, error)
            self.record = evolve(self.record, spec=spec, spec_of=spec_of)
            self.announce()


class CopyEntry(Entry):
    """Of one session's copy of a tool. It is not stored."""

    def __init__(self, original: Entry, id: str) -> None:
        record = evolve(original.record, id=id, alias=id)
        super().__init__(original._store, original._notices, record)
        self.original_id = original.record.id
        self._original: Entry | None = original

    async def update(self, **changes: Any) -> None:
        self.record = evolve(self.record, **changes)
        self.announce()

    async def keep_spec(self, spec: str, spec_of: str | None) -> None:
        await super().keep_spec(spec, spec_of)
        # The original may never run again. What a copy offers before any call is true of it too.
        original, self._original = self._original, None
        if original:
            await original.keep_spec(spec, spec_of)


class SpecCache:
    """A tool's last description of itself, which holds for as long as its command stays."""

    def __init__(self, entry: Entry, source: str | None, read: Callable[[Json], Offer]) -> None:
        self._entry = entry
        self._source = source
        self._read = read
        self._parsed: tuple[str, Offer] | None = None

    @property
    def text(self) -> str | None:
        record = self._entry.record
        return record.spec if record.spec_of == self._source else None

    @property
    def offer(self) -> Offer | None:
        """The same object until it changes."""
        if (text := self.text) is None:
            return None
        if self._parsed is None or self._parsed[0] != text:
            self._parsed = text, self._read(json.loads(text))
        return self._parsed[1]

    async def keep(self, spec: Json) -> None:
        await self._entry.keep_spec(json.dumps(spec), self._source)
