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
INSERT INTO "messages" VALUES('daemon-2c86ca0d05f6f44013f3af0226f99e17',0,1.79876941352780508995e+09,'user',NULL,NULL,NULL,0,NULL,'script:[[{"text": "long ", "times": 900}, {"note": "707a1e87094d4a78b9285d9294e0c9b6"}]]',NULL,NULL,NULL);
INSERT INTO "messages" VALUES('daemon-2c86ca0d05f6f44013f3af0226f99e17',1,1.79876941358456945421e+09,'assistant','completed','claude/test',NULL,0,'[]','A long reply.',NULL,NULL,NULL);
INSERT INTO "messages" VALUES('daemon-2c86ca0d05f6f44013f3af0226f99e17',2,1.79876941359435868266e+09,'user',NULL,NULL,NULL,0,NULL,'script:[[{"text": "long ", "times": 900}, {"note": "3e422aaa2c4647189b8cb88785223653"}]]',NULL,NULL,NULL);
INSERT INTO "messages" VALUES('daemon-2c86ca0d05f6f44013f3af0226f99e17',3,1.79876941364398241045e+09,'assistant','completed','claude/test',NULL,0,'[]','A long reply.',NULL,NULL,NULL);
INSERT INTO "messages" VALUES('daemon-2c86ca0d05f6f44013f3af0226f99e17',4,1.79876941365272140496e+09,'user',NULL,NULL,NULL,0,NULL,'script:[[{"text": "long ", "times": 900}, {"note": "89d7720ba601422990738c1a130a7af8"}]]',NULL,NULL,NULL);
INSERT INTO "messages" VALUES('daemon-2c86ca0d05f6f44013f3af0226f99e17',5,1.79876941371261906627e+09,'assistant','completed','claude/test',NULL,0,'[]','A long reply.',NULL,NULL,NULL);
INSERT INTO "messages" VALUES('daemon-2c86ca0d05f6f44013f3af0226f99e17',6,1.7987694137208259105e+09,'user',NULL,NULL,NULL,0,NULL,'script:[[{"think": "Caf\u00e9?"}, {"call": "Write", "arguments": {"path": "f", "content": "x"}}, {"note": "21c85aef2fd746af992d9cf64e2e6a67"}], [{"status": 403}]]',NULL,NULL,NULL);
INSERT INTO "messages" VALUES('daemon-2c86ca0d05f6f44013f3af0226f99e17',7,1.79876941373166012762e+09,'assistant',NULL,'claude/test',NULL,0,'[{"id": "call_t0_c6fa54532fe949ad95a7", "name": "Write", "arguments": "{\"path\": \"f\", \"content\": \"x\"}", "echo": null}]','','{"layout": [{"type": "thinking", "thinking": "Caf\u00e9?", "signature": "db9ef0d9c3a27dc3e8b3a346364a68398f31e713f3cdf6d82c228d91c2def16d"}, {"type": "tool_use"}]}',NULL,NULL);
INSERT INTO "messages" VALUES('daemon-2c86ca0d05f6f44013f3af0226f99e17',8,1.79876941375602388386e+09,'tool','error',NULL,'call_t0_c6fa54532fe949ad95a7',0,NULL,'Created f.',NULL,'approved','claude/test answered 403: refused as scripted');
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
INSERT INTO "requests" VALUES('daemon-2c86ca0d05f6f44013f3af0226f99e17','claude/test',1.79876941358288717272e+09,667,900,0,637,0.005167,0);
INSERT INTO "requests" VALUES('daemon-2c86ca0d05f6f44013f3af0226f99e17','claude/test',1.79876941364250922199e+09,1288,900,637,594,0.005788,0);
INSERT INTO "requests" VALUES('daemon-2c86ca0d05f6f44013f3af0226f99e17','claude/test',1.79876941366009283061e+09,957,1,0,0,0.000962,0);
INSERT INTO "requests" VALUES('daemon-2c86ca0d05f6f44013f3af0226f99e17','claude/test',1.79876941371088862418e+09,749,900,605,87,0.005249,0);
INSERT INTO "requests" VALUES('daemon-2c86ca0d05f6f44013f3af0226f99e17','claude/test',1.79876941373043632509e+09,1687,4,0,1613,0.001707,0);
CREATE TABLE rulings (
        session_id TEXT NOT NULL REFERENCES sessions ON DELETE CASCADE,
        action     TEXT NOT NULL,
        allowed    INTEGER NOT NULL,
        PRIMARY KEY (session_id, action)
    );
INSERT INTO "rulings" VALUES('daemon-2c86ca0d05f6f44013f3af0226f99e17','write files in /tmp/roost-sample/workspace',1);
CREATE TABLE runs (run INTEGER PRIMARY KEY, home TEXT NOT NULL);
INSERT INTO "runs" VALUES(1517691882,'65024:2163038');
CREATE TABLE seen_files (
        session_id TEXT NOT NULL REFERENCES sessions ON DELETE CASCADE,
        path       BLOB NOT NULL,
        digest     BLOB NOT NULL,
        last_line  INTEGER NOT NULL,
        PRIMARY KEY (session_id, path)
    );
INSERT INTO "seen_files" VALUES('daemon-2c86ca0d05f6f44013f3af0226f99e17',X'2F746D702F726F6F73742D73616D706C652F776F726B73706163652F66',X'2D711642B726B04401627CA9FBAC32F5C8530FB1903CC4DB02258717921A4881',4611686018427387904);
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
INSERT INTO "sessions" VALUES('daemon-2c86ca0d05f6f44013f3af0226f99e17','script:[[{"text": "long ", "times": 900}, {"note": "707a1e87094d4a78b...','claude/test','/tmp/roost-sample/workspace',1.79876941352617549896e+09,1.79876941376339936256e+09,4,9,1,'/tmp/roost-sample/workspace','terse','error',5348,2705,0.018873);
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
INSERT INTO "views" VALUES('daemon-2c86ca0d05f6f44013f3af0226f99e17','{"start": 4, "summary": "The user asked for a long reply.", "trimmed_before": 4, "refused_at": 0, "withheld": {}, "reasoning_from": {}}');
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
