"""The actor that owns the queue of reviews, and lets the first few of them work."""

import time
from contextlib import suppress
from functools import partial
from itertools import islice
from pathlib import Path

import trio
from attrs import frozen

from ...state import reviews
from ...state.errors import LimitReached
from ...state.reviews import Review
from ...supervisor import Actor, Reply
from ..errors import Overloaded, ReviewFailed
from ..session import Sessions
from ..workspace.paths import as_text
from .examination import Examination
from .git import Git
from .repository import open_repository
from .result import Result
from .reviewer import Reviewer

AT_ONCE = 4
_LOOK_UPS_AT_ONCE = 8


@frozen
class _Submit:
    wanted: Review
    reply: Reply[tuple[Review, bool]]


@frozen
class _Stored:
    review: Review


@frozen
class _Cancel:
    id: int
    reply: Reply[None]


@frozen
class _Ended:
    id: int


_Message = _Submit | _Stored | _Cancel | _Ended


class Reviews(Actor[_Message]):
    def __init__(self, sessions: Sessions, git: Git) -> None:
        super().__init__("the review queue", capacity=reviews.MAX_QUEUED)
        self._sessions = sessions
        self._store = sessions.engine.runtime.store
        self._git = git
        self._look_ups = trio.CapacityLimiter(_LOOK_UPS_AT_ONCE)
        self._left_over: list[Review] = []
        self._queue: dict[int, Reviewer] = {}

    @property
    def queued(self) -> int:
        return len(self._queue)

    async def run(self, *, task_status: trio.TaskStatus[None] = trio.TASK_STATUS_IGNORED) -> None:
        self._left_over = await self._store.read(reviews.unfinished)
        await super().run(task_status=task_status)

    async def submit(
        self, sha: str, workspace: str | None, model: str | None, concerns: str
    ) -> tuple[Review, bool]:
        """Return once it is on disk, with whether it is new."""
        engine = self._sessions.engine
        model = engine.models.resolve(model).full_name
        folder = workspace or str(engine.runtime.workspace)
        await engine.workspaces.check(folder)
        # A commit that cannot be found is queued all the same, and fails with the reason.
        with suppress(ReviewFailed):
            opening = open_repository(self._git, engine.workspaces.staging, Path(folder))
            async with self._look_ups, opening as repository:
                sha, folder = await repository.full_id(sha), str(repository.top)
        wanted = Review(0, sha, as_text(folder), model, concerns, time.time())
        return await self._mailbox.ask(partial(_Submit, wanted))

    async def cancel(self, id: int) -> None:
        """Return once it has ended, if it had not."""
        await self._mailbox.ask(partial(_Cancel, id), urgent=True)

    def _begin(self) -> None:
        self._queue = {}
        for review in self._left_over:
            self._handle(_Stored(review))

    def _handle(self, message: _Message) -> None:
        match message:
            case _Submit(wanted, reply):
                self._answer_later(reply, partial(self._enqueue, wanted))
            case _Stored(review):
                result = Result(review, self._store)
                examination = Examination(result, self._sessions, self._git)
                reviewer = self._queue[review.id] = Reviewer(result, examination.run)
                on_end = partial(self._notify, _Ended(review.id))
                self._children.run_soon(f"review {review.id}", partial(reviewer.run, on_end))
            case _Cancel(id, reply) if id in self._queue:
                self._queue[id].cancel()
                self._answer_later(reply, self._queue[id].ended.wait)
            case _Cancel(reply=reply):
                reply.send(None)
            case _Ended(id):
                del self._queue[id]
        for reviewer in islice(self._queue.values(), AT_ONCE):
            reviewer.proceed()

    async def _enqueue(self, wanted: Review) -> tuple[Review, bool]:
        try:
            review, is_new = await self._store.write(reviews.enqueue, wanted)
        except LimitReached as error:
            raise Overloaded(str(error)) from None
        if is_new:
            self._notify(_Stored(review))
        return review, is_new
