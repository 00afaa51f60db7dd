-- Format 2, as a daemon left it when it was killed, with its keys zeroed. Never edit this file.
BEGIN TRANSACTION;
CREATE TABLE api_keys (key TEXT PRIMARY KEY, name TEXT NOT NULL, created_at REAL NOT NULL);
INSERT INTO "api_keys" VALUES('0000000000000000000000000000000000000000000000000000000000000000','console',1.79875992534759712214e+09);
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
        tokens_in   INTEGER,
        tokens_out  INTEGER,
        call_id     TEXT,
        is_error    INTEGER NOT NULL DEFAULT 0,
        calls       TEXT,
        text        TEXT NOT NULL,
        PRIMARY KEY (session_id, position)
    );
CREATE TABLE runs (run INTEGER PRIMARY KEY, home TEXT NOT NULL);
INSERT INTO "runs" VALUES(1590797310,'65024:2162845');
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
INSERT INTO "servers" VALUES('srv-9f46516cb5f9','café','hub','http://127.0.0.1:41797','acme','demo','1.0.0','sha256:8cc08622d98174330e52a731deec5c9dd429ac23ddab28880cfb1c2401329987','artifact-01329987',NULL,NULL,NULL,'sha256:8cc08622d98174330e52a731deec5c9dd429ac23ddab28880cfb1c2401329987',454,'linux','x64','glibc',1.79875992511994910235e+09,1.79875992511994910235e+09,0);
INSERT INTO "servers" VALUES('srv-3895b819d9fe','unruly','builtin','local','local','unruly','1.0.0',NULL,NULL,'family','2','old','sha256:a8ad39fecca162f2e9b72202a24877093c9a1ad0019e7f4ab60d72e68586751f',456,'linux','x64','',1.79875992514514136321e+09,1.79875992514514136321e+09,1);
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
CREATE TABLE tool_orders (tool_id TEXT PRIMARY KEY, running INTEGER NOT NULL);
INSERT INTO "tool_orders" VALUES('tool-26d5e7a40dd8',1);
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
INSERT INTO "tools" VALUES('site','site','',0,'0000000000000000000000000000000000000000000000000000000000000000',NULL,'[]',NULL,NULL);
INSERT INTO "tools" VALUES('tool-26d5e7a40dd8','tool-26d5e7a40dd8','127.0.0.1',25643,'0000000000000000000000000000000000000000000000000000000000000000','srv-9f46516cb5f9','["--name", "a b"]','sha256:8cc08622d98174330e52a731deec5c9dd429ac23ddab28880cfb1c2401329987','{"opentool": "1.1.0", "info": {"title": "Unruly", "version": "1.0.0"}, "functions": [{"name": "echo", "description": "echo", "parameters": []}, {"name": "describe", "description": "describe", "parameters": []}, {"name": "fail", "description": "fail", "parameters": []}, {"name": "wait", "description": "wait", "parameters": []}, {"name": "crash", "description": "crash", "parameters": []}, {"name": "go_deaf", "description": "go_deaf", "parameters": []}, {"name": "large", "description": "large", "parameters": []}, {"name": "flood", "description": "flood", "parameters": []}, {"name": "count", "description": "count", "parameters": []}]}');
CREATE INDEX sessions_by_last_use ON sessions (last_used);
CREATE INDEX generations_by_session ON generations (session_id);
CREATE INDEX drafts_by_generation ON drafts (generation_id);
CREATE INDEX servers_by_digest ON servers (digest);
CREATE INDEX tools_by_server ON tools (server_id);
DELETE FROM "sqlite_sequence";
COMMIT;
PRAGMA user_version = 2;
