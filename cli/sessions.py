"""`roost sessions`."""

import os
import re
import sys
from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Context, Option, Typer

from . import completion
from .client import connect
from .errors import CommandError
from .names import find_session, short
from .output import AsJson, age_of, count, doing, money, print_json, print_table
from .terminal import printable, tell

if TYPE_CHECKING:
    from ..client.agents import AgentStatus

app = Typer(help="Sessions: list, export, delete and prune them.")

SessionName = Annotated[
    str,
    Argument(
        metavar="SESSION", help="An id, its start, or a name.", autocompletion=completion.sessions
    ),
]
Yes = Annotated[bool, Option("--yes", "-y", help="Do not ask.")]

_LISTED = 30
_AGE = re.compile(r"([0-9]{1,5}) *([smhdw])", re.I)
_UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days", "w": "weeks"}


@app.callback(invoke_without_command=True)
def by_default(context: Context, as_json: AsJson = False) -> None:
    if context.invoked_subcommand is None:
        list_sessions(as_json=as_json)
    elif as_json:
        raise CommandError(f"put --json after {context.invoked_subcommand}", 2)


@app.command("list")
def list_sessions(
    search: Annotated[str, Argument(help="Part of an id or a name.", show_default=False)] = "",
    every: Annotated[bool, Option("--all", help=f"And not only the latest {_LISTED}.")] = False,
    as_json: AsJson = False,
) -> None:
    """Show the latest sessions."""
    from attrs import asdict

    with connect() as client:
        if every:
            found = [s for s in client.sessions.all() if search.lower() in _names(s).lower()]
            found.sort(key=lambda each: each.last_used, reverse=True)
        else:
            found = client.sessions.latest(_LISTED + 1, search)
    shown = found if every else found[:_LISTED]
    if as_json:
        print_json([asdict(each) for each in shown])
    elif found:
        _print_sessions(shown)
    else:
        tell("No session matches." if search else "There are no sessions. `roost chat` starts one.")
    if len(shown) < len(found):
        tell("There are more; --all shows them.")


@app.command()
def export(session: SessionName, as_json: AsJson = False) -> None:
    """Print a whole transcript, as Markdown or JSON."""
    from .export import as_markdown

    with connect() as client:
        record = client.sessions.get(id := find_session(client, session))
        messages = client.sessions.messages(id, images=as_json)
        if as_json:
            return print_json(record | {"messages": [*messages]})
        for block in as_markdown(record, messages):
            print(printable(block), end="\n\n")
    return None


@app.command()
def delete(session: SessionName, yes: Yes = False) -> None:
    """Cancel a session's work, and delete it."""
    with connect() as client:
        name = client.sessions.get(id := find_session(client, session))["name"]
        if os.isatty(0) and not yes:
            _confirm(f"Delete {short(id)}, {name!r}, and end any work that it has?")
        client.sessions.delete(id)
    print(printable(f"Deleted {short(id)}, {name!r}."))


@app.command()
def prune(
    older_than: Annotated[str, Option(metavar="AGE", help="Such as 12h, 30d or 8w.")] = "30d",
    yes: Yes = False,
    dry_run: Annotated[bool, Option("--dry-run", help="Only show them.")] = False,
    as_json: AsJson = False,
) -> None:
    """Delete the sessions that have not been used for a time."""
    from ..client import ApiError

    if not (parts := _AGE.fullmatch(older_than.strip())):
        raise CommandError(f"--older-than must be like 12h, 30d or 8w, not {older_than!r}", 2)
    cutoff = datetime.now(UTC) - timedelta(**{_UNITS[parts[2].lower()]: int(parts[1])})
    with connect() as client:
        old = [s for s in client.sessions.all() if not s.is_busy and _last_used(s) < cutoff]
        if old and not as_json and (dry_run or not yes):
            _print_sessions(old)
        if old and not (yes or dry_run):
            what = f"{count(len(old), 'session')}, and the files of any with a folder of its own"
            if as_json or not os.isatty(0):
                raise CommandError(f"this would delete {what}; add --yes", 2)
            _confirm(f"Delete {what}?")
        deleted = [each.session_id for each in old] if dry_run else []
        for each in [] if dry_run else old:
            try:
                client.sessions.delete(each.session_id, unused_since=cutoff)
                deleted.append(each.session_id)
            except ApiError as error:
                if error.code not in ("in_use", "not_found"):
                    raise
    if as_json:
        return print_json(deleted)
    return print(f"{'Would delete' if dry_run else 'Deleted'} {count(len(deleted), 'session')}.")


def _confirm(question: str) -> None:
    print(f"{question} [y/N]: ", end="", file=sys.stderr, flush=True)
    if sys.stdin.readline().strip().lower() not in ("y", "yes"):
        raise CommandError("nothing is deleted")


def _names(session: "AgentStatus") -> str:
    return f"{session.session_id} {session.name}"


def _last_used(session: "AgentStatus") -> datetime:
    return datetime.fromisoformat(session.last_used)


def _print_sessions(sessions: list["AgentStatus"]) -> None:
    from attrs import asdict

    rows = [
        (
            *(short(s.session_id), doing(asdict(s)), s.turns, money(s.cost_usd)),
            *(age_of(_last_used(s)), s.model or None, s.name),
        )
        for s in sessions
    ]
    print_table(["SESSION", "STATE", "TURNS", "COST", "USED", "MODEL", "NAME"], rows)
