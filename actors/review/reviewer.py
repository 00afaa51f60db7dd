"""One review, from its place in the queue to its result.

The model works in a session of its own, so a review has the retries, caps, charges and transcript
of any chat.
"""

import logging
import time
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any

import trio
from attrs import evolve

from ...state import reviews
from ...state.autonomy import Autonomy
from ...state.errors import DiskFull, StateError
from ...state.records import StopReason, Usage
from ...state.reviews import Report, Review, ReviewStatus, Severity
from ...supervisor import SupervisorError
from ..errors import ActorError, ReviewFailed
from ..excerpt import shorten
from ..generation import Outcome, Prompt
from ..metrics import REVIEWS
from ..model import BYTES_PER_TOKEN, open_server
from ..session import Sessions
from . import parts, wording
from .git import Commit, Git, Repository

logger = logging.getLogger(__name__)

MAX_ATTEMPTS = 3
MAX_FINDINGS = 1000
MAX_TURNS = 40
"""For each part."""
LARGEST_PART, _SMALLEST_PART = 32_000, 100
"""Tokens. A part takes a third of the model's window, which leaves room for what it reads."""
_LONGEST_SUMMARY = 16_000
_LONGEST_SUBJECT = 200
_FILES_NAMED = 20


class Reviewer:
    def __init__(self, review: Review, sessions: Sessions, git: Git) -> None:
        self.review = review
        self.ended = trio.Event()
        self._report = Report()
        self._sessions = sessions
        self._engine = sessions.engine
        self._git = git
        self._turn = trio.Event()
        self._scope = trio.CancelScope()

    def proceed(self) -> None:
        self._turn.set()

    def cancel(self) -> None:
        self._scope.cancel()

    async def run(
        self,
        when_room: Callable[[Callable[[], Awaitable[None]]], None],
        on_end: Callable[[], None],
        *,
        task_status: trio.TaskStatus[None],
    ) -> None:
        """Cancelled from above, it stays in the stored queue for the next daemon."""
        task_status.started()
        self._update(parts=0, parts_done=0, finding_count=0, max_severity=None)
        error: str | None = "it was cancelled"
        try:
            with self._scope:
                await self._turn.wait()
                await self._work()
                error = None
        except (ActorError, StateError, SupervisorError) as failure:
            error = self._engine.runtime.redact(str(failure)).encode(errors="replace").decode()
            logger.warning("review %d failed: %s", self.review.id, error)
        except Exception:
            error = "internal error; the daemon's log has the details"
            logger.exception("review %d crashed", self.review.id)

        passed = ReviewStatus.OPEN if self.review.finding_count else ReviewStatus.PASSED
        status = ReviewStatus.FAILED if error else passed
        self._update(status=status, error=error, finished_at=time.time())
        REVIEWS.labels(status).inc()
        try:
            await self._save()
        except DiskFull:
            when_room(self._save)
        finally:
            self.ended.set()
            on_end()

    async def _work(self) -> None:
        if self.review.attempts == MAX_ATTEMPTS:
            raise ReviewFailed(f"the daemon stopped during each of {MAX_ATTEMPTS} attempts")
        await self._save(status=ReviewStatus.RUNNING, attempts=self.review.attempts + 1)
        redact, workspaces = self._engine.runtime.redact, self._engine.workspaces
        async with self._git.open(Path(self.review.repository)) as repository:
            commit = await repository.commit(self.review.sha)
            commit = evolve(commit, message=redact(commit.message))
            self._update(
                sha=commit.sha, subject=commit.message.partition("\n")[0][:_LONGEST_SUBJECT]
            )
            hidden = await trio.to_thread.run_sync(workspaces.hidden_in, repository.top)
            diff = redact(await repository.diff(commit, hidden))
            self._note_unread("Protected", await repository.changed_among(commit, hidden))
            self._note_unread("Binary", await repository.binary_files(commit))
            if not diff:
                return
            session_id = await self._sessions.create()
            await self._save(session_id=session_id)
            async with workspaces.temporary(session_id) as folder:
                has_files = await self._check_out(repository, commit, hidden, folder)
                frame = Prompt(
                    "",
                    model=self.review.model,
                    cwd=self.review.repository,
                    workspace=str(folder),
                    autonomy=None if has_files else Autonomy.SUPERVISED,
                    max_turns=min(MAX_TURNS, self._engine.config.max_turns),
                    instructions=wording.instructions(has_files=has_files),
                )
                await self._review_parts(commit, diff, frame)

    async def _check_out(
        self, repository: Repository, commit: Commit, hidden: list[Path], folder: Path
    ) -> bool:
        """The user's own files may be of another commit, and may change at any moment."""
        try:
            await repository.check_out(commit, hidden, folder)
        except ReviewFailed as error:
            self._note(f"The model saw only the diff, and none of the commit's files: {error}.")
            return False
        return True

    async def _review_parts(self, commit: Commit, diff: str, frame: Prompt) -> None:
        model = self._engine.models.resolve(self.review.model)
        async with open_server(model, self._engine.tools) as server:
            window = server.window(await self._engine.models.tariff(model))
            size = max(min(window // 3, LARGEST_PART), _SMALLEST_PART) * BYTES_PER_TOKEN
            commit = evolve(commit, message=shorten(commit.message, size // 4))
            cut = await trio.to_thread.run_sync(parts.split, diff, size)
            await self._save(parts=len(cut))
            for index in range(len(cut)):
                text = wording.prompt(commit, self.review.concerns, cut, index)
                outcome = await self._ask(evolve(frame, text=text, max_cost_usd=self._cost_left()))
                self._take(wording.read_answer(_conclusion(outcome)))
                await self._save(parts_done=index + 1)

    async def _ask(self, prompt: Prompt) -> Outcome:
        """However this ends, the generation has ended, and what it used is counted."""
        with trio.CancelScope(shield=True):
            scope = trio.CancelScope()
            generation = await self._sessions.submit(self.review.session_id, prompt, scope)
        try:
            await generation.wait_ended()
        finally:
            generation.cancel()
            with trio.CancelScope(shield=True):
                await generation.wait_ended()
            review = self.review
            used = Usage(review.tokens_in, review.tokens_out, cost_usd=review.cost_usd)
            used += generation.outcome.usage
            self._update(
                tokens_in=used.tokens_in, tokens_out=used.tokens_out, cost_usd=used.cost_usd
            )
        return generation.outcome

    def _cost_left(self) -> float | None:
        """The cap on one prompt holds for a review as a whole."""
        cap = self._engine.config.max_cost_usd
        return None if cap is None else max(cap - (self.review.cost_usd or 0), 0)

    def _take(self, answer: wording.Answer) -> None:
        report, order = self._report, list(Severity)
        findings = sorted(report.findings + answer.findings, key=lambda f: order.index(f.severity))
        summary = shorten(f"{report.summary}\n{answer.summary}".strip(), _LONGEST_SUMMARY)
        self._report = evolve(report, summary=summary, findings=findings[:MAX_FINDINGS])
        self._update(
            finding_count=self.review.finding_count + len(answer.findings),
            max_severity=findings[0].severity if findings else None,
        )

    def _note_unread(self, kind: str, files: list[str]) -> None:
        if files:
            more = f" and {len(files) - _FILES_NAMED:,} more" * (len(files) > _FILES_NAMED)
            self._note(f"{kind} files were not read: {', '.join(files[:_FILES_NAMED])}{more}.")

    def _note(self, note: str) -> None:
        self._report = evolve(self._report, notes=[*self._report.notes, note])

    def _update(self, **changes: Any) -> None:
        self.review = evolve(self.review, **changes)

    async def _save(self, **changes: Any) -> None:
        self._update(**changes)
        await self._engine.runtime.store.write(reviews.save, self.review, self._report)


def _conclusion(outcome: Outcome) -> str:
    if outcome.error:
        raise outcome.error
    if outcome.stop_reason is not StopReason.COMPLETED:
        why = outcome.detail or outcome.stop_reason
        raise ReviewFailed(f"the model's reply ended early: {why}")
    return outcome.conclusion
