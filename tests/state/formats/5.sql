-- Format 5, as a daemon left it when it was killed. Never edit this file.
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
CREATE TABLE generations (
        id            INTEGER PRIMARY KEY AUTOINCREMENT,
        session_id    TEXT NOT NULL REFERENCES sessions ON DELETE CASCADE,
        queued_prompt TEXT
    );
CREATE TABLE hourly_sessions (
        hour       INTEGER NOT NULL,
        model      TEXT NOT NULL,
        sessions   INTEGER NOT NULL,
        messages   INTEGER NOT NULL,
        tool_calls INTEGER NOT NULL,
        PRIMARY KEY (hour, model)
    ) WITHOUT ROWID;
INSERT INTO "hourly_sessions" VALUES(499661,'local/blind',1,4,1);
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
INSERT INTO "hourly_spend" VALUES(499661,'local/blind',2,2,2840,4,0.0);
CREATE TABLE leases (
        id    TEXT PRIMARY KEY REFERENCES sessions ON DELETE CASCADE,
        fence TEXT NOT NULL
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
        text        TEXT NOT NULL, echo TEXT, verdict TEXT, stop_detail TEXT, images TEXT,
        PRIMARY KEY (session_id, position)
    );
INSERT INTO "messages" VALUES('daemon-998d09f73d09d3ab0c0f21c0394e960b',0,1.798781618404517889e+09,'user',NULL,NULL,NULL,0,NULL,'script:[[{"call": "unruly__verbatim", "arguments": {"result": {"content": [{"type": "image", "data": "iVBORw0KGgo=", "mimeType": "image/png"}]}}}, {"note": "872188ccbd284651bd0957d615bcd085"}]]',NULL,NULL,NULL,NULL);
INSERT INTO "messages" VALUES('daemon-998d09f73d09d3ab0c0f21c0394e960b',1,1.79878161882666921618e+09,'assistant',NULL,'local/blind',NULL,0,'[{"id": "call_t0_a2c06eae5ab74661a8bd", "name": "unruly__verbatim", "arguments": "{\"result\": {\"content\": [{\"type\": \"image\", \"data\": \"iVBORw0KGgo=\", \"mimeType\": \"image/png\"}]}}", "echo": null}]','',NULL,NULL,NULL,NULL);
INSERT INTO "messages" VALUES('daemon-998d09f73d09d3ab0c0f21c0394e960b',2,1.79878161882861471176e+09,'tool',NULL,NULL,'call_t0_a2c06eae5ab74661a8bd',0,NULL,'[image/png]',NULL,'allowed',NULL,'[{"media_type": "image/png", "data": "iVBORw0KGgo="}]');
INSERT INTO "messages" VALUES('daemon-998d09f73d09d3ab0c0f21c0394e960b',3,1.79878161923611831667e+09,'assistant','completed','local/blind',NULL,0,'[]','Done.',NULL,NULL,NULL,NULL);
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
INSERT INTO "requests" VALUES('daemon-998d09f73d09d3ab0c0f21c0394e960b','local/blind',1.79878161882625508313e+09,1369,3,0,0,NULL,0);
INSERT INTO "requests" VALUES('daemon-998d09f73d09d3ab0c0f21c0394e960b','local/blind',1.79878161923543429369e+09,1471,1,0,0,NULL,0);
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
CREATE TABLE rulings (
        session_id TEXT NOT NULL REFERENCES sessions ON DELETE CASCADE,
        action     TEXT NOT NULL,
        allowed    INTEGER NOT NULL,
        PRIMARY KEY (session_id, action)
    );
CREATE TABLE runs (run INTEGER PRIMARY KEY, home TEXT NOT NULL);
INSERT INTO "runs" VALUES(1890216698,'65024:2400267');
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
INSERT INTO "sessions" VALUES('daemon-998d09f73d09d3ab0c0f21c0394e960b','script:[[{"call": "unruly__verbatim", "arguments": {"result": {"conte...','local/blind','/tmp/roost-sample/workspace',1.79878161840352702137e+09,1.79878161923632240298e+09,2,4,1,'/tmp/roost-sample/workspace',NULL,'completed',2840,4,NULL);
CREATE TABLE syncs (
        project TEXT NOT NULL,
        id      TEXT NOT NULL,
        digest  TEXT NOT NULL,
        PRIMARY KEY (project, id)
    );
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
    , spec_of TEXT);
INSERT INTO "tools" VALUES('unruly','unruly','',0,'6fec30379fec37d70afa136a6df80ee0ae3ca2b2aa307b0e6c7e7f057f2f44a0',NULL,'[]',NULL,'{"tools": [{"name": "answer_and_exit", "inputSchema": {"type": "object"}}, {"name": "answer_late", "inputSchema": {"type": "object"}}, {"name": "client", "inputSchema": {"type": "object"}}, {"name": "count", "inputSchema": {"type": "object"}}, {"name": "crash", "inputSchema": {"type": "object"}}, {"name": "describe", "inputSchema": {"type": "object"}}, {"name": "echo", "inputSchema": {"type": "object"}}, {"name": "fail", "inputSchema": {"type": "object"}}, {"name": "flood", "inputSchema": {"type": "object"}}, {"name": "grow", "inputSchema": {"type": "object"}}, {"name": "large", "inputSchema": {"type": "object"}}, {"name": "log", "inputSchema": {"type": "object"}}, {"name": "raw", "inputSchema": {"type": "object"}}, {"name": "reject", "inputSchema": {"type": "object"}}, {"name": "touch", "inputSchema": {"type": "object"}}, {"name": "verbatim", "inputSchema": {"type": "object"}}, {"name": "wait", "inputSchema": {"type": "object"}}], "prompts": [{"name": "greet", "arguments": [{"name": "who"}]}], "resources": [{"name": "first", "uri": "memo://first"}], "templates": [{"name": "any", "uriTemplate": "memo://{name}"}], "instructions": "Expect the worst.", "version": "1.2.3"}','056e7644e00f2682a7c55e39f2ad6c3f6dbe35e4b2afacb9ccf20374ff7e36e8');
CREATE TABLE views (id TEXT PRIMARY KEY REFERENCES sessions ON DELETE CASCADE, view TEXT);
INSERT INTO "views" VALUES('daemon-998d09f73d09d3ab0c0f21c0394e960b','{"start": 0, "summary": "", "trimmed_before": 0, "refused_at": 0, "withheld": {}, "reasoning_from": {}, "images_from": {"local/blind": 3}}');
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
INSERT INTO "sqlite_sequence" VALUES('generations',1);
COMMIT;
PRAGMA user_version = 5;
