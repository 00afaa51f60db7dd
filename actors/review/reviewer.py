"""The life of one review, from its place in the queue until its end is on disk."""

import logging
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress

import trio

from ...state.errors import StateError, StorageError
from ...state.reviews import ReviewStatus
from ...supervisor import SupervisorError
from ..errors import BUG, ActorError, ReviewFailed
from ..excerpt import storable
from ..metrics import REVIEWS
from .result import Result

logger = logging.getLogger(__name__)

MAX_ATTEMPTS = 3
_RETRY_INTERVAL = 1


class Reviewer:
    def __init__(self, result: Result, examine: Callable[[], Awaitable[None]]) -> None:
        self.ended = trio.Event()
        self._result = result
        self._examine = examine
        self._turn = trio.Event()
        self._scope = trio.CancelScope()

    def proceed(self) -> None:
        self._turn.set()

    def cancel(self) -> None:
        self._scope.cancel()

    async def run(self, on_end: Callable[[], None]) -> None:
        """Cancelled from above, it stays in the stored queue for the next daemon."""
        result = self._result
        error = await self._attempt()
        verdict = ReviewStatus.OPEN if result.review.finding_count else ReviewStatus.PASSED
        status = ReviewStatus.FAILED if error else verdict
        result.update(status=status, error=error, finished_at=time.time())
        REVIEWS.labels(status).inc()
        is_saved = await self._try_to_save()
        self.ended.set()  # A cancel does not wait for room on the disk.
        on_end()
        if not is_saved:
            await self._save_patiently()

    async def _attempt(self) -> str | None:
        """Why it failed, if it did."""
        try:
            with self._scope:
                await self._turn.wait()
                await self._work()
                return None
            return "it was cancelled"
        except (ActorError, StateError, SupervisorError) as error:
            logger.warning("review %d failed: %s", self._result.review.id, error)
            return storable(str(error))
        except Exception:
            logger.exception("review %d crashed", self._result.review.id)
            return BUG

    async def _work(self) -> None:
        result = self._result
        if (attempts := result.review.attempts) == MAX_ATTEMPTS:
            raise ReviewFailed(f"the daemon died during each of {MAX_ATTEMPTS} attempts")
        result.update(status=ReviewStatus.RUNNING, attempts=attempts + 1)
        try:
            # Or a disk that is full for a moment would fail the whole queue, one after another.
            await self._save_patiently()
            await self._examine()
        except trio.Cancelled:
            if not self._scope.cancel_called:  # The daemon is stopping, which is no fault of this.
                result.update(status=ReviewStatus.PENDING, attempts=attempts)
                await self._try_to_save()
            raise

    async def _save_patiently(self) -> None:
        while not await self._try_to_save():  # noqa: ASYNC110
            await trio.sleep(_RETRY_INTERVAL)

    async def _try_to_save(self) -> bool:
        with suppress(StorageError):
            await self._result.save()
            return True
        return False
