#!/usr/bin/env python3
"""A notebook with full-text search, as an OpenTool server: a memory that outlasts a session."""

import argparse
import json
import re
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from opentool_server import Json, ToolServer, add_daemon_flags

NOTES = "SELECT rowid AS id, text, written FROM notes"


class Notebook:
    def __init__(self, path: str) -> None:
        self._path = path
        columns = "text, written UNINDEXED, tokenize = 'porter unicode61'"
        self._query(f"CREATE VIRTUAL TABLE IF NOT EXISTS notes USING fts5({columns})")

    def remember(self, text: str) -> Json:
        now = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
        with closing(sqlite3.connect(self._path)) as db, db:
            return {"id": db.execute("INSERT INTO notes VALUES (?, ?)", (text, now)).lastrowid}

    def search(self, words: str, limit: int = 10) -> Json:
        # Quoted, so that nothing in them is taken for the index's query language.
        match = " OR ".join(f'"{word}"' for word in re.findall(r"\w+", words)) or '""'
        query = f"{NOTES} WHERE notes MATCH ? ORDER BY rank LIMIT ?"
        return {"notes": self._query(query, match, limit)}

    def forget(self, id: int) -> Json:
        if not self._query(f"{NOTES} WHERE rowid = ?", id):
            raise LookupError(f"there is no note {id}")
        self._query("DELETE FROM notes WHERE rowid = ?", id)
        return {"id": id}

    def dump(self) -> Iterator[Json]:
        return iter(self._query(f"{NOTES} ORDER BY rowid"))

    def _query(self, sql: str, *values: object) -> list[Json]:
        with closing(sqlite3.connect(self._path)) as db, db:
            db.row_factory = sqlite3.Row
            return [dict(row) for row in db.execute(sql, values)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--database", default="notes.db")
    add_daemon_flags(parser)
    flags = parser.parse_args()
    spec = json.loads(Path(__file__).with_name("spec.json").read_bytes())
    notebook = Notebook(flags.database)
    functions = {each["name"]: getattr(notebook, each["name"]) for each in spec["functions"]}
    with ToolServer(flags, spec, functions) as server:
        server.serve_forever(poll_interval=0.05)


if __name__ == "__main__":
    main()
