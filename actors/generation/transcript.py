"""One generation's writes to its session."""

from collections.abc import Callable
from sqlite3 import Connection

from ...state import generations, sessions
from ...state.generations import Ticket
from ...state.records import (
    AssistantMessage,
    Message,
    SessionRecord,
    StopReason,
    StoredMessage,
    Usage,
)
from ...state.store import Store
from .prompt import Prompt

HISTORY_READ = 8 * 1024 * 1024
"""Characters: more than a context window holds, and a ceiling on what an old session costs."""


class Transcript:
    """Each method returns once its write is on disk and `publish` has seen the session's record."""

    def __init__(
        self,
        store: Store,
        record: SessionRecord,
        *,
        is_new: bool,
        publish: Callable[[SessionRecord], None],
    ) -> None:
        self.record = record
        self.begun = False
        self.turns = 0
        self.usage = Usage()
        self._store = store
        self._is_new = is_new
        self._publish = publish
        self._ticket: Ticket | None = None

    @property
    def accepted(self) -> bool:
        return self._ticket is not None

    async def accept(self, prompt: Prompt, *, begin: bool) -> None:
        """Store the prompt. Beginning in the same commit saves a sync before the first token."""

        def change(db: Connection) -> tuple[Ticket, SessionRecord]:
            if self._is_new:
                sessions.create(db, self.record)
            record = sessions.touch(db, self.record.id, prompt.cwd)
            ticket = generations.enqueue(db, record.id, prompt.text)
            return ticket, generations.begin(db, ticket) if begin else record

        self._ticket, record = await self._store.write(change)
        self.begun = begin
        self._committed(record)

    async def begin(self) -> None:
        assert self._ticket
        self._committed(await self._store.write(generations.begin, self._ticket))
        self.begun = True

    async def history(self) -> list[StoredMessage]:
        return await self._store.read(sessions.latest_exchanges, self.record.id, HISTORY_READ)

    async def extend_draft(self, text: str) -> None:
        assert self._ticket
        await self._store.write(generations.extend_draft, self._ticket, text)

    async def add_step(self, message: Message) -> None:
        assert self._ticket
        self._committed(
            await self._store.write(generations.add_step, self._ticket, message), message
        )

    async def end(self, reason: StopReason, last: Message | None) -> None:
        if self._ticket is None:
            return
        if self.begun:
            record = await self._store.write(generations.end, self._ticket, reason, last)
            self._committed(record, last)
        elif reason is not StopReason.INTERRUPTED:
            # An interrupted prompt stays queued: recovery puts it in the transcript, in order.
            await self._store.write(generations.withdraw, self._ticket)

    def _committed(self, record: SessionRecord, message: Message | None = None) -> None:
        if isinstance(message, AssistantMessage):
            self.turns += 1
            self.usage += message.usage
        self.record = record
        self._publish(record)
