"""Every session: starts their actors on demand, and answers questions about them."""

import secrets
import time
from collections.abc import Collection
from contextlib import closing, suppress
from functools import partial

import trio
from attrs import evolve

from ...state import leases, sessions
from ...state.errors import UnknownSession
from ...state.records import SessionRecord, StoredMessage
from ...supervisor import Supervisor, open_supervisor, require_open
from ..errors import NothingToCancel, Overloaded, SessionInUse
from ..generation import Engine, Feed, Generation, Prompt, Transcript
from ..metrics import CANCELS
from .feeds import Feeds
from .late_writes import LateWrites
from .naming import new_session_id, session_name
from .roster import ACTIVE_FOR, Roster
from .session import Session
from .status import AgentStatus, Statuses, status_of

MAX_WORKING = 1000
_TIDY_INTERVAL = 3600


class Sessions:
    def __init__(self, engine: Engine, roster: Roster) -> None:
        self.engine = engine
        self._store = engine.runtime.store
        self._roster = roster
        self._actors: dict[str, Session] = {}
        self._supervisor: Supervisor | None = None
        self._late_writes = LateWrites()
        self._feeds = Feeds(self._store)
        self._statuses = Statuses(roster, self._actors)

    async def run(self, *, task_status: trio.TaskStatus[None] = trio.TASK_STATUS_IGNORED) -> None:
        with closing(self._feeds):  # Last, so that each reader gets the end of its turn.
            async with open_supervisor() as self._supervisor:
                self._supervisor.run_soon("late writes", self._late_writes.run, chore=True)
                task_status.started()
                while True:
                    await self.engine.workspaces.clear_scratch(self._is_active)
                    await trio.sleep(_TIDY_INTERVAL)

    def check_ready(self) -> None:
        """Raise the reason why a plain prompt would be refused. Nothing is sent to the model."""
        require_open(self._supervisor)
        self.engine.models.resolve(None)
        self.engine.pace.check_room()

    async def create(self) -> str:
        """A session whose id is needed before its first prompt."""
        await self._store.write(sessions.create, record := self._blank_record(new_session_id()))
        self._publish(record)
        return record.id

    async def submit(
        self, session_id: str | None, prompt: Prompt, scope: trio.CancelScope
    ) -> Generation:
        """Return once the prompt is on disk. Cancelling `scope`, even now, cancels its answer."""
        if not prompt.instructions:  # A review has begun, and its next part just waits.
            self.engine.pace.check_room()
        await self._late_writes.flush()
        stored = await self.get(session_id) if session_id else None
        session_id = session_id or new_session_id()
        setup = await self.engine.prepare(prompt, session_id, stored)
        record = stored or self._blank_record(session_id)
        if not record.model:
            cwd, name = prompt.cwd or prompt.workspace or record.cwd, session_name(prompt.text)
            record = evolve(record, name=name, model=setup.model.full_name, cwd=cwd)
        if session_id not in self._actors and self._is_full():
            raise Overloaded(f"the daemon is at its limit of {MAX_WORKING} working sessions")

        transcript = Transcript(
            self._store,
            record,
            is_new=not stored,
            feed=self._feeds.of(record),
            publish=self._publish,
        )
        generation = Generation(
            prompt, setup, self.engine, transcript, scope, self._late_writes.add
        )
        await self._actor(record.id).submit(generation)
        await generation.wait_accepted()
        return generation

    async def cancel(self, session_id: str, *, queued_too: bool) -> None:
        """Return once the generation has ended and let go of all that it held."""
        if session_id not in self._actors:
            raise NothingToCancel(session_id)
        began = time.monotonic()
        await self._actors[session_id].cancel(queued_too=queued_too)
        CANCELS.observe(time.monotonic() - began)

    async def delete(
        self, session_id: str, fence: str | None = None, *, unused_since: float | None = None
    ) -> None:
        async def check() -> None:
            await self._store.read(leases.check, session_id, fence)
            if unused_since is not None:
                status = self.status(await self.get(session_id))
                if (
                    status.phase
                    or status.background_commands
                    or status.last_progress > unused_since
                ):
                    raise SessionInUse(f"session {session_id} is working, or has been used since")

        await self._actor(session_id).delete(check, partial(self._erase, session_id))

    async def acquire_lease(self, session_id: str) -> str:
        """Return the new fence once all work under another has ended. This may make the session."""
        return await self._actor(session_id).take_over(partial(self._take_lease, session_id))

    async def release_lease(self, session_id: str, fence: str) -> None:
        await self._store.write(leases.release, session_id, fence)

    async def get(self, session_id: str) -> SessionRecord:
        return self._roster.get(session_id) or await self._store.read(sessions.get, session_id)

    async def feed(self, session_id: str) -> Feed:
        record = await self.get(session_id)
        require_open(self._supervisor)
        return self._feeds.of(record)

    async def page(self, offset: int, limit: int) -> list[SessionRecord]:
        return await self._store.read(sessions.page, offset, limit)

    async def search(self, text: str, offset: int, limit: int) -> list[SessionRecord]:
        return await self._store.read(sessions.search, text, offset, limit)

    async def messages(
        self, session_id: str, offset: int, limit: int
    ) -> tuple[SessionRecord, list[StoredMessage]]:
        return await self._store.read(sessions.messages, session_id, offset, limit)

    def active(self) -> Collection[SessionRecord]:
        """A session counts while it works, and for a day after."""
        self._roster.expire(keep=self._actors)
        return self._roster.records()

    def actors(self) -> Collection[Session]:
        return self._actors.values()

    def status(self, record: SessionRecord) -> AgentStatus:
        return status_of(record, self._actors.get(record.id))

    def statuses(self) -> Collection[AgentStatus]:
        """Of the active sessions. Each, and the whole, is the same object while it is at rest."""
        self._roster.expire(keep=self._actors)
        return self._statuses.read()

    def _is_full(self) -> bool:
        working = (not each.keeps_only_output for each in self._actors.values())
        return len(self._actors) >= MAX_WORKING and sum(working) >= MAX_WORKING

    async def _is_active(self, session_id: str) -> bool:
        """Not only the listed ones, of which there is a limit."""
        with suppress(UnknownSession):
            if (await self.get(session_id)).last_used > time.time() - ACTIVE_FOR:
                return True
        return session_id in self._actors

    def _blank_record(self, session_id: str) -> SessionRecord:
        cwd, now = str(self.engine.runtime.workspace), time.time()
        return SessionRecord(session_id, session_name(""), "", cwd, now, now)

    async def _take_lease(self, session_id: str) -> str:
        fence = secrets.token_hex(16)
        if made := await self._store.write(leases.acquire, self._blank_record(session_id), fence):
            self._publish(made)
        return fence

    async def _erase(self, session_id: str) -> None:
        await self.engine.tools.copies.end_owned_by(session_id)
        await self.engine.workspaces.erase(session_id, sessions.delete)
        self._roster.remove(session_id)
        self._feeds.delete(session_id)

    def _publish(self, record: SessionRecord) -> None:
        self._roster.put(record)
        self._roster.expire(keep=self._actors)

    def _actor(self, session_id: str) -> Session:
        supervisor = require_open(self._supervisor)
        if session_id not in self._actors:
            actor = Session(session_id, on_retire=self._forget)
            self._actors[session_id] = actor
            supervisor.start_soon(actor.name, partial(self._run_actor, actor))
        return self._actors[session_id]

    async def _run_actor(self, actor: Session, *, task_status: trio.TaskStatus[None]) -> None:
        """A crashed actor is not restarted: the session's next message starts a new one."""
        try:
            await actor.run(task_status=task_status)
        finally:
            self._forget(actor)

    def _forget(self, actor: Session) -> None:
        if self._actors.get(actor.id) is actor:
            del self._actors[actor.id]
