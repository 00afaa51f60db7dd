"""What providers want back, and changing from one to another within a session."""

import pytest

from tests.support.daemon import with_model
from tests.support.model import HANG, bash, call, event, run_scripted_model, say, script, think

LS = call("LS")


def sent(model, prompt):
    return model.requests(prompt)[-1]["body"]["messages"]


def test_reasoning_goes_back_also_after_a_restart_and_is_not_part_of_the_reply(daemon, model, api):
    daemon.start(with_model(model))
    prompt = script([think("Hmm, é."), say("Looking. "), think("Again."), LS], [say("Empty.")])
    reply = daemon.chat(prompt, model=api)
    assert reply["response"] == "Looking. Empty."
    daemon.kill()
    daemon.start().chat(later := script([say("Yes.")]), session_id=reply["session_id"])

    for messages in (sent(model, prompt), sent(model, later)):
        [echo, *_] = (each for each in messages if each["role"] == "assistant")
        if api == "local/test":
            assert echo["reasoning_content"] == "Hmm, é.Again."
        else:
            kinds = [block["type"] for block in echo["content"]]
            assert kinds == ["thinking", "text", "thinking", "tool_use"]


def test_thinking_whose_signature_has_gone_stale_costs_one_refusal(daemon):
    with run_scripted_model() as model:
        daemon.start(with_model(model))
        turn = [think("Hmm."), LS], [say("Done.")]
        session_id = daemon.chat(script(*turn), model="claude/test")["session_id"]
        for _ in range(2):
            daemon.chat(prompt := script(*turn), session_id=session_id, autonomy="semi")
        assert model.refusals() == ["Invalid `signature` in `thinking` block"]
        assert str(sent(model, prompt)).count("Hmm.', 'signature'") == 2


def test_a_signed_call_runs_despite_the_reason_stop_and_goes_back_unchanged(roost, model):
    prompt = script([LS | {"signed": True}, {"finish": "stop"}])
    assert roost.chat(prompt)["turns_taken"] == 2
    [returned] = sent(model, prompt)[2]["tool_calls"]
    assert returned["extra_content"]["google"]["thought_signature"]


def test_calls_that_share_an_index_and_have_objects_or_nothing_as_arguments_all_run(roost):
    def whole_call(id, arguments):
        fragment = {"index": 0, "id": id, "function": {"name": "LS", "arguments": arguments}}
        return event({"choices": [{"delta": {"tool_calls": [fragment]}}]})

    results = roost.use(whole_call("a", {"path": "."}), whole_call("b", ""))
    assert results == [("[The folder is empty.]", False)] * 2


@pytest.mark.parametrize("arguments", ['{"command": "touch guessed', ""])
def test_a_call_that_is_cut_short_does_not_run(roost, api, arguments):
    prompt = script([{"call": "Bash", "arguments": arguments}, {"finish": "length"}])
    reply = roost.chat(prompt, model=api, autonomy="yolo")
    [result] = roost.results(reply["session_id"])
    assert ("cut short" in result["content"], reply["response"]) == (True, "Done.")


def test_a_session_moves_between_providers_whatever_the_last_one_left(roost, model):
    odd = [LS | {"id": "functions.LS:0", "signed": True}]
    turn = [think("Mine."), say(" "), *odd], odd, [say("Done.")]
    session_id = None
    for name in ("local/test", "claude/test", "local/deepseek-chat", "local/other", "claude/test"):
        actions = turn if name == "local/test" else ([think("Theirs."), LS], [say("Done.")])
        reply = roost.chat(prompt := script(*actions), model=name, session_id=session_id)
        session_id = reply["session_id"]
        assert roost.get(f"/v1/sessions/{session_id}")["model"] == name
        replies = [each for each in sent(model, prompt) if each["role"] == "assistant"]
        assert len({"reasoning_content" in each for each in replies}) == 1


def test_a_history_with_calls_is_accepted_when_no_tools_are_offered(roost, api):
    session_id = roost.chat(script([LS]), model=api)["session_id"]
    assert roost.chat("more", session_id=session_id, autonomy="supervised")["turns_taken"] == 1


@pytest.mark.parametrize(
    "before", [[], [think("Half")], [{"call": "LS", "arguments": '{"pa'}], [say(" ")]], ids=str
)
def test_the_next_prompt_works_after_a_cancel_at_any_point_of_a_reply(roost, model, api, before):
    with roost.stream(prompt := script([*before, HANG]), model=api) as stream:
        model.wait_asked(prompt)
        roost.cancel(stream.session_id)
        assert stream.stop_reason() == "cancelled"
    assert roost.results(stream.session_id) == []
    assert roost.chat("next", session_id=stream.session_id)["response"] == "You said: next"


def test_the_next_prompt_works_after_a_cancel_in_the_second_of_three_calls(roost, api, census):
    prompt = script([LS, bash(f"echo $$ > {census.path}; sleep 300"), LS])
    session_id = roost.detach(prompt, model=api, autonomy="yolo")
    census.wait_for(1)
    roost.cancel(session_id)
    assert [each.get("is_error") for each in roost.results(session_id)] == [None, True, True]
    assert roost.chat("next", session_id=session_id)["response"] == "You said: next"


def test_an_overload_inside_an_anthropic_stream_is_tried_again(roost, model):
    overloaded = event({"type": "error", "error": {"type": "overloaded_error", "message": "Full"}})
    response = roost.post("/v1/chat", prompt=(prompt := script([overloaded])), model="claude/test")
    assert (response.status_code, len(model.requests(prompt))) == (502, 4)
    assert response.json()["error"] == "claude/test answered 529: Full"


def test_pings_alone_do_not_keep_an_anthropic_stream_alive(daemon, model):
    daemon.start(with_model(model, stall_timeout=1))
    pings = [event({"type": "ping"}), {"sleep": 0.1}] * 400
    response = daemon.post("/v1/chat", prompt=script([say("one"), *pings]), model="claude/test")
    assert "sent nothing for 1 s" in response.json()["error"]


def test_deepseek_gets_its_field_even_on_another_models_replies(daemon, model):
    config = with_model(model)
    config["providers"]["deepseek"] = config["providers"]["local"]
    session_id = daemon.start(config).chat(script([LS]), model="claude/test")["session_id"]
    daemon.chat(prompt := script([say("ok")]), session_id=session_id, model="deepseek/chat")
    assert sent(model, prompt)[2]["reasoning_content"] == ""


@pytest.mark.parametrize("before", [[], [say("Half")]], ids=["at once", "in mid-reply"])
def test_what_was_flagged_is_not_sent_again(roost, model, api, before):
    session_id = roost.chat("harmless", model=api)["session_id"]
    flagged = script([*before, {"finish": "content_filter"}])
    assert roost.post("/v1/chat", prompt=flagged, session_id=session_id).status_code == 502
    roost.chat(prompt := script([say("ok")]), session_id=session_id)
    history = str(sent(model, prompt)[:-1])
    assert ("harmless" in history, "content_filter" in history) == (True, bool(before))
    assert "'Half'" not in history
