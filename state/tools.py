"""What is kept of each tool across daemons, and its store operations."""

import json
from collections.abc import Collection
from sqlite3 import Connection, IntegrityError

from attrs import asdict, field, frozen

from .errors import UnknownServer
from .rows import insert


@frozen
class ToolRecord:
    id: str
    alias: str
    host: str
    port: int
    api_key: str = field(repr=False)
    server_id: str | None = None
    """None for a tool of the configuration."""
    arguments: tuple[str, ...] = ()
    """Words that follow the manifest's."""
    unpacked: str | None = None
    """The digest of the artifact in its workspace."""
    spec: str | None = field(default=None, repr=False)
    """The last description that it gave of itself, as JSON in its protocol's form."""
    spec_of: str | None = None
    """A digest of the configuration that it had then."""


def load(db: Connection) -> dict[str, ToolRecord]:
    return {
        row["id"]: ToolRecord(**{**row, "arguments": tuple(json.loads(row["arguments"]))})
        for row in db.execute("SELECT * FROM tools ORDER BY rowid")
    }


def add(db: Connection, records: Collection[ToolRecord]) -> None:
    for record in records:
        try:
            insert(db, "tools", asdict(record) | {"arguments": json.dumps(record.arguments)})
        except IntegrityError:
            raise UnknownServer(str(record.server_id)) from None


def update(db: Connection, /, id: str, **columns: str | int | None) -> None:
    changes = ", ".join(f"{column} = :{column}" for column in columns)
    db.execute(f"UPDATE tools SET {changes} WHERE id = :id", columns | {"id": id})


def delete(db: Connection, id: str) -> None:
    db.execute("DELETE FROM tools WHERE id = ?", (id,))
    db.execute("DELETE FROM tool_orders WHERE tool_id = ?", (id,))
