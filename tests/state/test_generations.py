import sqlite3
from contextlib import closing, contextmanager

from hypothesis import given
from hypothesis import strategies as st

from roost.state import generations, sessions
from roost.state.migrations import migrate
from roost.state.records import (
    AssistantMessage,
    SessionRecord,
    StopReason,
    ToolCall,
    ToolResult,
    UserMessage,
)

CALLS = tuple(ToolCall(id, "Bash", "{}") for id in "abc")


@contextmanager
def one_session():
    with closing(sqlite3.connect(":memory:", isolation_level=None)) as db:
        db.row_factory = sqlite3.Row
        db.execute("PRAGMA foreign_keys = ON")
        migrate(db)
        sessions.create(db, SessionRecord("s", "name", "local/old", "/", 0, 0))
        yield db


def begin(db, prompt):
    generations.begin(db, ticket := generations.enqueue(db, "s", prompt))
    return ticket


def transcript(db):
    return [(each.message, each.stop_reason) for each in sessions.messages(db, "s", 0, 100)[1]]


def test_recovery_keeps_the_draft_and_queued_prompts_in_order():
    with one_session() as db:
        ticket = begin(db, "first")
        generations.enqueue(db, "s", "second")
        generations.extend_draft(db, ticket, "Hel")
        generations.extend_draft(db, ticket, "lo")
        assert generations.recover(db) == 2
        assert generations.recover(db) == 0
        assert transcript(db) == [
            (UserMessage("first"), None),
            (AssistantMessage("Hello"), "interrupted"),
            (UserMessage("second"), "interrupted"),
        ]


@given(answered=st.integers(0, 3), by_next_prompt=st.booleans())
def test_every_call_gets_one_result_that_says_whether_it_may_have_run(answered, by_next_prompt):
    with one_session() as db:
        ticket = begin(db, "go")
        generations.extend_draft(db, ticket, "said once")
        generations.add_step(db, ticket, AssistantMessage("said once", CALLS))
        for call in CALLS[:answered]:
            generations.add_step(db, ticket, ToolResult(call.id, "fine"))
        begin(db, "again") if by_next_prompt else generations.recover(db)

        results = [message for message, _ in transcript(db)[2:5]]
        assert [result.call_id for result in results] == ["a", "b", "c"]
        fates = (["fine"] * answered + ["may have run"] + ["not run"] * 2)[:3]
        assert all(fate in result.text for fate, result in zip(fates, results, strict=True))
        assert len(transcript(db)) == 5 + by_next_prompt


def test_counts_follow_the_transcript_and_delete_leaves_no_row():
    with one_session() as db:
        ticket = begin(db, "go")
        reply = AssistantMessage("", CALLS, "local/new")
        record = generations.end(db, ticket, StopReason.CANCELLED, reply)
        assert (record.turns, record.message_count, record.tool_calls) == (1, 5, 3)
        assert record.model == "local/new"

        generations.extend_draft(db, begin(db, "more"), "text")
        sessions.delete(db, "s")
        for table in ("sessions", "messages", "generations", "drafts"):
            assert db.execute(f"SELECT * FROM {table}").fetchall() == []


def test_history_from_the_middle_of_an_exchange_is_led_by_its_prompt():
    with one_session() as db:
        for prompt in "ab":
            ticket = begin(db, prompt)
            generations.add_step(db, ticket, AssistantMessage("", CALLS[:1]), ToolResult("a", "ok"))
            generations.end(db, ticket, StopReason.COMPLETED, AssistantMessage("done"))
        positions = [[each.position for each in sessions.history(db, "s", n)] for n in (3, 4, 8)]
    assert positions == [[0, 3, 4, 5, 6, 7], [4, 5, 6, 7], [4]]
