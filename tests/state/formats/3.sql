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
INSERT INTO "messages" VALUES('daemon-63dc7bc30497c60b225a213eb9d7fef9',0,1.79876846234148359297e+09,'user',NULL,NULL,NULL,0,NULL,'script:[[{"text": "long ", "times": 900}, {"note": "c0c96db594674a738c0a2c5c618cd5ba"}]]',NULL,NULL,NULL);
INSERT INTO "messages" VALUES('daemon-63dc7bc30497c60b225a213eb9d7fef9',1,1.79876846237240886694e+09,'assistant','completed','claude/test',NULL,0,'[]','A long reply.',NULL,NULL,NULL);
INSERT INTO "messages" VALUES('daemon-63dc7bc30497c60b225a213eb9d7fef9',2,1.79876846237790012357e+09,'user',NULL,NULL,NULL,0,NULL,'script:[[{"text": "long ", "times": 900}, {"note": "1dd08636c2054d819b203907a8561c97"}]]',NULL,NULL,NULL);
INSERT INTO "messages" VALUES('daemon-63dc7bc30497c60b225a213eb9d7fef9',3,1.79876846240462255482e+09,'assistant','completed','claude/test',NULL,0,'[]','A long reply.',NULL,NULL,NULL);
INSERT INTO "messages" VALUES('daemon-63dc7bc30497c60b225a213eb9d7fef9',4,1.79876846240961074828e+09,'user',NULL,NULL,NULL,0,NULL,'script:[[{"text": "long ", "times": 900}, {"note": "4bd1e58d70ff410696a033bd590b1cfe"}]]',NULL,NULL,NULL);
INSERT INTO "messages" VALUES('daemon-63dc7bc30497c60b225a213eb9d7fef9',5,1.79876846244027876857e+09,'assistant','completed','claude/test',NULL,0,'[]','A long reply.',NULL,NULL,NULL);
INSERT INTO "messages" VALUES('daemon-63dc7bc30497c60b225a213eb9d7fef9',6,1.7987684624450030326e+09,'user',NULL,NULL,NULL,0,NULL,'script:[[{"think": "Caf\u00e9?"}, {"call": "Write", "arguments": {"path": "f", "content": "x"}}, {"note": "22c6d7f0d06f49beb53b10bb998e4b8b"}], [{"status": 403}]]',NULL,NULL,NULL);
INSERT INTO "messages" VALUES('daemon-63dc7bc30497c60b225a213eb9d7fef9',7,1.79876846245121860506e+09,'assistant',NULL,'claude/test',NULL,0,'[{"id": "call_t0_13dc583010fb4f1b97a3", "name": "Write", "arguments": "{\"path\": \"f\", \"content\": \"x\"}", "echo": null}]','','{"layout": [{"type": "thinking", "thinking": "Caf\u00e9?", "signature": "725ad60b1dc1897bbb07b70cc937d9917c59543c0c1e9ac3fccb4227100d51a8"}, {"type": "tool_use"}]}',NULL,NULL);
INSERT INTO "messages" VALUES('daemon-63dc7bc30497c60b225a213eb9d7fef9',8,1.79876846246803569792e+09,'tool','error',NULL,'call_t0_13dc583010fb4f1b97a3',0,NULL,'Created f.',NULL,'approved','claude/test answered 403: refused as scripted');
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
INSERT INTO "requests" VALUES('daemon-63dc7bc30497c60b225a213eb9d7fef9','claude/test',1.79876846237146019932e+09,648,900,0,619,0.005148,0);
INSERT INTO "requests" VALUES('daemon-63dc7bc30497c60b225a213eb9d7fef9','claude/test',1.79876846240378475191e+09,1279,900,619,603,0.005779,0);
INSERT INTO "requests" VALUES('daemon-63dc7bc30497c60b225a213eb9d7fef9','claude/test',1.79876846241383218762e+09,971,1,0,0,0.000976,0);
INSERT INTO "requests" VALUES('daemon-63dc7bc30497c60b225a213eb9d7fef9','claude/test',1.79876846243945813182e+09,731,900,587,87,0.005231,0);
INSERT INTO "requests" VALUES('daemon-63dc7bc30497c60b225a213eb9d7fef9','claude/test',1.79876846245094537731e+09,1678,4,0,1604,0.001698,0);
CREATE TABLE rulings (
        session_id TEXT NOT NULL REFERENCES sessions ON DELETE CASCADE,
        action     TEXT NOT NULL,
        allowed    INTEGER NOT NULL,
        PRIMARY KEY (session_id, action)
    );
INSERT INTO "rulings" VALUES('daemon-63dc7bc30497c60b225a213eb9d7fef9','write files in /tmp/roost-sample/workspace',1);
CREATE TABLE runs (run INTEGER PRIMARY KEY, home TEXT NOT NULL);
INSERT INTO "runs" VALUES(1082710942,'65024:2564370');
CREATE TABLE seen_files (
        session_id TEXT NOT NULL REFERENCES sessions ON DELETE CASCADE,
        path       BLOB NOT NULL,
        digest     BLOB NOT NULL,
        saw_start  INTEGER NOT NULL,
        saw_end    INTEGER NOT NULL,
        PRIMARY KEY (session_id, path)
    );
INSERT INTO "seen_files" VALUES('daemon-63dc7bc30497c60b225a213eb9d7fef9',X'2F746D702F726F6F73742D73616D706C652F776F726B73706163652F66',X'2D711642B726B04401627CA9FBAC32F5C8530FB1903CC4DB02258717921A4881',1,1);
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
    , workspace TEXT, persona TEXT, stop_reason TEXT, tokens_in INTEGER NOT NULL DEFAULT 0, tokens_out INTEGER NOT NULL DEFAULT 0, cost_usd REAL);
INSERT INTO "sessions" VALUES('daemon-63dc7bc30497c60b225a213eb9d7fef9','script:[[{"text": "long ", "times": 900}, {"note": "c0c96db594674a738...','claude/test','/tmp/roost-sample/workspace',1.79876846234037017827e+09,1.7987684624722101688e+09,4,9,1,'/tmp/roost-sample/workspace','terse','error',5307,2705,0.018832);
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
INSERT INTO "views" VALUES('daemon-63dc7bc30497c60b225a213eb9d7fef9','{"start": 4, "summary": "The user asked for a long reply.", "trimmed_before": 4, "withheld": [], "reasoning_from": {}}');
CREATE INDEX sessions_by_last_use ON sessions (last_used);
CREATE INDEX generations_by_session ON generations (session_id);
CREATE INDEX drafts_by_generation ON drafts (generation_id);
CREATE INDEX servers_by_digest ON servers (digest);
CREATE INDEX tools_by_server ON tools (server_id);
CREATE INDEX requests_by_time ON requests (at);
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('generations',4);
COMMIT;
PRAGMA user_version = 3;
