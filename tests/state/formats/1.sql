-- Format 1, as a daemon left it when it was killed in mid-reply. Never edit this file.
BEGIN TRANSACTION;
CREATE TABLE drafts (
        id            INTEGER PRIMARY KEY,
        generation_id INTEGER NOT NULL REFERENCES generations ON DELETE CASCADE,
        text          TEXT NOT NULL
    );
INSERT INTO "drafts" VALUES(1,3,'Half a reply');
CREATE TABLE generations (
        id            INTEGER PRIMARY KEY AUTOINCREMENT,
        session_id    TEXT NOT NULL REFERENCES sessions ON DELETE CASCADE,
        queued_prompt TEXT
    );
INSERT INTO "generations" VALUES(3,'daemon-2b1128690fdda85bb6aec6bbe901b788',NULL);
INSERT INTO "generations" VALUES(4,'daemon-2b1128690fdda85bb6aec6bbe901b788','Queued');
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
INSERT INTO "messages" VALUES('daemon-2b1128690fdda85bb6aec6bbe901b788',0,1.7987534712418706417e+09,'user',NULL,NULL,NULL,NULL,NULL,0,NULL,'Hello, café');
INSERT INTO "messages" VALUES('daemon-2b1128690fdda85bb6aec6bbe901b788',1,1.79875347125195598606e+09,'assistant','completed','local/test',34,4,NULL,0,'[]','You said: Hello, café');
INSERT INTO "messages" VALUES('daemon-2b1128690fdda85bb6aec6bbe901b788',2,1.79875347125988626481e+09,'user',NULL,NULL,NULL,NULL,NULL,0,NULL,'script:[[{"call":"Bash","arguments":{"command":"echo hi"}}]]');
INSERT INTO "messages" VALUES('daemon-2b1128690fdda85bb6aec6bbe901b788',3,1.79875347126639723773e+09,'assistant',NULL,'local/test',93,3,NULL,0,'[{"id": "call_7d5d237e187441a6af45c201", "name": "Bash", "arguments": "{\"command\": \"echo hi\"}"}]','');
INSERT INTO "messages" VALUES('daemon-2b1128690fdda85bb6aec6bbe901b788',4,1.79875347127504539492e+09,'tool',NULL,NULL,NULL,NULL,'call_7d5d237e187441a6af45c201',0,NULL,'hi
');
INSERT INTO "messages" VALUES('daemon-2b1128690fdda85bb6aec6bbe901b788',5,1.79875347128069663048e+09,'assistant','completed','local/test',162,1,NULL,0,'[]','Done.');
INSERT INTO "messages" VALUES('daemon-2b1128690fdda85bb6aec6bbe901b788',6,1.79875347128757238392e+09,'user',NULL,NULL,NULL,NULL,NULL,0,NULL,'script:[[{"text":"Half a reply"},{"wait":"x"}]]');
CREATE TABLE runs (run INTEGER PRIMARY KEY, home TEXT NOT NULL);
INSERT INTO "runs" VALUES(1809785899,'65024:2196440');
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
INSERT INTO "sessions" VALUES('daemon-2b1128690fdda85bb6aec6bbe901b788','Hello, café','local/test','/',1.79875347123694515226e+09,1.79875347129694557191e+09,3,7,1);
CREATE TABLE tool_orders (tool_id TEXT PRIMARY KEY, running INTEGER NOT NULL);
INSERT INTO "tool_orders" VALUES('site',0);
CREATE INDEX sessions_by_last_use ON sessions (last_used);
CREATE INDEX generations_by_session ON generations (session_id);
CREATE INDEX drafts_by_generation ON drafts (generation_id);
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('generations',4);
COMMIT;
PRAGMA user_version = 1;
