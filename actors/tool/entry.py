"""A tool's record, kept in step with the database."""

from typing import Any

from attrs import evolve

from ...state import tools
from ...state.store import Store
from ...state.tools import ToolRecord


class Entry:
    def __init__(self, store: Store, record: ToolRecord) -> None:
        self.record = record
        self._store = store

    async def update(self, **changes: Any) -> None:
        if evolve(self.record, **changes) != self.record:
            await self._store.write(tools.update, self.record.id, **changes)
            self.record = evolve(self.record, **changes)
