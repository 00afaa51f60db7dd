"""Store operations on what an agent carries from one prompt to the next, beside the transcript."""

import json
from sqlite3 import Connection

from attrs import Factory, asdict, frozen

from .rows import insert


@frozen
class View:
    """How much of the transcript the model is shown. The numbers are positions of messages."""

    start: int = 0
    summary: str = ""
    """Of all that lies before `start`."""
    trimmed_before: int = 0
    failures_from: int = 0
    reasoning_from: dict[str, int] = Factory(dict)
    """For each model that has refused its own earlier reasoning."""


def load_view(db: Connection, session_id: str) -> View:
    for row in db.execute("SELECT * FROM views WHERE id = ?", (session_id,)).fetchall():
        return View(**json.loads(row["view"]))
    return View()


def save_view(db: Connection, session_id: str, view: View) -> None:
    insert(db, "views", {"id": session_id, "view": json.dumps(asdict(view))}, update=True)


def seen_version(db: Connection, session_id: str, path: bytes) -> bytes | None:
    """The digest of a file as the model last read or wrote it."""
    query = "SELECT digest FROM seen_files WHERE session_id = ? AND path = ?"
    return next((digest for [digest] in db.execute(query, (session_id, path)).fetchall()), None)


def save_seen(db: Connection, session_id: str, path: bytes, digest: bytes) -> None:
    db.execute("INSERT OR REPLACE INTO seen_files VALUES (?, ?, ?)", (session_id, path, digest))


def load_rulings(db: Connection, session_id: str) -> dict[str, bool]:
    rows = db.execute("SELECT action, allowed FROM rulings WHERE session_id = ?", (session_id,))
    return {action: bool(allowed) for action, allowed in rows}


def save_ruling(db: Connection, session_id: str, action: str, allowed: bool) -> None:
    # Not for a session that has just been deleted.
    query = "INSERT OR REPLACE INTO rulings SELECT id, ?, ? FROM sessions WHERE id = ?"
    db.execute(query, (action, allowed, session_id))
