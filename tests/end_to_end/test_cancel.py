"""Cancel really stops things, and the session takes the next prompt."""

import json
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from tests.support.model import HANG, bash, say, script
from tests.support.waiting import until


def assert_usable(roost, session_id):
    assert roost.agent(session_id)["state"] == "idle"
    assert roost.chat("next", session_id=session_id)["response"] == "You said: next"


def test_cancel_answers_once_the_model_connection_is_closed(roost, model):
    prompt = script([say("partial reply"), HANG])
    with roost.stream(prompt) as stream:
        stream.read_text()
        assert model.requests(prompt)[0]["open"]
        roost.cancel(stream.session_id)
        assert not model.requests(prompt)[0]["open"]
        assert roost.agent(stream.session_id)["state"] == "idle"
        assert (stream.stop_reason(), stream.text) == ("cancelled", "partial reply")
    kept = {"role": "assistant", "content": "partial reply", "stop_reason": "cancelled"}
    assert roost.messages(stream.session_id)[1:] == [kept]
    assert_usable(roost, stream.session_id)


@pytest.mark.parametrize("wait_for_request", [True, False])
def test_cancel_before_the_first_token_gives_one_final_event(roost, model, wait_for_request):
    prompt = script([HANG])
    with roost.stream(prompt) as stream:
        if wait_for_request:
            model.wait_asked(prompt)
        roost.cancel(stream.session_id)
        assert (stream.stop_reason(), stream.text) == ("cancelled", "")
    assert [message["content"] for message in roost.messages(stream.session_id)] == [prompt]
    assert_usable(roost, stream.session_id)


def test_cancel_during_the_second_of_three_calls(roost, census):
    never = roost.workspace / "third call"
    calls = [bash("echo one"), bash(census.shell("leave-session")), bash(f"touch '{never}'")]
    with roost.stream(script(calls), autonomy="yolo") as stream:
        census.wait_for(2)
        roost.cancel(stream.session_id)
        assert census.alive() == []
        assert stream.stop_reason() == "cancelled"
    first, second, third = roost.results(stream.session_id)
    assert (first["content"], "is_error" in first) == ("one\n", False)
    assert second["content"].endswith("ready\n[The command was stopped before it finished.]")
    assert "was not run" in third["content"]
    assert_usable(roost, stream.session_id)
    assert not never.exists()


def test_cancel_in_the_middle_of_a_calls_arguments_keeps_neither_call_nor_result(roost):
    prompt = script([{"call": "Bash", "arguments": '{"command": "ec'}, say("seen"), HANG])
    with roost.stream(prompt, autonomy="yolo") as stream:
        stream.read_text()
        roost.cancel(stream.session_id)
    assert roost.get(f"/v1/sessions/{stream.session_id}")["tool_calls"] == 0
    assert roost.results(stream.session_id) == []
    assert_usable(roost, stream.session_id)


def test_a_first_json_chat_can_be_found_and_cancelled(roost, model):
    prompt = script([say("so far"), HANG])
    with ThreadPoolExecutor() as pool:
        reply = pool.submit(roost.chat, prompt)
        [agent] = until(
            lambda: [
                a for a in roost.get("/v1/agent/status")["agents"] if a["phase"] == "streaming"
            ]
        )
        roost.cancel(agent["session_id"])
    assert (reply.result()["response"], reply.result()["stop_reason"]) == ("so far", "cancelled")


@pytest.mark.parametrize(("everything", "fate"), [(False, "completed"), (True, "cancelled")])
def test_a_queued_prompt_runs_after_a_cancel_unless_all_are_cancelled(roost, everything, fate):
    with (
        roost.stream(script([HANG])) as active,
        roost.stream("queued", session_id=active.session_id) as queued,
    ):
        roost.cancel(active.session_id, all=everything)
        assert (active.stop_reason(), queued.stop_reason()) == ("cancelled", fate)
    assert len(roost.messages(active.session_id)) == (1 if everything else 3)


def test_hanging_up_cancels_and_keeps_the_partial_reply(roost, model):
    prompt = script([say("partial"), HANG])
    with roost.stream(prompt) as stream:
        stream.read_text()
    until(lambda: roost.agent(stream.session_id)["state"] == "idle")
    assert not model.requests(prompt)[0]["open"]
    assert roost.messages(stream.session_id)[-1]["content"] == "partial"


def test_hanging_up_a_queued_prompt_withdraws_only_that_one(roost, model):
    held, release = model.gate()
    with (
        roost.stream(script([held, say("first")])) as active,
        closing(sqlite3.connect(roost.home / "roost.db")) as db,
    ):
        with roost.stream("withdrawn", session_id=active.session_id):
            pass
        until(
            lambda: not db.execute("SELECT 1 FROM generations WHERE queued_prompt > ''").fetchall()
        )
        release()
        assert active.stop_reason() == "completed"
    assert (model.requests("withdrawn"), len(roost.messages(active.session_id))) == ([], 2)


@pytest.mark.parametrize("accept", ["application/json", "text/event-stream"])
def test_a_client_that_leaves_at_once_leaves_no_work_behind(roost, accept):
    session_id = roost.chat("begin")["session_id"]
    body = json.dumps({"prompt": script([HANG]), "session_id": session_id}).encode()
    head = roost.request_head("POST", "/v1/chat", Accept=accept, Content_Length=len(body))
    for _ in range(30):
        with roost.connect() as client:
            client.sendall(head + body)
    assert roost.chat("next", session_id=session_id)["response"] == "You said: next"


def test_deleting_a_working_session_cancels_it_first(roost, census):
    with roost.stream(script([bash(census.shell("idle"))]), autonomy="yolo") as stream:
        census.wait_for(1)
        assert roost.http.delete(f"/v1/sessions/{stream.session_id}").status_code == 200
        assert census.alive() == []
        assert roost.agent(stream.session_id) is None
        assert stream.stop_reason() == "cancelled"
    assert roost.http.get(f"/v1/sessions/{stream.session_id}").status_code == 404


def test_there_is_nothing_to_cancel_in_an_idle_or_unknown_session(roost):
    for session_id in (roost.chat("hi")["session_id"], "unknown"):
        assert roost.post("/v1/cancel", session_id=session_id).status_code == 404
