"""The calls that are waiting for a person's answer."""

import secrets
import time
from collections.abc import Iterator
from typing import Any

import trio
from attrs import Factory, define, frozen

from ...state import recall
from ...state.store import Store
from ..builtin.errand import Need
from ..errors import UnknownApproval


@frozen
class Answer:
    allow: bool
    for_session: bool = False
    reason: str = ""


@define
class Approval:
    id: str
    session_id: str
    tool: str
    arguments: dict[str, Any]
    need: Need
    created_at: float
    expires_at: float
    answer: Answer | None = None
    answered: trio.Event = Factory(trio.Event)


class Approvals:
    """Each is listed for just as long as its call waits, so a cancel has nothing to clear."""

    def __init__(self, store: Store, timeout: float) -> None:
        self.timeout = timeout
        self._store = store
        self._waiting: dict[str, Approval] = {}

    def __iter__(self) -> Iterator[Approval]:
        return iter(self._waiting.values())

    async def ask(
        self, session_id: str, tool: str, arguments: dict[str, Any], need: Need
    ) -> Answer | None:
        """None if nobody answers in time."""
        id, now = f"approval-{secrets.token_hex(8)}", time.time()
        approval = Approval(id, session_id, tool, arguments, need, now, now + self.timeout)
        self._waiting[id] = approval
        try:
            with trio.move_on_after(self.timeout):
                await approval.answered.wait()
        finally:
            self._waiting.pop(id, None)
        return approval.answer

    async def answer(self, id: str, answer: Answer) -> None:
        """The first answer counts. One for the session also settles its other calls of the kind."""
        if (approval := self._waiting.get(id)) is None:
            raise UnknownApproval(id)
        kind = approval.session_id, approval.need.action
        settled = [approval]
        if answer.for_session:
            await self._store.write(recall.save_ruling, *kind, answer.allow)
            settled = [each for each in self if (each.session_id, each.need.action) == kind]
        for each in settled:
            del self._waiting[each.id]
            each.answer = answer
            each.answered.set()
