import sqlite3
from contextlib import closing

import pytest

from tests.support.daemon import with_model
from tests.support.model import call, script

PRICES = {"prices": {"local": {"input": 100, "output": 500}}}


def totals(stats):
    return [stats[f"total_{name}"] for name in ("sessions", "messages", "tool_calls")]


def test_stats_add_up_what_chats_used_and_a_delete_refunds_nothing(daemon, model):
    daemon.start(with_model(model) | PRICES)
    nothing = daemon.get("/v1/stats")
    assert (totals(nothing), nothing["total_cost_usd"], nothing["models"]) == ([0, 0, 0], 0, [])
    chats = [daemon.chat(script([call("LS"), call("LS")])), daemon.chat("Hi")]
    daemon.chat("Again", session_id=chats[1]["session_id"], model="claude/test")
    daemon.post("/v1/sessions/empty/lease")
    daemon.kill()

    stats = daemon.start().get("/v1/stats")
    cost = pytest.approx(sum(chat["cost_usd"] for chat in chats))
    assert (totals(stats), stats["total_cost_usd"], stats["unpriced_calls"]) == ([3, 9, 2], cost, 1)
    claude, local = stats["models"]
    assert [claude[key] for key in ("model", "requests", "calls")] == ["claude/test", 1, 1]
    assert (local["requests"], local["calls"], local["cost_usd"]) == (1, 3, cost)
    assert local["tokens_out"] == sum(chat["tokens_out"] for chat in chats)

    daemon.http.delete(f"/v1/sessions/{chats[0]['session_id']}")
    stats = daemon.get("/v1/stats")
    assert (totals(stats), stats["total_cost_usd"]) == ([2, 4, 0], cost)


def test_sessions_count_by_when_they_began_and_cost_by_when_it_was_spent(daemon, model):
    daemon.start(with_model(model) | PRICES)
    chats = {days: daemon.chat("Hi") for days in (0, 5, 40)}
    with closing(sqlite3.connect(daemon.home / "roost.db")) as db, db:
        for days, chat in chats.items():
            query = "UPDATE sessions SET created_at = created_at - ? WHERE id = ?"
            db.execute(query, (days * 86_400, chat["session_id"]))

    expected = {1: 1, 6: 2, 41: 3, 10**30: 3, "": 2, 0: 2, -1: 2, "soon": 2}
    for days, count in expected.items():
        stats = daemon.get("/v1/stats", days=days)
        assert (stats["total_sessions"], stats["active_days"]) == (count, count)
        assert stats["total_cost_usd"] == pytest.approx(3 * chats[0]["cost_usd"])
