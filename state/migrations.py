"""The database schema, as the steps that lead to it. A released step is never edited."""

import sqlite3
from collections.abc import Sequence

from .errors import StorageError

MIGRATIONS = (
    """
    CREATE TABLE sessions (
        id            TEXT PRIMARY KEY,
        name          TEXT NOT NULL,
        model         TEXT NOT NULL,
        cwd           TEXT NOT NULL,
        created_at    REAL NOT NULL,
        last_used     REAL NOT NULL,
        turns         INTEGER NOT NULL DEFAULT 0,
        message_count INTEGER NOT NULL DEFAULT 0,
        tool_calls    INTEGER NOT NULL DEFAULT 0
    );
    CREATE INDEX sessions_by_last_use ON sessions (last_used);

    CREATE TABLE messages (
        session_id  TEXT NOT NULL REFERENCES sessions ON DELETE CASCADE,
        position    INTEGER NOT NULL,
        created_at  REAL NOT NULL,
        role        TEXT NOT NULL CHECK (role IN ('user', 'assistant', 'tool')),
        stop_reason TEXT,
        model       TEXT,
        tokens_in   INTEGER,
        tokens_out  INTEGER,
        call_id     TEXT,
        is_error    INTEGER NOT NULL DEFAULT 0,
        calls       TEXT,
        text        TEXT NOT NULL,
        PRIMARY KEY (session_id, position)
    );

    -- Work in flight. The prompt moves to `messages` in its turn, and the row goes at the end.
    CREATE TABLE generations (
        id            INTEGER PRIMARY KEY AUTOINCREMENT,
        session_id    TEXT NOT NULL REFERENCES sessions ON DELETE CASCADE,
        queued_prompt TEXT
    );
    CREATE INDEX generations_by_session ON generations (session_id);

    -- Pieces of a reply that is still streaming.
    CREATE TABLE drafts (
        id            INTEGER PRIMARY KEY,
        generation_id INTEGER NOT NULL REFERENCES generations ON DELETE CASCADE,
        text          TEXT NOT NULL
    );
    CREATE INDEX drafts_by_generation ON drafts (generation_id);

    -- Runs of the daemon that may have left processes behind.
    CREATE TABLE runs (run INTEGER PRIMARY KEY, home TEXT NOT NULL);

    -- Tools that were last started or stopped on request.
    CREATE TABLE tool_orders (tool_id TEXT PRIMARY KEY, running INTEGER NOT NULL);
    """,
    """
    -- An artifact is the file named by `digest`, and its reference count is its rows here.
    CREATE TABLE servers (
        id             TEXT PRIMARY KEY,
        alias          TEXT NOT NULL,
        kind           TEXT NOT NULL CHECK (kind IN ('hub', 'builtin', 'import', 'build')),
        registry       TEXT NOT NULL,
        namespace      TEXT NOT NULL,
        name           TEXT NOT NULL,
        version        TEXT NOT NULL,
        version_digest TEXT,
        artifact_id    TEXT,
        family         TEXT,
        bundle_id      TEXT,
        builtin_key    TEXT,
        digest         TEXT NOT NULL,
        size           INTEGER NOT NULL,
        os             TEXT NOT NULL,
        arch           TEXT NOT NULL,
        abi            TEXT NOT NULL,
        created_at     REAL NOT NULL,
        verified_at    REAL NOT NULL,
        retired        INTEGER NOT NULL
    );
    CREATE INDEX servers_by_digest ON servers (digest);

    -- Configured tools too, for their alias and address. They have no server.
    CREATE TABLE tools (
        id        TEXT PRIMARY KEY,
        alias     TEXT NOT NULL,
        host      TEXT NOT NULL,
        port      INTEGER NOT NULL,
        api_key   TEXT NOT NULL,
        server_id TEXT REFERENCES servers,
        arguments TEXT NOT NULL,
        unpacked  TEXT,
        spec      TEXT
    );
    CREATE INDEX tools_by_server ON tools (server_id);

    CREATE TABLE api_keys (key TEXT PRIMARY KEY, name TEXT NOT NULL, created_at REAL NOT NULL);

    -- Paths that nothing refers to, and that may still exist.
    CREATE TABLE leftovers (path TEXT PRIMARY KEY);
    """,
    """
    -- Every request to a model. It outlives its session, so that deleting one refunds nothing.
    CREATE TABLE requests (
        session_id         TEXT NOT NULL,
        model              TEXT NOT NULL,
        at                 REAL NOT NULL,
        tokens_in          INTEGER NOT NULL,
        tokens_out         INTEGER NOT NULL,
        tokens_cache_read  INTEGER NOT NULL,
        tokens_cache_write INTEGER NOT NULL,
        cost_usd           REAL,
        estimated          INTEGER NOT NULL
    );
    CREATE INDEX requests_by_time ON requests (at);
    INSERT INTO requests SELECT session_id, model, created_at, tokens_in, tokens_out, 0, 0, NULL, 0
        FROM messages WHERE model IS NOT NULL;

    ALTER TABLE sessions ADD workspace TEXT;
    ALTER TABLE sessions ADD persona TEXT;
    ALTER TABLE sessions ADD stop_reason TEXT;
    ALTER TABLE sessions ADD tokens_in INTEGER NOT NULL DEFAULT 0;
    ALTER TABLE sessions ADD tokens_out INTEGER NOT NULL DEFAULT 0;
    ALTER TABLE sessions ADD cost_usd REAL;
    UPDATE sessions SET (tokens_in, tokens_out, cost_usd) = (
        SELECT total(tokens_in), total(tokens_out), CASE count(model) WHEN 0 THEN 0 END
        FROM messages WHERE session_id = sessions.id
    );

    ALTER TABLE messages DROP tokens_in;
    ALTER TABLE messages DROP tokens_out;
    ALTER TABLE messages ADD echo TEXT;
    ALTER TABLE messages ADD verdict TEXT;
    ALTER TABLE messages ADD stop_detail TEXT;

    CREATE TABLE views (id TEXT PRIMARY KEY REFERENCES sessions ON DELETE CASCADE, view TEXT);

    CREATE TABLE seen_files (
        session_id TEXT NOT NULL REFERENCES sessions ON DELETE CASCADE,
        path       BLOB NOT NULL,
        digest     BLOB NOT NULL,
        last_line  INTEGER NOT NULL,
        PRIMARY KEY (session_id, path)
    );

    -- Answers to approvals that hold for the rest of a session.
    CREATE TABLE rulings (
        session_id TEXT NOT NULL REFERENCES sessions ON DELETE CASCADE,
        action     TEXT NOT NULL,
        allowed    INTEGER NOT NULL,
        PRIMARY KEY (session_id, action)
    );
    """,
)


def migrate(db: sqlite3.Connection, migrations: Sequence[str] = MIGRATIONS) -> None:
    """Apply the steps that are missing, each in a transaction of its own."""
    [version] = db.execute("PRAGMA user_version").fetchone()
    if version > len(migrations):
        raise StorageError(
            f"its format is version {version}, and this Roost knows up to {len(migrations)}; "
            "upgrade Roost"
        )
    for number, script in enumerate(migrations[version:], version + 1):
        with db:
            db.executescript(f"BEGIN IMMEDIATE; {script}; PRAGMA user_version = {number};")
