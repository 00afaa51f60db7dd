"""Store operations on whether each tool was last told to start or to stop."""

from sqlite3 import Connection


def load(db: Connection) -> dict[str, bool]:
    return {tool: bool(running) for tool, running in db.execute("SELECT * FROM tool_orders")}


def save(db: Connection, tool_id: str, running: bool | None) -> None:
    """None leaves the next start-up to the tool's configuration."""
    if running is None:
        db.execute("DELETE FROM tool_orders WHERE tool_id = ?", (tool_id,))
    else:
        # Not for a tool that has just been deleted.
        query = "INSERT OR REPLACE INTO tool_orders SELECT id, ? FROM tools WHERE id = ?"
        db.execute(query, (running, tool_id))


def forget_starts(db: Connection) -> None:
    db.execute("DELETE FROM tool_orders WHERE running")
