"""A provider's failure is reported as one, and the next prompt works."""

import socket

import pytest

from tests.support.daemon import with_model
from tests.support.model import HANG, KEY, event, say, script

QUICKLY = {"Retry-After": "0.01"}


@pytest.mark.parametrize(
    ("actions", "cause", "requests"),
    [
        ([{"status": 403}], "answered 403: refused as scripted", 1),
        ([{"status": 529, "headers": QUICKLY}], "answered 529", 4),
        ([{"status": 429, "headers": {"Retry-After": 3600}}], "answered 429", 1),
        ([{"status": 503, "headers": {"x-should-retry": "false"}}], "answered 503", 1),
        ([{"status": 200}], "did not answer with an event stream", 1),
        ([say("half"), {"drop": True}], "failed at http://127.0.0.1", 1),
        ([{"raw": "data: <html>\n\n"}], "not JSON", 1),
        ([{"raw": ": wait\n\n"}, event({"choices": []}), event({"error": "broke"})], "broke", 1),
        ([say("half"), {"finish": "content_filter"}], "ended the reply with the reason", 1),
    ],
)
def test_a_failure_is_a_502_that_names_the_session(roost, model, api, actions, cause, requests):
    response = roost.post("/v1/chat", prompt=(prompt := script(actions)), model=api)
    assert (response.status_code, response.json()["stop_reason"]) == (502, "error")
    assert response.json()["error"].startswith(f"{api} ")
    assert cause in response.json()["error"]
    assert len(model.requests(prompt)) == requests
    session_id = response.headers["X-Rho-Session-ID"]
    assert roost.chat("next", session_id=session_id)["response"] == "You said: next"


def test_a_stream_ends_with_an_error_frame_and_no_text_twice(roost):
    with roost.stream(script([say("half"), {"drop": True}])) as stream:
        assert (stream.finish().event, stream.text) == ("error", "half")
    kept = {"role": "assistant", "content": "half", "stop_reason": "error"}
    assert roost.messages(stream.session_id)[-1].items() > kept.items()


def test_a_passing_refusal_is_retried(roost, api):
    prompt = script([{"status": 429, "times": 2, "headers": QUICKLY}, say("at last")])
    assert roost.chat(prompt, model=api)["response"] == "at last"


def test_cancel_interrupts_the_wait_for_a_retry(roost, model):
    with roost.stream(prompt := script([{"status": 429, "headers": {"Retry-After": 100}}])) as chat:
        model.wait_asked(prompt)
        roost.cancel(chat.session_id)
        assert chat.stop_reason() == "cancelled"


def test_a_server_that_stays_open_after_the_end_does_not_hold_the_reply(roost):
    reply = roost.chat(script([say("whole"), {"raw": "data: [DONE]\n\n"}, HANG]))
    assert (reply["response"], reply["stop_reason"]) == ("whole", "completed")
    assert reply["tokens_in"] > 0


def test_a_stall_shows_in_status_and_a_deadline_ends_it_despite_comments(daemon, model):
    daemon.start(with_model(model, stall_timeout=2))
    chatter = [{"raw": ": still here\n\n"}, {"sleep": 0.25}] * 400
    with daemon.stream(script([say("one chunk"), *chatter])) as stream:
        stream.read_text()
        stalled = daemon.agent(stream.session_id)
        assert (stalled["state"], stalled["phase"]) == ("working", "streaming")
        assert daemon.agent(stream.session_id)["last_progress"] == stalled["last_progress"]
        assert "sent nothing for 2 s" in stream.finish().data


def test_a_server_that_is_down_is_named(daemon, model):
    with socket.socket() as bound_but_deaf:
        bound_but_deaf.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{bound_but_deaf.getsockname()[1]}/v1"
        response = daemon.start(with_model(model, base_url=url)).post("/v1/chat", prompt="hi")
    assert response.status_code == 502
    assert url in response.json()["error"]
    assert "Connection refused" in response.json()["error"]


def test_a_wrong_base_url_is_named(daemon, model):
    daemon.start(with_model(model, base_url=model.base_url.removesuffix("/v1")))
    assert "check the provider's base_url" in daemon.post("/v1/chat", prompt="hi").json()["error"]


def test_a_refused_key_is_not_repeated(daemon, model):
    daemon.env["LOCAL_KEY"] = wrong = KEY + "-wrong"
    response = daemon.start(with_model(model)).post("/v1/chat", prompt="hi")
    assert response.json()["error"] == "local/test answered 401: wrong API key: [redacted]"
    assert wrong not in daemon.output.read_text()


@pytest.mark.parametrize(("variable", "scheme"), [("http_proxy", "http"), ("ALL_PROXY", "socks5")])
def test_a_local_model_is_not_reached_through_a_proxy(daemon, model, variable, scheme):
    with socket.socket() as proxy:
        proxy.bind(("127.0.0.1", 0))
        daemon.env[variable] = f"{scheme}://127.0.0.1:{proxy.getsockname()[1]}"
        daemon.start(with_model(model, extra_body={"temperature": 0}))
        assert daemon.cli("chat", "direct").stdout == "You said: direct\n"
    assert model.requests("direct")[0]["body"]["temperature"] == 0
