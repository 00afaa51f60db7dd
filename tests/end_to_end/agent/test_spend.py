"""What requests cost, and the caps that stop a chat."""

import sqlite3
from contextlib import closing

import genai_prices
import pytest

from tests.support.daemon import Daemon, with_model
from tests.support.model import HANG, bash, call, event, say, script
from tests.support.waiting import until

# The scripted model counts each call as 3 tokens of output, and each piece of text as 1.
DOLLAR_A_TOKEN = {"local/test": {"input": 0, "output": 1_000_000}}
FREE = {"local/free": {"input": 0, "output": 0}}


@pytest.fixture(scope="module")
def roost(tmp_path_factory, model):
    with closing(Daemon(tmp_path_factory.mktemp("roost"))) as daemon:
        yield daemon.start(with_model(model) | {"prices": DOLLAR_A_TOKEN})


def requests(daemon, session_id):
    with closing(sqlite3.connect(daemon.home / "roost.db")) as db:
        db.row_factory = sqlite3.Row
        return db.execute("SELECT * FROM requests WHERE session_id = ?", (session_id,)).fetchall()


def test_cached_tokens_are_priced_at_the_listed_rates(roost):
    prompt = script([call("LS")] * 15, [call("LS", path="x")], [say("ok")])
    reply = roost.chat(prompt, model="claude/claude-haiku-4-5")
    first, second, third = rows = requests(roost, reply["session_id"])
    assert second["tokens_cache_read"] == first["tokens_cache_read"] + first["tokens_cache_write"]
    assert third["tokens_cache_read"] > second["tokens_cache_read"] > 0

    def total(column):
        return sum(row[column] for row in rows)

    usage = genai_prices.Usage(
        input_tokens=total("tokens_in"),
        output_tokens=total("tokens_out"),
        cache_read_tokens=total("tokens_cache_read"),
        cache_write_tokens=total("tokens_cache_write"),
    )
    listed = genai_prices.calc_price(usage, "claude-haiku-4-5", provider_id="anthropic")
    assert reply["cost_usd"] == pytest.approx(float(listed.total_price))
    assert reply["tokens_in"] == total("tokens_in")


def test_an_unknown_price_is_shown_as_unknown_and_cannot_be_capped(roost):
    session_id = roost.chat(script([say("a")]))["session_id"]
    assert roost.get(f"/v1/sessions/{session_id}")["cost_usd"] == 1
    assert roost.chat("hi", model="deepseek-r1", session_id=session_id)["cost_usd"] is None
    assert roost.get(f"/v1/sessions/{session_id}")["cost_usd"] is None
    assert roost.get("/v1/status")["budgets"]["unpriced_requests_today"] > 0

    refused = roost.post("/v1/chat", prompt="hi", model="deepseek-r1", max_cost_usd=1)
    assert (refused.status_code, refused.json()["code"]) == (400, "price_unknown")


def test_a_cost_that_the_provider_reports_is_used(roost):
    usage = {"prompt_tokens": 1, "completion_tokens": 1, "cost": 0.25}
    last = event({"choices": [{"delta": {}, "finish_reason": "stop"}], "usage": usage})
    prompt = script([say("a"), last, {"raw": "data: [DONE]\n\n"}])
    assert roost.chat(prompt, model="routed")["cost_usd"] == 0.25


def test_a_cancelled_request_is_charged_by_estimate_and_a_refused_one_is_not(roost):
    refused_once = {"status": 429, "times": 1, "headers": {"retry-after-ms": 1}}
    with roost.stream(script([refused_once, say("abc", 10), HANG])) as stream:
        stream.read_text(29)
        roost.cancel(stream.session_id)
        assert stream.finish().json()["cost_usd"] == 10
    assert [row["estimated"] for row in requests(roost, stream.session_id)] == [1]


def test_a_try_that_broke_off_is_on_record_before_the_wait_for_the_next(roost):
    session_id = roost.detach(script([say("abc"), {"drop": True}]))
    until(lambda: roost.get(f"/v1/sessions/{session_id}")["cost_usd"])
    assert roost.agent(session_id)["state"] == "working"
    roost.cancel(session_id)


def test_a_chats_cost_cap_stops_it_with_the_reason_and_it_can_be_resumed(roost, model):
    prompt = script(*[[call("Read", path="missing")]] * 20)
    reply = roost.chat(prompt, max_cost_usd=5)
    why = "Stopped at this chat's cost limit of $5, with $6 spent."
    assert (reply["stop_reason"], reply["response"]) == ("budget", f"\n\n[{why}]")
    assert len(model.requests(prompt)) == 2
    assert roost.messages(reply["session_id"])[-1]["stop_detail"] == why
    resumed = roost.chat("go on", session_id=reply["session_id"], max_cost_usd=5)
    assert resumed["stop_reason"] == "completed"


def test_the_days_cap_holds_across_sessions_deletes_and_restarts(daemon, model):
    prices = {"prices": DOLLAR_A_TOKEN | FREE}
    daemon.start(with_model(model, agent={"max_daily_cost_usd": 3}) | prices)
    daemon.http.delete(f"/v1/sessions/{daemon.chat(script([say('a', 4)]))['session_id']}")
    for _ in range(2):
        reply = daemon.chat(prompt := script([say("more")]), max_cost_usd=100)
        assert (reply["stop_reason"], "today's cost limit" in reply["response"]) == ("budget", True)
        assert (model.requests(prompt), daemon.get("/v1/status")["budgets"]["cost_today_usd"]) == (
            [],
            4,
        )
        daemon.kill()
        daemon.start()
    assert daemon.chat("hi", model="free")["stop_reason"] == "completed"


@pytest.mark.parametrize(
    ("cycle", "turns"),
    [
        ([call("LS")], 8),
        ([bash("date +%N; false")], 8),
        ([call("LS"), call("Glob", pattern="*")], 16),
    ],
    ids=["same", "failing", "cycle"],
)
def test_repeating_a_call_stops_a_chat_by_default(roost, cycle, turns):
    reply = roost.chat(script(*([each] for each in cycle * 20)), autonomy="yolo")
    assert (reply["stop_reason"], reply["turns_taken"]) == ("budget", turns)
    assert "call was made 8 times" in reply["response"]


def test_the_same_check_after_each_new_step_is_not_a_repeat(roost):
    steps = [[each] for n in range(10) for each in (bash(f"echo {n}"), bash("false"))]
    assert roost.chat(script(*steps), autonomy="yolo")["stop_reason"] == "completed"
