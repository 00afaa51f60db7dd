"""What a review is made of, and store operations on reviews. The table is also their queue."""

import json
from enum import StrEnum
from sqlite3 import Connection, Row

from attrs import Factory, asdict, evolve, fields, frozen

from .errors import LimitReached, UnknownReview
from .rows import insert
from .schema import as_json
from .strict import Tolerant, structure

MAX_QUEUED = 256


class ReviewStatus(StrEnum):
    PENDING = "pending"
    RUNNING = "running"
    PASSED = "passed"
    OPEN = "open"
    FAILED = "failed"


class Severity(StrEnum):
    """The worst comes first."""

    CRITICAL = "critical"
    HIGH = "high"
    MEDIUM = "medium"
    LOW = "low"
    INFO = "info"


@frozen
class Finding(Tolerant):
    severity: Severity
    message: str
    file: str = ""
    line: int = 0
    """In the file as the commit leaves it."""
    fix: str = ""


@frozen
class Report:
    summary: str = ""
    findings: list[Finding] = Factory(list)
    notes: list[str] = Factory(list)
    """What the model was not shown."""


@frozen
class Review:
    id: int
    sha: str
    repository: str
    model: str
    concerns: str
    created_at: float
    status: ReviewStatus = ReviewStatus.PENDING
    attempts: int = 0
    subject: str = ""
    session_id: str | None = None
    parts: int = 0
    parts_done: int = 0
    finding_count: int = 0
    max_severity: Severity | None = None
    tokens_in: int = 0
    tokens_out: int = 0
    cost_usd: float | None = 0.0
    finished_at: float | None = None
    error: str | None = None


_COLUMNS = ", ".join(field.name for field in fields(Review))
_UNFINISHED = "status IN ('pending', 'running')"


def enqueue(db: Connection, wanted: Review) -> tuple[Review, bool]:
    """And whether it is new. One that asks the same, and has not failed, stands in for it."""
    row = asdict(wanted) | {"id": None, "report": "{}"}
    same = "sha = :sha AND repository = :repository AND model = :model AND concerns = :concerns"
    query = f"SELECT {_COLUMNS} FROM reviews WHERE {same} AND status != 'failed'"
    for found in db.execute(query, row).fetchall():
        return _review(found), False
    if db.execute(f"SELECT count(*) FROM reviews WHERE {_UNFINISHED}").fetchone()[0] >= MAX_QUEUED:
        raise LimitReached(f"the queue is at its limit of {MAX_QUEUED} reviews")
    return evolve(wanted, id=insert(db, "reviews", row)), True


def save(db: Connection, review: Review, report: Report) -> None:
    insert(db, "reviews", asdict(review) | {"report": json.dumps(as_json(report))}, update=True)


def get(db: Connection, id: int) -> tuple[Review, Report]:
    for row in db.execute(f"SELECT {_COLUMNS}, report FROM reviews WHERE id = ?", (id,)).fetchall():
        return _review(row), structure(json.loads(row["report"]), Report)
    raise UnknownReview(id)


def unfinished(db: Connection) -> list[Review]:
    query = f"SELECT {_COLUMNS} FROM reviews WHERE {_UNFINISHED} ORDER BY id"
    return [*map(_review, db.execute(query))]


def page(db: Connection, offset: int, limit: int) -> list[Review]:
    query = f"SELECT {_COLUMNS} FROM reviews ORDER BY id DESC LIMIT ? OFFSET ?"
    return [*map(_review, db.execute(query, (limit, offset)))]


def overview(db: Connection, limit: int) -> tuple[dict[str, int], list[Review]]:
    """The number in each status, and the latest of those that are unfinished or open."""
    counts = dict(db.execute("SELECT status, count(*) FROM reviews GROUP BY status"))
    latest = (
        f"SELECT id FROM reviews WHERE {_UNFINISHED} OR status = 'open' ORDER BY id DESC LIMIT ?"
    )
    query = f"SELECT {_COLUMNS} FROM reviews WHERE id IN ({latest}) ORDER BY id DESC"
    return counts, [*map(_review, db.execute(query, (limit,)))]


def _review(row: Row) -> Review:
    review = Review(**{field.name: row[field.name] for field in fields(Review)})
    severity = review.max_severity and Severity(review.max_severity)
    return evolve(review, status=ReviewStatus(review.status), max_severity=severity)
