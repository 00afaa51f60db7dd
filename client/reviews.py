"""Reviews of commits."""

import time
from collections.abc import Callable
from datetime import datetime

from attrs import Factory, frozen

from ..state.reviews import Finding
from ..state.strict import Tolerant, structure
from .connection import Connection

_POLL_INTERVAL = 0.2


@frozen
class Submitted(Tolerant):
    id: int
    status: str
    """`queued` if the review is a new one."""


@frozen(kw_only=True)
class Review(Tolerant):
    id: int
    sha: str
    subject: str
    repository: str
    model: str
    concerns: str
    status: str
    error: str | None = None
    finding_count: int
    max_severity: str | None = None
    parts: int
    parts_done: int
    session_id: str | None = None
    tokens_in: int
    tokens_out: int
    cost_usd: float | None = None
    created_at: datetime
    finished_at: datetime | None = None


@frozen(kw_only=True)
class ReviewDetail(Review):
    report: str
    findings: list[Finding] = Factory(list)
    notes: list[str] = Factory(list)


@frozen
class Reviews:
    _rho: Connection

    def submit(
        self,
        sha: str,
        *,
        workspace: str | None = None,
        model: str | None = None,
        concerns: str | None = None,
    ) -> Submitted:
        body = {"sha": sha, "workspace": workspace, "model": model, "concerns": concerns}
        return structure(self._rho.request("POST", "/v1/review", body=body), Submitted)

    def latest(self, *, offset: int = 0, limit: int = 100) -> list[Review]:
        query = {"offset": offset, "limit": limit}
        return structure(self._rho.request("GET", "/v1/review", query=query), list[Review])

    def get(self, id: int) -> ReviewDetail:
        return structure(self._rho.request("GET", f"/v1/review/{id:d}"), ReviewDetail)

    def wait(self, id: int, on_progress: Callable[[Review], None] | None = None) -> ReviewDetail:
        while not (review := self.get(id)).finished_at:
            if on_progress:
                on_progress(review)
            time.sleep(_POLL_INTERVAL)
        return review

    def cancel(self, id: int) -> ReviewDetail:
        cancelled = self._rho.request("POST", f"/v1/review/{id:d}/cancel", slow=True)
        return structure(cancelled, ReviewDetail)
