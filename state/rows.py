"""SQL that any table can use."""

from collections.abc import Mapping
from sqlite3 import Connection


def insert(db: Connection, table: str, row: Mapping[str, object], *, update: bool = False) -> int:
    """Returns a new row's number. With `update`, a row that has the same id is changed in place."""
    values = ", ".join(f":{column}" for column in row)
    changes = ", ".join(f"{column} = :{column}" for column in row)
    conflict = f"ON CONFLICT (id) DO UPDATE SET {changes}" if update else ""
    query = f"INSERT INTO {table} ({', '.join(row)}) VALUES ({values}) {conflict}"
    return db.execute(query, row).lastrowid or 0
