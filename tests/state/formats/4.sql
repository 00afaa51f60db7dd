-- Format 4, as a daemon left it when it was killed. Never edit this file.
BEGIN TRANSACTION;
CREATE TABLE api_keys (key TEXT PRIMARY KEY, name TEXT NOT NULL, created_at REAL NOT NULL);
CREATE TABLE drafts (
        id            INTEGER PRIMARY KEY,
        generation_id INTEGER NOT NULL REFERENCES generations ON DELETE CASCADE,
        text          TEXT NOT NULL
    );
CREATE TABLE facts (
        arrival INTEGER PRIMARY KEY,
        project TEXT NOT NULL,
        session TEXT NOT NULL,
        kind    TEXT NOT NULL CHECK (kind IN ('nodes', 'edges', 'events')),
        id      TEXT NOT NULL, -- As a JSON string.
        json    TEXT NOT NULL,
        UNIQUE (project, session, kind, id)
    );
INSERT INTO "facts" VALUES(1,'café','','nodes','"a"','{"id": "a", "kind": "system", "created_at": "2026-01-02T03:04:05Z", "provenance": {"producer": "test"}, "unknown": 1}');
INSERT INTO "facts" VALUES(2,'café','','edges','"e"','{"id": "e", "kind": "contains", "created_at": "2026-01-02T03:04:05Z", "provenance": {"producer": "test"}, "to": {"kind": "system", "id": "a"}, "from": {"kind": "system", "id": "a"}}');
INSERT INTO "facts" VALUES(3,'café','','events','"v"','{"id": "v", "type": "created", "subject": {"kind": "system", "id": "a"}, "occurred_at": "2026-01-02T03:04:05Z", "provenance": {"producer": "test"}}');
INSERT INTO "facts" VALUES(4,'café','s','nodes','"a"','{"id": "a", "kind": "system", "created_at": "2026-01-02T03:04:05Z", "provenance": {"producer": "test"}, "unknown": 1}');
INSERT INTO "facts" VALUES(5,'café','s','edges','"e"','{"id": "e", "kind": "contains", "created_at": "2026-01-02T03:04:05Z", "provenance": {"producer": "test"}, "to": {"kind": "system", "id": "a"}, "from": {"kind": "system", "id": "a"}}');
INSERT INTO "facts" VALUES(6,'café','s','events','"v"','{"id": "v", "type": "created", "subject": {"kind": "system", "id": "a"}, "occurred_at": "2026-01-02T03:04:05Z", "provenance": {"producer": "test"}}');
CREATE TABLE generations (
        id            INTEGER PRIMARY KEY AUTOINCREMENT,
        session_id    TEXT NOT NULL REFERENCES sessions ON DELETE CASCADE,
        queued_prompt TEXT
    );
INSERT INTO "generations" VALUES(3,'daemon-089372ac5a3525a0ffcb69fc0a059875',NULL);
CREATE TABLE hourly_sessions (
        hour       INTEGER NOT NULL,
        model      TEXT NOT NULL,
        sessions   INTEGER NOT NULL,
        messages   INTEGER NOT NULL,
        tool_calls INTEGER NOT NULL,
        PRIMARY KEY (hour, model)
    ) WITHOUT ROWID;
INSERT INTO "hourly_sessions" VALUES(499659,'',0,0,0);
INSERT INTO "hourly_sessions" VALUES(499659,'local/test',3,5,0);
CREATE TABLE hourly_spend (
        hour           INTEGER NOT NULL,
        model          TEXT NOT NULL,
        calls          INTEGER NOT NULL,
        unpriced_calls INTEGER NOT NULL,
        tokens_in      INTEGER NOT NULL,
        tokens_out     INTEGER NOT NULL,
        cost_usd       REAL NOT NULL,
        PRIMARY KEY (hour, model)
    ) WITHOUT ROWID;
INSERT INTO "hourly_spend" VALUES(499659,'local/test',2,0,1486,4,0.001506);
CREATE TABLE leases (
        id    TEXT PRIMARY KEY REFERENCES sessions ON DELETE CASCADE,
        fence TEXT NOT NULL
    );
INSERT INTO "leases" VALUES('leased','420584130d928cccdb25507b2a0e72a4');
CREATE TABLE leftovers (path TEXT PRIMARY KEY);
INSERT INTO "leftovers" VALUES('sessions/daemon-089372ac5a3525a0ffcb69fc0a059875');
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
INSERT INTO "messages" VALUES('leased',0,1.79877483143657231328e+09,'user',NULL,NULL,NULL,0,NULL,'Hello',NULL,NULL,NULL);
INSERT INTO "messages" VALUES('leased',1,1.79877483144404959683e+09,'assistant','completed','local/test',NULL,0,'[]','You said: Hello',NULL,NULL,NULL);
INSERT INTO "messages" VALUES('daemon-f008a52600b53ecf8345de4c731f72c3',0,1.79877483153315067296e+09,'user',NULL,NULL,NULL,0,NULL,'Review commit b354b454.

Its message:
> Change things

Its diff:

diff --git a/a.py b/a.py
new file mode 100644
index 0000000..e7f3169
--- /dev/null
+++ b/a.py
	@@ -0,0 +1,2 @@
1	+def f(a, b):
2	+    return a / b
diff --git a/logo.png b/logo.png
new file mode 100644
index 0000000..f76dd23
Binary files /dev/null and b/logo.png differ
',NULL,NULL,NULL);
INSERT INTO "messages" VALUES('daemon-f008a52600b53ecf8345de4c731f72c3',1,1.79877483153854417804e+09,'assistant','completed','local/test',NULL,0,'[]','{"summary": "Looked at it.", "findings": [{"severity": "high", "file": "a.py", "line": 2, "message": "Divides by 0", "fix": "Check b"}]}',NULL,NULL,NULL);
INSERT INTO "messages" VALUES('daemon-089372ac5a3525a0ffcb69fc0a059875',0,1.79877483159032917027e+09,'user',NULL,NULL,NULL,0,NULL,'Review commit b354b454.

Look above all at: speed

Its message:
> Change things

Its diff:

diff --git a/a.py b/a.py
new file mode 100644
index 0000000..e7f3169
--- /dev/null
+++ b/a.py
	@@ -0,0 +1,2 @@
1	+def f(a, b):
2	+    return a / b
diff --git a/logo.png b/logo.png
new file mode 100644
index 0000000..f76dd23
Binary files /dev/null and b/logo.png differ
',NULL,NULL,NULL);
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
INSERT INTO "requests" VALUES('leased','local/test',1.79877483144351696972e+09,646,3,0,0,0.000661,0);
INSERT INTO "requests" VALUES('daemon-f008a52600b53ecf8345de4c731f72c3','local/test',1.79877483153815937041e+09,840,1,0,0,0.000845,0);
CREATE TABLE reviews (
        id            INTEGER PRIMARY KEY AUTOINCREMENT,
        sha           TEXT NOT NULL,
        repository    TEXT NOT NULL,
        model         TEXT NOT NULL,
        concerns      TEXT NOT NULL,
        created_at    REAL NOT NULL,
        status        TEXT NOT NULL,
        attempts      INTEGER NOT NULL,
        subject       TEXT NOT NULL,
        session_id    TEXT,
        parts         INTEGER NOT NULL,
        parts_done    INTEGER NOT NULL,
        finding_count INTEGER NOT NULL,
        max_severity  TEXT,
        tokens_in     INTEGER NOT NULL,
        tokens_out    INTEGER NOT NULL,
        cost_usd      REAL,
        finished_at   REAL,
        error         TEXT,
        report        TEXT NOT NULL
    );
INSERT INTO "reviews" VALUES(1,'b354b454dae2a19bb630f35ea968bfbd8cfc54d8','/tmp/roost-sample/workspace','local/test','',1.79877483149961805344e+09,'open',1,'Change things','daemon-f008a52600b53ecf8345de4c731f72c3',1,1,1,'high',840,1,0.000845,1.79877483154327034954e+09,NULL,'{"summary": "Looked at it.", "findings": [{"severity": "high", "message": "Divides by 0", "file": "a.py", "line": 2, "fix": "Check b"}], "notes": ["Binary files were not read: logo.png."]}');
INSERT INTO "reviews" VALUES(2,'b354b454dae2a19bb630f35ea968bfbd8cfc54d8','/tmp/roost-sample/workspace','local/test','speed',1.79877483156280469894e+09,'running',1,'Change things','daemon-089372ac5a3525a0ffcb69fc0a059875',1,0,0,NULL,0,0,0.0,NULL,NULL,'{"notes": ["Binary files were not read: logo.png."]}');
CREATE TABLE rulings (
        session_id TEXT NOT NULL REFERENCES sessions ON DELETE CASCADE,
        action     TEXT NOT NULL,
        allowed    INTEGER NOT NULL,
        PRIMARY KEY (session_id, action)
    );
CREATE TABLE runs (run INTEGER PRIMARY KEY, home TEXT NOT NULL);
INSERT INTO "runs" VALUES(1744433366,'65024:2507023');
CREATE TABLE seen_files (
        session_id TEXT NOT NULL REFERENCES sessions ON DELETE CASCADE,
        path       BLOB NOT NULL,
        digest     BLOB NOT NULL,
        last_line  INTEGER NOT NULL,
        PRIMARY KEY (session_id, path)
    );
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
INSERT INTO "sessions" VALUES('leased','Hello','local/test','/tmp/roost-sample/workspace',1.79877483134028267859e+09,1.79877483144451665877e+09,1,2,0,'/tmp/roost-sample/workspace',NULL,'completed',646,3,0.000661);
INSERT INTO "sessions" VALUES('daemon-f008a52600b53ecf8345de4c731f72c3','Review commit b354b454.','local/test','/tmp/roost-sample/workspace',1.79877483152279448504e+09,1.79877483153920030597e+09,1,2,0,'/tmp/roost-sample/home/sessions/daemon-f008a52600b53ecf8345de4c731f72c3',NULL,'completed',840,1,0.000845);
INSERT INTO "sessions" VALUES('daemon-089372ac5a3525a0ffcb69fc0a059875','Review commit b354b454.','local/test','/tmp/roost-sample/workspace',1.79877483157958579064e+09,1.79877483159032917027e+09,0,1,0,'/tmp/roost-sample/home/sessions/daemon-089372ac5a3525a0ffcb69fc0a059875',NULL,NULL,0,0,0.0);
CREATE TABLE syncs (
        project TEXT NOT NULL,
        id      TEXT NOT NULL,
        digest  TEXT NOT NULL,
        PRIMARY KEY (project, id)
    );
INSERT INTO "syncs" VALUES('café','first','bc3939bfea5161d7bc0d7d6ce0f0cdda81a3d7da87502959bcd74d557dcb772d');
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
CREATE INDEX sessions_by_last_use ON sessions (last_used);
CREATE INDEX generations_by_session ON generations (session_id);
CREATE INDEX drafts_by_generation ON drafts (generation_id);
CREATE INDEX servers_by_digest ON servers (digest);
CREATE INDEX tools_by_server ON tools (server_id);
CREATE INDEX requests_by_time ON requests (at);
CREATE INDEX facts_by_arrival ON facts (project, session, kind, arrival);
CREATE INDEX reviews_by_commit ON reviews (sha);
CREATE INDEX reviews_by_status ON reviews (status);
CREATE VIEW add_sessions AS SELECT * FROM hourly_sessions;
CREATE TRIGGER sessions_added INSTEAD OF INSERT ON add_sessions BEGIN
        INSERT INTO hourly_sessions
            VALUES (CAST(NEW.hour AS INT), NEW.model, NEW.sessions, NEW.messages, NEW.tool_calls)
            ON CONFLICT DO UPDATE SET
                sessions = sessions + NEW.sessions,
                messages = messages + NEW.messages,
                tool_calls = tool_calls + NEW.tool_calls;
    END;
CREATE TRIGGER session_made AFTER INSERT ON sessions BEGIN
        INSERT INTO add_sessions
            VALUES (NEW.created_at / 3600, NEW.model, 1, NEW.message_count, NEW.tool_calls);
    END;
CREATE TRIGGER session_changed
    AFTER UPDATE OF created_at, model, message_count, tool_calls ON sessions BEGIN
        INSERT INTO add_sessions VALUES
            (OLD.created_at / 3600, OLD.model, -1, -OLD.message_count, -OLD.tool_calls),
            (NEW.created_at / 3600, NEW.model, 1, NEW.message_count, NEW.tool_calls);
    END;
CREATE TRIGGER session_deleted AFTER DELETE ON sessions BEGIN
        INSERT INTO add_sessions
            VALUES (OLD.created_at / 3600, OLD.model, -1, -OLD.message_count, -OLD.tool_calls);
    END;
CREATE TRIGGER request_made AFTER INSERT ON requests BEGIN
        INSERT INTO hourly_spend VALUES (
            CAST(NEW.at / 3600 AS INT), NEW.model, 1, NEW.cost_usd IS NULL,
            NEW.tokens_in, NEW.tokens_out, coalesce(NEW.cost_usd, 0)
        ) ON CONFLICT DO UPDATE SET
            calls = calls + 1,
            unpriced_calls = unpriced_calls + excluded.unpriced_calls,
            tokens_in = tokens_in + excluded.tokens_in,
            tokens_out = tokens_out + excluded.tokens_out,
            cost_usd = cost_usd + excluded.cost_usd;
    END;
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('generations',3);
INSERT INTO "sqlite_sequence" VALUES('reviews',2);
COMMIT;
PRAGMA user_version = 4;
