"""The records of recently used sessions, kept in memory so that a status poll reads no disk."""

import time
from collections.abc import Collection, Container

from ...state import sessions
from ...state.records import SessionRecord
from ...state.store import Store

ACTIVE_FOR = 24 * 3600
MAX_LISTED = 1000


class Roster:
    def __init__(self, records: list[SessionRecord]) -> None:
        self._records = {record.id: record for record in records}
        self.changes = 0

    @classmethod
    async def load(cls, store: Store) -> "Roster":
        return cls(await store.read(sessions.used_since, time.time() - ACTIVE_FOR, MAX_LISTED))

    def get(self, session_id: str) -> SessionRecord | None:
        return self._records.get(session_id)

    def put(self, record: SessionRecord) -> None:
        # The writers of one commit wake in no order, so an older record can arrive second.
        known = self._records.get(record.id, record)
        if (record.message_count, record.last_used) >= (known.message_count, known.last_used):
            self._records.pop(record.id, None)
            self._records[record.id] = record
            self.changes += 1

    def remove(self, session_id: str) -> None:
        self._records.pop(session_id, None)
        self.changes += 1

    def expire(self, keep: Container[str]) -> None:
        cutoff, excess = time.time() - ACTIVE_FOR, len(self._records) - MAX_LISTED
        expired: list[str] = []
        for record in self._records.values():
            if record.last_used >= cutoff and len(expired) >= excess:
                break
            if record.id not in keep:
                expired.append(record.id)
        for session_id in expired:
            self.remove(session_id)

    def records(self) -> Collection[SessionRecord]:
        """Least recently used first."""
        return self._records.values()
