"""Call, streamCall and load."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import psutil
import pytest

from tests.support.daemon import Daemon, tool
from tests.support.opentool import refusal, unruly
from tests.support.waiting import until


@pytest.fixture(scope="module")
def roost(tmp_path_factory):
    tools = {
        "t": unruly(max_restarts=100),
        "hasty": unruly(call_timeout=0.3),
        "bare": unruly("--without", "streamCall", "--without", "load", "--without", "stop"),
        "plain": tool(["sleep", "300"]),
    }
    with closing(Daemon(tmp_path_factory.mktemp("roost"))) as daemon:
        daemon.start({"tools": tools})
        for id in tools:
            daemon.opentool.start(id)
        yield daemon


@pytest.fixture
def api(roost):
    return roost.opentool


def data(n):
    return "data", {"id": "c1", "result": {"n": n}}


@pytest.mark.parametrize(
    ("value", "result"),
    [({"z": "é\u2028", "a": [None]}, None), ([1], {"result": [1]}), (0, {"result": 0}), (None, {})],
)
def test_a_result_arrives_as_it_is_or_as_the_object_that_clients_need(api, value, result):
    assert list(api.call("t", "echo", value=value).items()) == [
        *(value if result is None else result).items()
    ]


def test_a_tools_error_comes_with_its_cause(api):
    response = api.try_call("t", "fail", message="no such city")
    assert refusal(response) == (502, "TOOL_CALL_FAILED", "no such city")
    assert response.json()["error"]["details"] == {"code": 500}


@pytest.mark.parametrize("route", ["call", "streamCall"])
@pytest.mark.parametrize("missing", ["id", "name", "arguments"])
def test_an_incomplete_call_says_what_is_missing(api, route, missing):
    body = {"id": "1", "name": "echo", "arguments": {}, missing: None}
    status, _, message = refusal(api.http.post(f"/tools/t/{route}", json=body))
    assert (status, f"{missing}: is missing" in message) == (400, True)


def test_large_values_pass_up_to_a_limit_that_is_named(roost, api):
    value = {"text": "x" * 20_000_000}
    assert api.call("t", "echo", value=value) == value
    assert "33,554,432 bytes" in refusal(api.try_call("t", "large", size=2**25))[2]
    assert "33,554,432 bytes" in refusal(api.try_call("t", "echo", value="x" * 2**25))[2]
    assert api.call("t", "flood", size=5_000_000) == {}
    assert len(roost.log_of("t")) <= 2**20


def test_one_event_of_a_stream_has_the_same_limit(daemon):
    del daemon.env["PYTHONWARNINGS"]  # At its own limit, httpx2 leaves its generators to the GC.
    with daemon.start({"tools": {"t": unruly()}}).opentool.stream_call(
        "t", "large", size=2**25
    ) as events:
        assert "33554432 byte limit" in list(events)[-1][1]["error"]


def test_a_tool_that_dies_in_mid_call_fails_that_call_only(roost, api):
    before = roost.log_of("t").count("crashing")
    failed = refusal(api.try_call("t", "crash"))
    assert failed == (503, "TOOL_UNAVAILABLE", "tool t exited with status 3 during the call")
    assert api.call("t", "echo", value={"a": 1}) == {"a": 1}
    assert roost.log_of("t").count("crashing") == before + 1


def test_a_call_that_times_out_or_is_abandoned_hangs_up_and_a_late_reply_is_harmless(
    roost, api, tmp_path
):
    def connections():
        tool = psutil.Process(pid)
        return [each for each in tool.net_connections() if each.status == "ESTABLISHED"]

    pid = roost.tool("hasty")["pid"]
    status, _, message = refusal(api.try_call("hasty", "wait", path=str(tmp_path / "go")))
    assert (status, "call_timeout of 0.3 s" in message) == (504, True)
    with api.stream_call("hasty", "count", to=1, then="wait", path=str(tmp_path / "go")) as events:
        events.until(lambda name, _: name == "data")
        assert connections()
    until(lambda: not connections())
    (tmp_path / "go").touch()
    with api.stream_call("hasty", "describe") as events:
        assert events.until(lambda name, _: name == "data")[1]["result"]["pid"] == pid


def test_a_stream_is_passed_on_live(api, tmp_path):
    with api.stream_call("t", "count", to=2, then="wait", path=str(tmp_path / "go")) as events:
        assert next(events) == ("start", {"id": "c1", "result": {"start": "count"}})
        assert [next(events), next(events)] == [data(1), data(2)]
        (tmp_path / "go").touch()
        assert list(events) == [("done", {"id": "c1", "result": {"done": "count"}})]


DATA = 'event:data\ndata:{"result": {"n": 1}}\n\n'


@pytest.mark.parametrize(
    ("text", "last"),
    [
        (DATA, "done"),
        (DATA.replace(":{", ": {", 1).replace("\n", "\r\n"), "done"),
        (f"{DATA}event:done\ndata:{{}}\n\n".replace("\n", "\\n"), "done"),
        (DATA + DATA[:20], "the tool's reply is not valid JSON"),
        (DATA + 'event:data\ndata:{"a": 1}\n\n', 'the tool gave no result, but {"a": 1}'),
        (DATA + 'event:error\ndata:{"code": 500, "message": "flat"}\n\n', "flat"),
        (DATA + "event:error\ndata:plain words\n\n", "plain words"),
    ],
)
def test_a_stream_is_read_as_each_sdk_writes_it(api, text, last):
    with api.stream_call("t", "raw", text=text) as events:
        _, result, (name, payload) = events
    assert (result, last in payload.get("error", name)) == (data(1), True)


@pytest.mark.parametrize(
    ("text", "cause"),
    [('{"code": 500, "message": "flat"}', "flat"), ("{}", "no result"), ("<html>", "<html>")],
)
def test_a_reply_with_no_result_is_no_success(api, text, cause):
    status, _, message = refusal(api.try_call("t", "raw", text=text))
    assert (status, cause in message) == (502, True)


def test_a_string_that_was_cut_through_an_emoji_still_arrives(api):
    assert api.call("t", "raw", text='{"result": {"t": "a\\ud83d"}}') == {"t": "a\ud83d"}


def test_a_long_stream_loses_nothing(api):
    with api.stream_call("t", "count", to=3000) as events:
        assert list(events)[1:-1] == [data(n) for n in range(1, 3001)]


@pytest.mark.parametrize(
    ("id", "arguments", "cause"),
    [
        ("t", {"then": "fail", "message": "broke"}, "broke"),
        ("t", {"then": "crash"}, "tool t exited with status 3 during the call"),
        ("bare", {}, "the tool answered with status 404"),
        ("plain", {}, "this tool is a plain program"),
        ("unknown", {}, "there is no tool 'unknown'"),
    ],
)
def test_a_stream_that_fails_ends_with_the_cause_and_no_done(api, id, arguments, cause):
    with api.stream_call(id, "count", to=1, **arguments) as events:
        *earlier, (name, last) = events
    assert (name, last["error"].startswith(cause)) == ("error", True)
    assert earlier[1:] == [data(1)] * (id == "t")


@pytest.mark.parametrize("id", ["bare", "plain", "unknown"])
def test_a_spec_that_cannot_be_had_is_a_flat_404(api, id):
    response = api.http.get(f"/tools/{id}/load")
    assert (response.status_code, response.json()["code"]) == (404, 404)
    assert response.json()["message"] == refusal(response)[2]


def test_only_tools_that_speak_opentool_are_listed_but_every_one_has_the_other_routes(roost, api):
    assert set(api.tools()) == {"t", "hasty", "bare"}
    assert api.http.post("/tools/plain/alias?alias=other").json()["alias"] == "other"
    for id in ("plain", "bare"):
        api.stop(id)
        assert (
            refusal(api.try_call(id, "echo"))[2] == f"tool {id} is not running: stopped on request"
        )
        assert refusal(api.http.delete(f"/tools/{id}"))[:2] == (409, "TOOL_DELETE_LOCKED")
        api.start(id)
    assert roost.tool("plain")["alias"] == "other"


def test_calls_run_side_by_side(roost, api, tmp_path):
    before = roost.log_of("t").count("waiting")
    with ThreadPoolExecutor(20) as pool:
        calls = [pool.submit(api.call, "t", "wait", path=str(tmp_path / "go")) for _ in range(20)]
        until(lambda: roost.log_of("t").count("waiting") == before + 20)
        (tmp_path / "go").touch()
    assert [call.result() for call in calls] == [{"waited": True}] * 20
