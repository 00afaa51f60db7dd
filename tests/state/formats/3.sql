-- Format 3, as a daemon left it when it was killed. Never edit this file.
BEGIN TRANSACTION;
CREATE TABLE api_keys (key TEXT PRIMARY KEY, name TEXT NOT NULL, created_at REAL NOT NULL);
CREATE TABLE drafts (
        id            INTEGER PRIMARY KEY,
        generation_id INTEGER NOT NULL REFERENCES generations ON DELETE CASCADE,
        text          TEXT NOT NULL
    );
CREATE TABLE generations (
        id            INTEGER PRIMARY KEY AUTOINCREMENT,
        session_id    TEXT NOT NULL REFERENCES sessions ON DELETE CASCADE,
        queued_prompt TEXT
    );
CREATE TABLE leftovers (path TEXT PRIMARY KEY);
CREATE TABLE messages (
        session_id  TEXT NOT NULL REFERENCES sessions ON DELETE CASCADE,
        position    INTEGER NOT NULL,
        created_at  REAL NOT NULL,
        role        TEXT NOT NULL CHECK (role IN ('user', 'assistant', 'tool')),
        stop_reason TEXT,
        model       TEXT,
        call_id     TEXT,
        is_error    INTEGER NOT NULL DEFAULT 0,
        calls       TEXT,
        text        TEXT NOT NULL, echo TEXT, verdict TEXT, stop_detail TEXT,
        PRIMARY KEY (session_id, position)
    );
INSERT INTO "messages" VALUES('daemon-b1b6fd1e7b1d6ea1eae83b77157ce837',0,1.79876712487841868403e+09,'user',NULL,NULL,NULL,0,NULL,'script:[[{"text": "long ", "times": 900}, {"note": "4556f0a3173240b896d03dd5e498ab36"}]]',NULL,NULL,NULL);
INSERT INTO "messages" VALUES('daemon-b1b6fd1e7b1d6ea1eae83b77157ce837',1,1.79876712490741300586e+09,'assistant','completed','claude/test',NULL,0,'[]','A long reply.',NULL,NULL,NULL);
INSERT INTO "messages" VALUES('daemon-b1b6fd1e7b1d6ea1eae83b77157ce837',2,1.79876712491247153281e+09,'user',NULL,NULL,NULL,0,NULL,'script:[[{"think": "Caf\u00e9?"}, {"call": "Write", "arguments": {"path": "f", "content": "x"}}, {"note": "33fe78fd20e04a608e3ddf4f704d1f94"}], [{"status": 403}]]',NULL,NULL,NULL);
INSERT INTO "messages" VALUES('daemon-b1b6fd1e7b1d6ea1eae83b77157ce837',3,1.79876712491873955723e+09,'assistant',NULL,'claude/test',NULL,0,'[{"id": "call_t0_ba4b6b0c194b4acd93d9", "name": "Write", "arguments": "{\"path\": \"f\", \"content\": \"x\"}", "echo": null}]','','{"layout": [{"type": "thinking", "thinking": "Caf\u00e9?", "signature": "5dfe9384be0f0915678a2301217096ece085d597bc74f3df56995cc96e84f545"}, {"type": "tool_use"}]}',NULL,NULL);
INSERT INTO "messages" VALUES('daemon-b1b6fd1e7b1d6ea1eae83b77157ce837',4,1.79876712493329501147e+09,'tool','error',NULL,'call_t0_ba4b6b0c194b4acd93d9',0,NULL,'Created f.',NULL,'approved','claude/test answered 403: refused as scripted');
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
INSERT INTO "requests" VALUES('daemon-b1b6fd1e7b1d6ea1eae83b77157ce837','claude/test',1.79876712490654087073e+09,648,900,0,619,0.005148,0);
INSERT INTO "requests" VALUES('daemon-b1b6fd1e7b1d6ea1eae83b77157ce837','claude/test',1.79876712491643619539e+09,606,1,0,576,0.000611,0);
INSERT INTO "requests" VALUES('daemon-b1b6fd1e7b1d6ea1eae83b77157ce837','claude/test',1.79876712491841316225e+09,1310,4,0,1253,0.00133,0);
CREATE TABLE rulings (
        session_id TEXT NOT NULL REFERENCES sessions ON DELETE CASCADE,
        action     TEXT NOT NULL,
        allowed    INTEGER NOT NULL,
        PRIMARY KEY (session_id, action)
    );
INSERT INTO "rulings" VALUES('daemon-b1b6fd1e7b1d6ea1eae83b77157ce837','write files in /tmp/roost-sample/workspace',1);
CREATE TABLE runs (run INTEGER PRIMARY KEY, home TEXT NOT NULL);
INSERT INTO "runs" VALUES(1750585102,'65024:2384492');
CREATE TABLE seen_files (
        session_id TEXT NOT NULL REFERENCES sessions ON DELETE CASCADE,
        path       BLOB NOT NULL,
        digest     BLOB NOT NULL,
        PRIMARY KEY (session_id, path)
    );
INSERT INTO "seen_files" VALUES('daemon-b1b6fd1e7b1d6ea1eae83b77157ce837',X'2F746D702F726F6F73742D73616D706C652F776F726B73706163652F66',X'2D711642B726B04401627CA9FBAC32F5C8530FB1903CC4DB02258717921A4881');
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
    , workspace TEXT, persona TEXT, tokens_in INTEGER NOT NULL DEFAULT 0, tokens_out INTEGER NOT NULL DEFAULT 0, cost_usd REAL);
INSERT INTO "sessions" VALUES('daemon-b1b6fd1e7b1d6ea1eae83b77157ce837','script:[[{"text": "long ", "times": 900}, {"note": "4556f0a3173240b89...','claude/test','/tmp/roost-sample/workspace',1.79876712487745475774e+09,1.79876712493682646754e+09,2,5,1,'/tmp/roost-sample/workspace','terse',2564,905,0.007089);
CREATE TABLE tool_orders (tool_id TEXT PRIMARY KEY, running INTEGER NOT NULL);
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
CREATE TABLE views (id TEXT PRIMARY KEY REFERENCES sessions ON DELETE CASCADE, view TEXT);
INSERT INTO "views" VALUES('daemon-b1b6fd1e7b1d6ea1eae83b77157ce837','{"start": 2, "summary": "The user asked for a long reply.", "trimmed_before": 2, "failures_from": 0, "reasoning_from": {}}');
CREATE INDEX sessions_by_last_use ON sessions (last_used);
CREATE INDEX generations_by_session ON generations (session_id);
CREATE INDEX drafts_by_generation ON drafts (generation_id);
CREATE INDEX servers_by_digest ON servers (digest);
CREATE INDEX tools_by_server ON tools (server_id);
CREATE INDEX requests_by_time ON requests (at);
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('generations',2);
COMMIT;
PRAGMA user_version = 3;
