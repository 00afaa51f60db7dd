"""Store operations on the runs of the daemon, by whose marks its processes are found."""

from sqlite3 import Connection


def unswept(db: Connection, home: str) -> set[int]:
    """A copy of a home lists the original's run too, and that daemon may well be alive."""
    return {run for [run] in db.execute("SELECT run FROM runs WHERE home = ?", (home,))}


def replace(db: Connection, run: int, home: str) -> None:
    db.execute("DELETE FROM runs")
    db.execute("INSERT INTO runs VALUES (?, ?)", (run, home))
