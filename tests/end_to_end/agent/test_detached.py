"""Prompts that nobody waits for."""

from tests.support.daemon import with_model
from tests.support.model import HANG, say, script

QUICKLY = {"Retry-After": "0.01"}


def test_the_work_goes_on_after_the_202(roost, model):
    held, release = model.gate()
    session_id = roost.detach(script([say("early "), held, say("late")]))
    assert roost.wait_phase(session_id, "streaming")["state"] == "working"
    release()
    assert roost.wait_idle(session_id) == {"role": "assistant", "content": "early late"}


def test_the_prompt_is_stored_before_the_202(daemon, model):
    session_id = daemon.start(with_model(model)).detach(first := script([HANG]))
    daemon.detach("queued", session_id=session_id)
    daemon.kill()
    messages = daemon.start().messages(session_id)
    assert [(each["content"], each["stop_reason"]) for each in messages] == [
        (first, "interrupted"),
        ("queued", "interrupted"),
    ]


def test_it_outwaits_a_longer_outage(roost):
    session_id = roost.detach(script([{"status": 529, "times": 8, "headers": QUICKLY}, say("up")]))
    assert roost.wait_idle(session_id)["content"] == "up"


def test_a_reply_that_breaks_off_is_asked_for_again_and_stored_once(roost, api):
    session_id = roost.detach(
        script([say("half "), {"drop": True, "times": 1}, say("whole")]), model=api
    )
    assert roost.wait_idle(session_id) == {"role": "assistant", "content": "half whole"}
    assert len(roost.messages(session_id)) == 2


def test_the_transcript_says_why_it_failed(roost):
    last = roost.wait_idle(roost.detach(script([{"status": 403}])))
    assert last["stop_reason"] == "error"
    assert last["stop_detail"] == "local/test answered 403: refused as scripted"
