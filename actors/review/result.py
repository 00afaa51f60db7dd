"""A review as it builds up."""

from typing import Any

from attrs import evolve

from ...state import reviews
from ...state.records import Usage
from ...state.reviews import Report, Review, Severity
from ...state.store import Store
from ..excerpt import shorten
from ..workspace.paths import as_text
from .answers import Answer

MAX_FINDINGS = 1000
_LONGEST_SUMMARY = 16_000
_FILES_NAMED = 20


class Result:
    """Changes reach the disk with the next `save`. Of earlier attempts it keeps only their cost."""

    def __init__(self, review: Review, store: Store) -> None:
        self.review = evolve(review, parts=0, parts_done=0, finding_count=0, max_severity=None)
        self._report = Report()
        self._store = store

    def update(self, **changes: Any) -> None:
        self.review = evolve(self.review, **changes)

    async def save(self, **changes: Any) -> None:
        self.update(**changes)
        await self._store.write(reviews.save, self.review, self._report)

    def add_usage(self, usage: Usage) -> None:
        review = self.review
        usage += Usage(review.tokens_in, review.tokens_out, cost_usd=review.cost_usd)
        self.update(tokens_in=usage.tokens_in, tokens_out=usage.tokens_out, cost_usd=usage.cost_usd)

    def add_answer(self, answer: Answer) -> None:
        report, order = self._report, list(Severity)
        findings = sorted(report.findings + answer.findings, key=lambda f: order.index(f.severity))
        summary = shorten(f"{report.summary}\n{answer.summary}".strip(), _LONGEST_SUMMARY)
        self._report = evolve(report, summary=summary, findings=findings[:MAX_FINDINGS])
        self.update(
            parts_done=self.review.parts_done + 1,
            finding_count=self.review.finding_count + len(answer.findings),
            max_severity=findings[0].severity if findings else None,
        )

    def note_unread(self, kind: str, files: list[str]) -> None:
        if files:
            more = f" and {len(files) - _FILES_NAMED:,} more" * (len(files) > _FILES_NAMED)
            named = ", ".join(map(as_text, files[:_FILES_NAMED]))
            self.note(f"{kind} were not read: {named}{more}.")

    def note(self, note: str) -> None:
        self._report = evolve(self._report, notes=[*self._report.notes, note])
