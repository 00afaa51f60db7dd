"""What any release stored opens, whole, in this one."""

import sqlite3
from contextlib import closing
from pathlib import Path

from roost.state import generations, sessions, tool_orders
from roost.state.migrations import MIGRATIONS
from roost.state.records import ToolResult
from roost.state.store import open_store

SAMPLES = Path(__file__).with_name("formats")


def test_every_format_has_a_sample():
    assert {int(path.stem) for path in SAMPLES.iterdir()} == set(range(1, len(MIGRATIONS) + 1))


async def test_format_1_opens_whole(tmp_path):
    with closing(sqlite3.connect(tmp_path / "db")) as db:
        db.executescript((SAMPLES / "1.sql").read_text("utf-8"))
    with open_store(tmp_path / "db") as store:
        assert await store.write(generations.recover) == 2
        assert await store.read(tool_orders.load) == {"site": False}
        [record] = await store.read(sessions.page, 0, 10)
        _, stored = await store.read(sessions.messages, record.id, 0, 100)

    assert (record.name, record.model, record.turns) == ("Hello, café", "local/test", 4)
    _, greeting, _, request, result, _, _, half, queued = (each.message for each in stored)
    assert (greeting.text, greeting.usage.tokens_out) == ("You said: Hello, café", 4)
    [call] = request.calls
    assert (call.parsed_arguments(), result) == (
        {"command": "echo hi"},
        ToolResult(call.id, "hi\n"),
    )
    assert (half.text, queued.text) == ("Half a reply", "Queued")
    assert stored[-1].stop_reason == "interrupted"
