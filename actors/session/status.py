"""What a session is doing, from its record and its actor."""

import math
import time
from collections.abc import Mapping
from typing import Literal

from attrs import frozen

from ...state.records import SessionRecord
from ..generation import Phase
from .roster import Roster
from .session import Session

STALE_AFTER = 30 * 60


@frozen
class AgentStatus:
    record: SessionRecord
    state: Literal["working", "idle", "stale"]
    phase: Phase | None
    last_progress: float
    background_commands: int
    stalled: bool = False
    queued: int = 0


def status_of(record: SessionRecord, actor: Session | None) -> AgentStatus:
    commands = actor.background_commands if actor else 0
    if actor and (prompts := actor.unfinished()):
        active, queued = prompts[0], len(prompts) - 1
        progress = active.phase, active.last_progress
        return AgentStatus(record, "working", *progress, commands, active.is_stalled, queued)
    stale = time.time() - record.last_used > STALE_AFTER
    return AgentStatus(record, "stale" if stale else "idle", None, record.last_used, commands)


class Statuses:
    """With no actor, a status changes only with its record, or by going stale."""

    def __init__(self, roster: Roster, actors: Mapping[str, Session]) -> None:
        self._roster = roster
        self._actors = actors
        self._known: dict[str, tuple[AgentStatus, float]] = {}
        """Each with the time until which it holds."""
        self._all: list[AgentStatus] = []
        self._all_hold_until = 0.0
        self._changes_seen = 0

    def read(self) -> list[AgentStatus]:
        now = time.time()
        if self._actors or self._roster.changes != self._changes_seen or self._all_hold_until < now:
            self._renew(now)
        return self._all

    def _renew(self, now: float) -> None:
        actors, known, self._known = self._actors, self._known, {}
        for record in self._roster.records():
            entry = known.get(id := record.id)
            if not entry or entry[0].record is not record or entry[1] < now or id in actors:
                status = status_of(record, actor := actors.get(id))
                goes_stale = record.last_used + STALE_AFTER if status.state == "idle" else math.inf
                entry = status, 0 if actor else goes_stale
            self._known[id] = entry
        self._all = [status for status, _ in self._known.values()]
        self._all_hold_until = min((until for _, until in self._known.values()), default=math.inf)
        self._changes_seen = self._roster.changes
