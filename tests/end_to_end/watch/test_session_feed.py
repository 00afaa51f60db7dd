"""A session's events: whole, in order, resumable, and at no cost to anyone else."""

import json

import psutil
import pytest

from roost.actors.generation.feed import EVENTS_KEPT, SNAPSHOT_MESSAGES
from roost.actors.session.feeds import FEEDS_KEPT
from tests.support.daemon import with_model
from tests.support.feeds import UPGRADE, converse, follow, text_in, types
from tests.support.model import HANG, bash, call, event, say, script, think
from tests.support.waiting import until


@pytest.fixture
def session_id(roost):
    return roost.chat("first")["session_id"]


@pytest.mark.parametrize("api", ["local/test", "claude/test"])
def test_a_turn_is_told_step_by_step(roost, session_id, api):
    prompt = script([think("Hmm."), say("Look."), call("LS")], [say("Found "), say("it.")])
    with follow(roost, session_id) as feed:
        assert next(feed)["working"] is False
        reply = roost.chat(prompt, session_id=session_id, model=api)
        events = feed.until("idle")
    assert [(each["type"], each.get("position")) for each in events] == [
        *[("prompt", 2), ("reasoning", 3), ("text", 3), ("usage", None), ("tool_call", 3)],
        *[("tool_result", 4), ("text", 5), ("text", 5), ("usage", None)],
        *[("end", None), ("idle", None)],
    ]
    asked, thought, _, _, called, result, *_, usage, end, _ = events
    assert (asked["text"], thought["text"], text_in(events)) == (prompt, "Hmm.", "Look.Found it.")
    assert (called["name"], result["id"], result["permission"]) == ("LS", called["id"], "allowed")
    assert (usage["tokens_in"], usage["tokens_out"]) == (reply["tokens_in"], reply["tokens_out"])
    assert end == {"type": "end", "stop_reason": "completed"}


def test_reasoning_that_comes_in_two_forms_is_told_once(roost):
    detail = {"type": "reasoning.text", "text": "once", "index": 0}
    both = event({"choices": [{"delta": {"reasoning": "once", "reasoning_details": [detail]}}]})
    with converse(roost, script([both, say("a")])) as feed:
        assert [each["text"] for each in feed if each["type"] == "reasoning"] == ["once"]


def test_a_new_reader_gets_the_turn_so_far_and_then_the_rest(roost, model, session_id):
    hold, release = model.gate()
    prompt = script([call("LS")], [think("So."), say("one "), say("two "), hold, say("three")])
    with converse(roost, prompt, session_id=session_id) as sender:
        sender.until("text"), sender.until("text")
        with follow(roost, session_id) as feed:
            snapshot = next(feed)
            release()
            rest = feed.until("end")
    assert (snapshot["start"], snapshot["working"]) == (2, True)
    assert types(snapshot["events"]) == [
        "prompt",
        "tool_call",
        "tool_result",
        "reasoning",
        "text",
        "usage",
    ]
    assert (text_in(snapshot["events"]), text_in(rest)) == ("one two ", "three")


def test_a_reader_who_drops_gets_what_follows_once_each_in_order(roost, model, session_id):
    hold, release = model.gate()
    words = [say(f"{number} ") for number in range(3, 21)]
    with follow(roost, session_id) as first:
        next(first)
        roost.detach(script([*words[:6], hold, *words[6:]]), session_id=session_id)
        assert text_in([next(first) for _ in range(4)]) == "3 4 5 "
    release()
    roost.wait_idle(session_id)
    with follow(roost, session_id, first.ids[-1]) as second:
        assert text_in(second.until("idle")).split() == [str(number) for number in range(6, 21)]
    ids = [int(id) for id in first.ids + second.ids]
    assert ids == [*range(ids[0], ids[0] + len(ids))]


def test_an_id_that_is_not_held_gets_a_gap_and_then_a_snapshot(daemon, model):
    session_id = daemon.start(with_model(model)).chat("first")["session_id"]
    with follow(daemon, session_id) as feed:
        next(feed)
    daemon.chat(script([say("x" * 1000, times=EVENTS_KEPT // 1000)]), session_id=session_id)

    def resume(last_id):
        with follow(daemon, session_id, last_id) as again:
            gap, snapshot = next(again), next(again)
        assert (gap["type"], types(snapshot["events"])[-1]) == ("gap", "end")
        assert text_in(snapshot["events"]) == "x" * 1000 * (EVENTS_KEPT // 1000)
        return again.ids[-1]

    for last_id in (feed.ids[0], "nonsense", "9" * 20):
        latest = resume(last_id)
    daemon.stop()
    daemon.start()
    resume(latest)


def test_a_subscriber_who_never_reads_costs_nobody_anything(daemon, model):
    session_id = daemon.start(with_model(model, context_window=20_000)).chat("hi")["session_id"]
    process, megabyte = psutil.Process(daemon.process.pid), 2**20

    def emit(megabytes):
        for _ in range(megabytes * 2):
            daemon.detach(script([say("x" * 2**16, times=8)]), session_id=session_id)
            assert len(text_in(reader.until("idle"))) == megabyte // 2
        return process.memory_info().rss

    with daemon.connect() as deaf, daemon.connect() as deaf_to_all:
        deaf.sendall(daemon.request_head("GET", f"/v1/sessions/{session_id}/events"))
        deaf_to_all.sendall(daemon.request_head("GET", "/v1/events", **UPGRADE))
        with follow(daemon, session_id) as reader:
            next(reader)
            warm = emit(20)
            assert emit(80) < warm + 30 * megabyte
        daemon.stop()


def test_a_provider_that_goes_quiet_shows_as_stalled_until_its_deadline(daemon, model):
    daemon.start(with_model(model, stall_timeout=3))
    with converse(daemon, script([say("one"), HANG])) as feed:
        feed.until("text")
        assert (
            until(lambda: (s := daemon.agent(feed.session_id)).get("stalled") and s)["phase"]
            == "streaming"
        )
        end = feed.until("end")[-1]
    assert (end["stop_reason"], "stall_timeout" in end["detail"]) == ("error", True)
    assert "stalled" not in daemon.agent(feed.session_id)


def test_an_approval_is_in_the_feed_for_as_long_as_it_waits(roost):
    with converse(roost, script([bash("true"), bash("false")]), approvals=True) as feed:
        *_, called, _, asked = feed.until("approval")
        assert (asked["call_id"], asked["arguments"]) == (called["id"], {"command": "true"})
        with follow(roost, feed.session_id) as late:
            assert asked in next(late)["events"]
        roost.post(f"/v1/approvals/{asked['id']}", allow=False)
        settled, result, _ = feed.until("approval")
        assert (settled["outcome"], result["permission"]) == ("declined", "declined")
        roost.cancel(feed.session_id)
        settled, result, end = feed
    assert (settled["outcome"], end["stop_reason"]) == ("cancelled", "cancelled")
    assert "not run" in result["content"]


def test_text_that_a_retry_throws_away_is_taken_back(roost, session_id):
    with follow(roost, session_id) as feed:
        next(feed)
        roost.detach(script([say("again"), {"drop": True, "times": 1}]), session_id=session_id)
        told = [each for each in types(feed.until("end")) if each != "usage"]
    assert told == ["prompt", "text", "discard", "text", "end"]


def test_a_prompt_in_the_queue_gets_only_its_own_turn(roost, model, session_id):
    hold, release = model.gate()
    roost.detach(script([say("other"), hold]), session_id=session_id)
    with converse(roost, "mine", session_id=session_id) as feed:
        roost.detach("later", session_id=session_id)
        assert roost.agent(session_id)["queued"] == 2
        release()
        events = list(feed)
    assert (events[0]["text"], text_in(events)) == ("mine", "You said: mine")
    assert events[-1]["type"] == "end"


def test_a_sender_who_falls_behind_gets_its_own_turn_and_can_resume_after_it(roost, session_id):
    with converse(roost, script([say("x" * 2**16, times=120)]), session_id=session_id) as feed:
        roost.chat("later", session_id=session_id)
        events = list(feed)
    assert types(events)[-3:] == ["gap", "snapshot", "end"]
    assert text_in(events[-2]["events"]) == "x" * 2**16 * 120
    assert "end" not in types(events[-2]["events"])
    with follow(roost, session_id, feed.ids[-1]) as rest:
        assert text_in(rest.until("end")) == "You said: later"


def test_a_reader_of_long_standing_can_resume_however_many_others_came_after_it(roost, session_id):
    with follow(roost, session_id) as feed:
        next(feed)
        for _ in range(FEEDS_KEPT + 5):
            roost.chat("another")
    roost.chat("meanwhile", session_id=session_id)
    with follow(roost, session_id, feed.ids[-1]) as again:
        assert next(again)["text"] == "meanwhile"


def test_a_prompt_that_is_cancelled_in_the_queue_gets_just_an_end(roost, session_id):
    roost.detach(script([HANG]), session_id=session_id)
    with converse(roost, "mine", session_id=session_id) as feed:
        roost.cancel(session_id, all=True)
        assert list(feed) == [{"type": "end", "stop_reason": "cancelled"}]


def test_hanging_up_cancels_a_prompt_but_a_mere_reader_cancels_nothing(roost):
    with converse(roost, script([say("a"), HANG])) as feed:
        with follow(roost, feed.session_id) as reader:
            next(reader)
        roost.wait_phase(feed.session_id, "streaming")
    assert roost.wait_idle(feed.session_id)["stop_reason"] == "cancelled"


def test_a_snapshot_of_a_long_turn_has_its_latest_part(roost):
    calls = [call("LS", path=f"{number}") for number in range(SNAPSHOT_MESSAGES + 10)]
    with follow(roost, roost.chat(script(calls))["session_id"]) as feed:
        snapshot = next(feed)
    assert (snapshot["start"], text_in(snapshot["events"])) == (13, "Done.")


def test_arguments_that_are_nested_too_deeply_stay_text(roost):
    deep = json.dumps({"path": 0}).replace("0", "[" * 900 + "]" * 900)
    with converse(roost, script([{"call": "LS", "arguments": deep}])) as feed:
        called, result = feed.until("tool_result")[-2:]
    assert (called["arguments"], called["raw_arguments"], result["is_error"]) == ({}, deep, True)


def test_a_delete_ends_the_stream(roost, session_id):
    with follow(roost, session_id) as feed:
        next(feed)
        roost.http.delete(f"/v1/sessions/{session_id}")
        assert types(feed) == ["deleted"]
    assert roost.http.get(f"/v1/sessions/{session_id}/events").status_code == 404


def test_at_shutdown_a_reader_gets_the_end_of_the_turn(daemon, model):
    session_id = daemon.start(with_model(model)).detach(script([say("a"), HANG]))
    daemon.wait_phase(session_id, "streaming")
    with follow(daemon, session_id) as feed:
        next(feed)
        daemon.process.terminate()
        *_, end, idle = feed
    assert (end["stop_reason"], idle["type"]) == ("interrupted", "idle")
