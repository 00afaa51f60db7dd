"""Store operations on what an agent carries from one prompt to the next, beside the transcript."""

import json
from sqlite3 import Connection

from attrs import Factory, asdict, astuple, frozen

from .rows import insert


@frozen
class View:
    """How much of the transcript the model is shown. The numbers are positions of messages."""

    start: int = 0
    summary: str = ""
    """Of all that lies before `start`."""
    trimmed_before: int = 0
    withheld: list[int] = Factory(list)
    """The steps that a provider has refused."""
    reasoning_from: dict[str, int] = Factory(dict)
    """For each model that has refused its own earlier reasoning."""


@frozen
class Seen:
    """A file as the model last read or wrote it."""

    digest: bytes
    saw_start: bool = True
    saw_end: bool = True


def load_view(db: Connection, session_id: str) -> View:
    for row in db.execute("SELECT * FROM views WHERE id = ?", (session_id,)).fetchall():
        return View(**json.loads(row["view"]))
    return View()


def save_view(db: Connection, session_id: str, view: View) -> None:
    insert(db, "views", {"id": session_id, "view": json.dumps(asdict(view))}, update=True)


def load_seen(db: Connection, session_id: str, path: bytes) -> Seen | None:
    query = "SELECT digest, saw_start, saw_end FROM seen_files WHERE session_id = ? AND path = ?"
    return next((Seen(*row) for row in db.execute(query, (session_id, path)).fetchall()), None)


def save_seen(db: Connection, session_id: str, path: bytes, seen: Seen) -> None:
    """Pages of the same content add up."""
    if (before := load_seen(db, session_id, path)) and before.digest == seen.digest:
        seen = Seen(seen.digest, seen.saw_start or before.saw_start, seen.saw_end or before.saw_end)
    query = "INSERT OR REPLACE INTO seen_files VALUES (?, ?, ?, ?, ?)"
    db.execute(query, (session_id, path, *astuple(seen)))


def load_rulings(db: Connection, session_id: str) -> dict[str, bool]:
    rows = db.execute("SELECT action, allowed FROM rulings WHERE session_id = ?", (session_id,))
    return {action: bool(allowed) for action, allowed in rows}


def save_ruling(db: Connection, session_id: str, action: str, allowed: bool) -> None:
    # Not for a session that has just been deleted.
    query = "INSERT OR REPLACE INTO rulings SELECT id, ?, ? FROM sessions WHERE id = ?"
    db.execute(query, (action, allowed, session_id))
