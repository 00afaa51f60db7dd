"""What must hold after every fault, once the daemon has settled."""

import json
import re
import sqlite3
from contextlib import closing

from tests.support.archives import digest_of

from .processes import describe, trees_of
from .rig import promise

_RECORD_START = re.compile(r"^(?=\d{4}-\d\d-\d\d \S+ [A-Z]+ )", re.MULTILINE)
_ROUTINE = re.compile(r"(\S+ \S+ INFO .*\n|Roost is running at .*\n|Dashboard: .*\n)*")

_INCONSISTENCIES = {
    "damage": "SELECT * FROM pragma_quick_check WHERE quick_check != 'ok'",
    "dangling references": "SELECT * FROM pragma_foreign_key_check",
    "unsettled prompts": "SELECT * FROM generations",
    "paths still to remove": "SELECT * FROM leftovers",
    "miscounted messages": """
        SELECT id FROM sessions WHERE (message_count, message_count) != (
            SELECT count(*), coalesce(max(position) + 1, 0) FROM messages WHERE session_id = id
        )""",
    "wrong sums of sessions": """
        SELECT total(sessions), total(messages) FROM hourly_sessions
        EXCEPT SELECT count(*), total(message_count) FROM sessions""",
    "wrong sums of spend": """
        SELECT total(calls), total(tokens_in) FROM hourly_spend
        EXCEPT SELECT count(*), total(tokens_in) FROM requests""",
}


def no_stray_process(rig):
    pids = rig.processes.pids()
    owned = trees_of(_leaders(rig.daemon.get("/v1/tree")))
    strays = [pid for pid in pids if trees_of([pid]) - owned and rig.processes.owns(pid)]
    promise(not strays, f"nothing owns {describe(strays)}")


def status_matches_process_table(rig):
    tools, services = rig.tools(), rig.services()
    for id, status in tools.items():
        is_there = status["pid"] is not None and rig.processes.owns(status["pid"])
        promise(is_there == (status["state"] == "running"), f"{id} has the status {status}")
        promise(is_there or "@" not in id, f"an unused copy has not been forgotten: {status}")
    claimed = trees_of([rig.daemon.process.pid, *_leaders(services["guardian"])])
    claimed |= trees_of(status["pid"] for status in tools.values() if status["pid"])
    for agent in rig.agents():
        commands = trees_of(rig.processes.working_in(agent["workspace"]))
        promise(len(commands) == agent["background_commands"], f"{len(commands)} run in {agent}")
        claimed |= commands
    unclaimed = [pid for pid in rig.processes.pids() if trees_of([pid]) - claimed]
    promise(not unclaimed, f"no status accounts for {describe(unclaimed)}")


def every_session_accepts_a_prompt(rig):
    for session in rig.daemon.get("/v1/sessions", all=1):
        answer = rig.daemon.post("/v1/chat", prompt="Still there?", session_id=session["id"])
        is_answered = answer.json().get("response") == "You said: Still there?"
        promise(is_answered, f"session {session['id']} answered {answer.text}")


def no_acknowledged_write_is_lost(rig):
    ledger, tools = rig.ledger, rig.tools()
    found = {
        "session": {each["id"] for each in rig.daemon.get("/v1/sessions", all=1)},
        "server": {each["id"] for each in rig.daemon.opentool.get("/servers/list")},
        "tool": set(tools),
        "fact": {json.loads(id) for [id] in _query(rig, "SELECT id FROM facts")},
    }
    for kind, ids in found.items():
        promise(ledger.kept[kind] <= ids, f"lost a {kind}: {ledger.kept[kind] - ids}")
        promise(not ledger.deleted[kind] & ids, f"a {kind} is back: {ledger.deleted[kind] & ids}")
    for id, state in ledger.tool_states.items():
        promise(tools[id]["state"] == state, f"lost the order to be {state}: {tools[id]}")
    for id, acknowledged in ledger.transcripts.items():
        unread = ((each["role"], each.get("content")) for each in rig.daemon.messages(id))
        for message in acknowledged:
            promise(message in unread, f"lost a message of session {id}: {message}")


def store_is_consistent(rig):
    for problem, query in _INCONSISTENCIES.items():
        promise(not (rows := _query(rig, query)), f"the database has {problem}: {rows}")
    home = rig.daemon.home
    promise(not (staged := [*(home / "staging").iterdir()]), f"left in staging: {staged}")
    named = {digest for [digest] in _query(rig, "SELECT digest FROM servers")}
    stored = {digest_of(path) for path in (home / "artifacts").rglob("*") if path.is_file()}
    promise(named == stored, f"artifacts and servers differ by {named ^ stored}")
    folders = {path.name for path in (home / "tools").iterdir()}
    ownerless = folders - {id for [id] in _query(rig, "SELECT id FROM tools")}
    promise(not ownerless, f"no tool owns the folders {ownerless}")


def model_refused_nothing(rig):
    """The daemon retries a refusal with less history, which would hide that it was malformed."""
    refusals = rig.model.refusals()
    rig.model.forget_requests()
    promise(not refusals, f"the model refused a request: {refusals}")


def output_is_clean(rig, expected_warning=None):
    for record in _RECORD_START.split(rig.take_output()):
        is_injected = re.search(r"^[ |]*InjectedError: \w+\n[-+ \n]*\Z", record, re.MULTILINE)
        is_expected = expected_warning and re.match(rf"\S+ \S+ WARNING {expected_warning}", record)
        promise(is_injected or is_expected or _ROUTINE.fullmatch(record), f"logged:\n{record}")


# In this order, since a prompt settles those that a crash has left queued in its session.
CHECKS = [
    no_stray_process,
    status_matches_process_table,
    every_session_accepts_a_prompt,
    no_acknowledged_write_is_lost,
    store_is_consistent,
    model_refused_nothing,
]


def _leaders(node):
    if node.get("pid"):
        yield node["pid"]
    for child in node["children"]:
        yield from _leaders(child)


def _query(rig, query):
    with closing(sqlite3.connect(f"file:{rig.daemon.home}/roost.db?mode=ro", uri=True)) as db:
        return db.execute(query).fetchall()
