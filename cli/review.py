"""`roost review`."""

import re
import subprocess
import textwrap
from pathlib import Path

import typer
from rich.console import Console

from ..client import Client
from ..client.reviews import Review, ReviewDetail
from .client import connect
from .errors import CommandError
from .output import age_of, print_json, print_line, print_table
from .terminal import tell

HAS_FINDINGS = 4
"""An exit status that no error has."""

_ID = re.compile("#?([0-9]{1,6})")  # Seven digits could be a commit.
_STYLES = {"critical": "bold red", "high": "red", "medium": "yellow"}


def list_reviews(*, as_json: bool) -> None:
    with connect() as client:
        reviews = client.reviews.latest()
    if as_json:
        print_json(reviews)
    elif not reviews:
        tell("There are no reviews yet. Ask for one with `roost review HEAD`.")
    else:
        rows = [
            (r.id, r.sha[:8], r.status, _result(r), age_of(r.created_at), r.subject)
            for r in reviews
        ]
        print_table(["ID", "COMMIT", "STATE", "DETAIL", "AGE", "SUBJECT"], rows)


def cancel_review(target: str | None) -> None:
    if not (id := _ID.fullmatch(target or "")):
        raise CommandError("--cancel takes a review's id; `roost review` lists them", 2)
    with connect() as client:
        client.reviews.cancel(int(id[1]))


def review(
    target: str, model: str | None, concerns: str | None, *, detach: bool, as_json: bool
) -> None:
    with connect() as client:
        if given := _ID.fullmatch(target):
            if model or concerns:
                raise CommandError("--model and --concerns take a commit, not a review's id", 2)
            id, is_new = int(given[1]), False
        else:
            submitted = client.reviews.submit(
                _commit_id(target), workspace=str(Path.cwd()), model=model, concerns=concerns
            )
            id, is_new = submitted.id, submitted.status == "queued"
        if detach:
            found = client.reviews.get(id)
            return print_json(found) if as_json else print(found.id)
        result = _wait(client, id, cancels=is_new)
    print_json(result) if as_json else _show(result)
    if result.error:
        raise CommandError(f"review {id} failed: {result.error}")
    raise typer.Exit(HAS_FINDINGS if result.finding_count else 0)


def _commit_id(revision: str) -> str:
    command = ["git", "rev-parse", "--verify", "--quiet", "--end-of-options"]
    # In two steps, since a revision such as :/text would take the suffix for part of its text.
    id = revision
    for suffix in ("", "^{commit}"):
        found = subprocess.run([*command, id + suffix], capture_output=True, text=True, check=False)
        if found.returncode:
            raise CommandError(found.stderr.strip() or f"there is no commit {revision!r} here")
        id = found.stdout.strip()
    return id[:40]  # A SHA-256 id is longer than the API takes.


def _wait(client: Client, id: int, *, cancels: bool) -> ReviewDetail:
    try:
        with Console(stderr=True).status("") as spinner:
            return client.reviews.wait(
                id,
                lambda review: spinner.update(f"Review {id}: {_result(review) or review.status}"),
            )
    except KeyboardInterrupt:
        if cancels:
            client.reviews.cancel(id)
        raise


def _result(review: Review) -> str | None:
    if review.status == "running" and review.parts > 1:
        return f"part {min(review.parts_done + 1, review.parts)} of {review.parts}"
    if review.finding_count:
        return f"{_count(review.finding_count)}, {review.max_severity}"
    return review.error and textwrap.shorten(review.error, 50, placeholder="...")


def _count(findings: int) -> str:
    return f"{findings or 'no'} finding{'s' * (findings != 1)}"


def _show(review: ReviewDetail) -> None:
    verdict = _count(review.finding_count) + " in what was read" * bool(review.notes)
    verdict = "failed" if review.error else verdict
    print_line(
        f"Review {review.id} of {review.sha[:8]} {review.subject}".rstrip() + f": {verdict}", "bold"
    )
    if review.report:
        print_line(review.report)
    for finding in review.findings:
        place = finding.file + f":{finding.line}" * bool(finding.file and finding.line)
        print_line()
        print_line(f"{place} [{finding.severity}]".lstrip(), _STYLES.get(finding.severity))
        fix = finding.fix and f"\nFix: {finding.fix}"
        print_line(textwrap.indent(finding.message + fix, "  "))
    for note in review.notes:
        print_line(f"\n{note}", "yellow")
