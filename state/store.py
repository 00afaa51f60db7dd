"""SQLite from trio: reads side by side, and writes committed in groups."""

import sqlite3
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any, Concatenate, ParamSpec, TypeVar, cast

import outcome
import trio
from attrs import Factory, define

from .errors import DiskFull, StorageError
from .migrations import migrate

P = ParamSpec("P")
T = TypeVar("T")
_Operation = Callable[[sqlite3.Connection], Any]

_READERS = 4
_CACHE_KIB = 512
"""For each connection. The kernel has the pages too, and every commit empties a reader's."""
_WAL_SIZE_KEPT = 16 * 1024 * 1024


@define
class _Group:
    operations: list[_Operation] = Factory(list)
    results: list[outcome.Outcome[Any]] = Factory(list)
    committed: trio.Event = Factory(trio.Event)


class Store:
    """Made by `open_store`. An operation is a plain function of a connection, run in a thread."""

    def __init__(
        self, path: Path, writer: sqlite3.Connection, readers: list[sqlite3.Connection]
    ) -> None:
        self._path = path
        self._writer = writer
        self._writing = trio.Lock()
        self._write_thread = trio.CapacityLimiter(1)
        self._gathering: _Group | None = None
        self._idle_readers = readers
        self._read_threads = trio.CapacityLimiter(len(readers))

    async def read(
        self,
        query: Callable[Concatenate[sqlite3.Connection, P], T],
        *args: P.args,
        **kwargs: P.kwargs,
    ) -> T:
        """Run `query` against one snapshot, which has every write that has returned."""

        def run() -> T:
            db = self._idle_readers.pop()
            try:
                with _translating_errors(self._path), db:
                    db.execute("BEGIN")
                    return query(db, *args, **kwargs)
            finally:
                self._idle_readers.append(db)

        return await trio.to_thread.run_sync(run, limiter=self._read_threads)

    async def write(
        self,
        change: Callable[Concatenate[sqlite3.Connection, P], T],
        *args: P.args,
        **kwargs: P.kwargs,
    ) -> T:
        """Apply all of `change` or none, in the order of the calls, and return once it is on disk.

        This cannot be cancelled, so a caller always learns what happened and may write while it
        cleans up. `change` may run twice, so it must touch nothing but the database.
        """
        # The first writer of a group commits it. The rest join while it waits for the last group.
        leads = self._gathering is None
        group = self._gathering = self._gathering or _Group()
        place = len(group.operations)
        group.operations.append(lambda db: change(db, *args, **kwargs))
        with trio.CancelScope(shield=True):
            if leads:
                await self._lead(group)
            await group.committed.wait()
        return cast("T", group.results[place].unwrap())

    async def _lead(self, group: _Group) -> None:
        async with self._writing:
            self._gathering = None
            try:
                group.results = await trio.to_thread.run_sync(
                    self._commit, group.operations, limiter=self._write_thread
                )
            finally:
                group.committed.set()

    def _commit(self, operations: list[_Operation]) -> list[outcome.Outcome[Any]]:
        began = False
        try:
            with _translating_errors(self._path), self._writer as db:
                db.execute("BEGIN IMMEDIATE")
                began = True
                return [outcome.Value(operation(db)) for operation in operations]
        except Exception as error:
            if len(operations) == 1 or not began:
                return [outcome.Error(error) for _ in operations]
        # One by one, to find the one at fault. Savepoints would charge every write for this.
        return [result for operation in operations for result in self._commit([operation])]


@contextmanager
def open_store(path: Path) -> Iterator[Store]:
    """Open or create the database, and bring it to the current format. This blocks."""
    with ExitStack() as connections:

        def connect(pragmas: str) -> sqlite3.Connection:
            db = sqlite3.connect(path, isolation_level=None, check_same_thread=False)
            connections.enter_context(closing(db))
            db.row_factory = sqlite3.Row
            db.executescript(f"PRAGMA cache_size = -{_CACHE_KIB}; {pragmas}")
            return db

        with _translating_errors(path):
            path.touch(0o600)
            writer = connect(
                "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON;"
                f"PRAGMA journal_size_limit = {_WAL_SIZE_KEPT};"
            )
            migrate(writer)
            # The first read opens the WAL, which should not wait until descriptors have run out.
            reader = "PRAGMA query_only = ON; PRAGMA user_version;"
            readers = [connect(reader) for _ in range(_READERS)]
        yield Store(path, writer, readers)


@contextmanager
def _translating_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except (sqlite3.Error, OSError, StorageError) as error:
        if getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_FULL:
            raise DiskFull(f"the disk that holds {path} is full; free some space") from error
        raise StorageError(f"cannot use {path}: {error}") from error
