"""Bad input gets an error that names the cause, and changes nothing."""

import json
from contextlib import closing
from http.client import HTTPConnection

import pytest

from tests.support.daemon import with_model


@pytest.mark.parametrize(
    ("body", "status", "code", "cause"),
    [
        (b"", 400, None, "prompt: is missing"),
        (b'{"prompt": "a"', 400, None, "not valid JSON"),
        (b'{"prompt": "a"} {}', 400, None, "not valid JSON: Extra data"),
        (b'{"prompt": "\xff"}', 400, None, "not valid Unicode"),
        (b'{"prompt": "\\ud800"}', 400, None, "not valid Unicode"),
        (b"[" * 100_000, 400, None, "nested too deeply"),
        ([], 400, None, "is a list, but must be an object"),
        ({}, 400, None, "prompt: is missing"),
        ({"prompt": None}, 400, None, "prompt: is missing"),
        ({"prompt": ""}, 400, None, "prompt: must be more than an empty string"),
        ({"prompt": 5}, 400, None, "prompt: is a whole number, but must be a string"),
        ({"prompt": "a", "max_turns": "3"}, 400, None, "max_turns: is a string"),
        ({"prompt": "a", "max_turns": True}, 400, None, "max_turns: is true or false"),
        ({"prompt": "a", "sessionid": "x"}, 400, None, "did you mean session_id"),
        ({"prompt": "a", "session_id": "../x"}, 400, "invalid_session_id", "a session id is"),
        ({"prompt": "a", "session_id": ".."}, 400, "invalid_session_id", "a session id is"),
        ({"prompt": "a", "session_id": "nope"}, 404, "session_not_found", "no session nope"),
        ({"prompt": "a", "cwd": "/no/such"}, 400, "invalid_cwd", "existing directory"),
        ({"prompt": "a", "cwd": "/dev/null"}, 400, "invalid_cwd", "existing directory"),
        ({"prompt": "a", "cwd": "a\0b"}, 400, "invalid_cwd", "existing directory"),
        ({"prompt": "a", "autonomy": "max"}, 400, "invalid_chat_request", "one of supervised"),
        ({"prompt": "a", "agent": "x"}, 400, "invalid_chat_request", "no persona 'x'"),
        (
            {"prompt": "a", "model": "x/y"},
            400,
            "invalid_chat_request",
            "the providers are anthropic, claude, ",
        ),
        ({"prompt": "a" * 2**20}, 400, "body_too_large", "limit of 1,048,576 bytes"),
    ],
    ids=lambda value: str(value)[:30],
)
@pytest.mark.parametrize("accept", ["application/json", "text/event-stream"])
def test_a_bad_chat_is_refused(roost, body, status, code, cause, accept):
    before = roost.get("/v1/sessions")
    content = body if isinstance(body, bytes) else json.dumps(body)
    response = roost.http.post("/v1/chat", content=content, headers={"Accept": accept})
    assert (response.status_code, response.json().get("code")) == (status, code)
    assert cause in response.json()["error"]
    assert roost.get("/v1/sessions") == before


def test_an_oversized_chunked_body_is_refused_before_it_ends(roost):
    chunk = b"10000\r\n" + b"x" * 0x10000 + b"\r\n"
    with roost.connect() as client:
        client.sendall(roost.request_head("POST", "/v1/chat", Transfer_Encoding="chunked"))
        client.sendall(chunk * 16 + b"1\r\nx\r\n")
        assert client.recv(12) == b"HTTP/1.1 400"


def test_a_client_that_reads_only_after_a_huge_upload_gets_the_refusal_and_can_go_on(roost):
    address = roost.http.base_url
    with closing(HTTPConnection(address.host, address.port, timeout=30)) as client:
        for key, status in [(roost.key, 400), ("wrong", 401)] * 3:
            client.request("POST", "/v1/chat", bytes(20_000_000), {"X-API-Key": key})
            response = client.getresponse()
            assert (response.status, "error" in json.load(response)) == (status, True)


def test_a_body_just_under_the_limit_in_chunks_with_a_bom_and_nulls_is_accepted(roost):
    body = json.dumps({"prompt": "a" * 1_000_000, "model": None, "session_id": ""})
    response = roost.http.post("/v1/chat", content=iter([b"\xef\xbb\xbf", body.encode()]))
    assert len(response.json()["response"]) == len("You said: ") + 1_000_000


@pytest.mark.parametrize("body", [{}, {"session_id": ""}, {"session_id": "a", "all": "false"}])
def test_a_bad_cancel_is_refused(roost, body):
    assert roost.post("/v1/cancel", **body).status_code == 400


def test_unknown_routes_and_methods_answer_in_the_envelope(roost):
    assert roost.http.get("/v1/nothing").json() == {"error": "not found"}
    wrong_method = roost.http.get("/v1/chat")
    assert (wrong_method.status_code, "POST" in wrong_method.headers["Allow"]) == (405, True)


def test_with_no_model_ready_and_chat_say_in_one_line_how_to_add_one(daemon):
    ready, chat = daemon.start().http.get("/v1/ready"), daemon.post("/v1/chat", prompt="hi")
    assert (ready.status_code, ready.json()["ready"], chat.status_code) == (503, False, 503)
    [line] = ready.json()["reason"].splitlines()
    assert "--model" in line
    assert str(daemon.config_file) in line
    assert chat.json()["error"] == line
    assert daemon.cli("chat", "hi").stderr == f"roost: {line}\n"


def test_a_missing_provider_key_is_named(daemon, model):
    del daemon.env["LOCAL_KEY"]
    assert (
        "variable LOCAL_KEY"
        in daemon.start(with_model(model)).http.get("/v1/ready").json()["reason"]
    )


def test_a_key_pasted_in_place_of_its_variable_is_not_repeated(daemon, model):
    ready = daemon.start(with_model(model, api_key_env="gsk_AbCdEf0123456789")).http.get(
        "/v1/ready"
    )
    assert ("api_key_env" in ready.text, "gsk_" in ready.text) == (True, False)
