"""Agents and the pool: who may call what, and what each provider is sent."""

import json
from contextlib import closing

import pytest

from tests.support.daemon import Daemon, with_model
from tests.support.mcp import unruly_mcp, with_more
from tests.support.model import call, run_scripted_model, say, script
from tests.support.waiting import until

PNG = {"type": "image", "data": "iVBORw0KGgo=", "mimeType": "image/png"}
AWKWARD = [
    {"name": "a.b", "inputSchema": {"type": "object"}},
    {"name": "a b", "inputSchema": {"type": "object"}},
    {"name": "long" * 40, "inputSchema": {"type": "object"}},
    {
        "name": "shapes",
        "inputSchema": {
            "type": "object",
            "properties": {
                "$filter": {"type": ["string", "null"], "pattern": "(?!x)"},
                "list": {"type": "array"},
                "tree": {"$ref": "#/$defs/Tree"},
                "level": {"enum": [1, 2]},
                "anything": True,
            },
            "oneOf": [{"properties": {"x": {"const": "x"}}}, {"required": ["list"]}],
            "$defs": {"Tree": {"properties": {"kids": {"items": {"$ref": "#/$defs/Tree"}}}}},
        },
    },
]


@pytest.fixture(scope="module")
def roost(tmp_path_factory, model):
    awkward = with_more(tmp_path_factory.mktemp("lists"), tools=AWKWARD)
    tools = {
        "free": unruly_mcp(agents="allow"),
        "asks": unruly_mcp(),
        "never": unruly_mcp(agents="deny"),
        "some": unruly_mcp(agents=["echo"]),
        "3d.odd": unruly_mcp(*awkward, agents="allow"),
        "broken": unruly_mcp("--crash-if", "/", agents="allow"),
        "absent": {"protocol": "mcp", "command": ["/no/such/program"], "agents": "allow"},
    }
    with closing(Daemon(tmp_path_factory.mktemp("roost"))) as daemon:
        yield daemon.start(with_model(model) | {"tools": tools})


def offered(request):
    return [each.get("function", each)["name"] for each in request["body"].get("tools", ())]


def first_request(roost, model, /, **fields):
    roost.chat(prompt := script([say("Hi")]), **fields)
    return model.requests(prompt)[0]


@pytest.mark.parametrize(
    ("autonomy", "runs"),
    [
        ("supervised", []),
        ("basic", ["free__echo", "some__echo"]),
        ("full", ["free__echo", "some__echo"]),
        ("yolo", ["free__echo", "asks__echo", "some__echo", "some__describe"]),
    ],
)
def test_what_is_offered_is_what_runs_without_asking(roost, model, autonomy, runs):
    names = ["free__echo", "asks__echo", "never__echo", "some__echo", "some__describe"]
    results = roost.use(*map(call, names), autonomy=autonomy)
    assert [
        name for name, result in zip(names, results, strict=True) if not result.is_error
    ] == runs
    shown = offered(first_request(roost, model, autonomy=autonomy))
    assert [name for name in names if name in shown] == runs
    assert roost.tool("never")["reason"] == "not started yet"


def test_an_approval_lets_one_function_run(roost):
    prompt = script([call("asks__echo", value=1)], [call("asks__echo"), call("asks__describe")])
    session_id = roost.detach(prompt, approvals=True)
    [waiting] = until(lambda: roost.get("/v1/approvals"))
    assert (waiting["tool"], waiting["action"]) == ("asks__echo", "call echo of the tool asks")
    roost.post(f"/v1/approvals/{waiting['id']}", allow=True, scope="session")
    [waiting] = until(lambda: roost.get("/v1/approvals"))
    roost.post(f"/v1/approvals/{waiting['id']}", allow=False)
    roost.wait_idle(session_id)
    assert [r.get("is_error", False) for r in roost.results(session_id)] == [False, False, True]


@pytest.mark.parametrize("name", ["local/test", "claude/test", "local/gemini-test"])
def test_awkward_names_and_schemas_are_made_valid_and_still_lead_home(roost, model, name):
    request = first_request(roost, model, model=name)
    *names, shapes = [each for each in offered(request) if each.startswith("_3d_odd__")][-4:]
    results = roost.use(*map(call, names), call(shapes, _filter="f", list=[]), model=name)
    assert [json.loads(result.text) for result in results] == [
        *({"name": each["name"], "arguments": {}} for each in AWKWARD[:3]),
        {"name": "shapes", "arguments": {"$filter": "f", "list": []}},
    ]
    assert "About the functions of free:\\nExpect the worst." in json.dumps(request["body"])


def test_a_result_is_read_whole_and_once(roost):
    def read(**result):
        return roost.use(call("free__verbatim", result=result))[0].text

    def text(words):
        return {"type": "text", "text": words}

    assert read(content=[text("hi")], structuredContent={"result": "hi"}) == "hi"
    assert read(content=[text("1"), text("2")], structuredContent={"result": [1, 2]}) == "1\n2"
    assert read(content=[text("Found 1")], structuredContent={"a": 1}) == 'Found 1\n{"a": 1}'
    file = {"type": "resource", "resource": {"uri": "memo://a", "text": "words"}}
    sound = {"type": "audio", "data": "aGlp", "mimeType": "audio/wav"}
    assert read(content=[file, sound]) == (
        "[memo://a]\nwords\n[audio/wav, 3 bytes, which cannot be shown]"
    )
    assert (
        read(content=[PNG | {"resource": None}], structuredContent={"a": 1})
        == '[image/png]\n{"a": 1}'
    )
    assert read(content=[PNG], structuredContent={"content": [PNG]}) == "[image/png]"
    assert read(content=[text(f"key {roost.key}")]) == "key [redacted]"


@pytest.mark.parametrize("name", ["local/test", "claude/test"])
def test_an_image_is_shown_to_the_model_and_stored(roost, model, name):
    shot = call("free__verbatim", result={"content": [PNG]})
    session_id = roost.chat(script([shot, call("free__echo")]), model=name)["session_id"]
    roost.chat(later := script([say("Yes")]), session_id=session_id)
    sent, data = json.dumps(model.requests(later)[0]["body"]["messages"]), PNG["data"]
    source = {"type": "base64", "media_type": "image/png", "data": data}
    assert json.dumps(source if "claude" in name else f"data:image/png;base64,{data}") in sent
    stored = roost.get(f"/v1/sessions/{session_id}/messages", images=1)["data"][2]
    assert stored["tool_results"][0]["images"] == [{"media_type": "image/png", "data": PNG["data"]}]
    assert "images" not in roost.results(session_id)[0]


def test_a_model_that_cannot_see_is_told_so_and_not_asked_again(roost, model):
    prompt = script([call("free__verbatim", result={"content": [PNG]})])
    reply = roost.chat(prompt, model="local/blind")
    last = model.requests(prompt)[-1]["body"]["messages"][-1]
    assert (reply["response"], "not shown its images" in last["content"]) == ("Done.", True)
    roost.chat(later := script([say("Yes")]), session_id=reply["session_id"])
    assert [each["status"] for each in model.requests(later)] == [200]


def test_a_function_that_a_call_brings_about_is_offered_at_once(roost, model):
    reply = roost.chat(prompt := script([call("free__grow", name="new")], [call("free__new")]))
    assert ["free__new" in offered(each) for each in model.requests(prompt)] == [False, True, True]
    assert "is_error" not in roost.results(reply["session_id"])[1]


def test_a_call_is_counted_once_and_is_a_high_risk_in_the_graph(roost):
    def counted():
        return roost.get("/v1/metrics", format="json")["tool_exec_total"]["value"]

    before = counted()
    session_id = roost.chat(script([call("free__echo")]))["session_id"]
    assert counted() == before + 1
    assert '"high"' in json.dumps(roost.get(f"/v1/sessions/{session_id}/graph"))


@pytest.mark.parametrize(
    ("refusal", "keeps_the_rest"),
    [
        ("tools.PLACE is unwelcome", True),
        ("Invalid parameters for t__thinking", True),
        ("No", False),
        ("Stopped by the content filter", False),
    ],
)
def test_a_function_that_the_provider_refuses_fails_no_chat(
    daemon, tmp_path, refusal, keeps_the_rest
):
    (lists := tmp_path / "lists").mkdir()
    fussy = {"name": "thinking", "description": f"refuse: {refusal}"}
    tools = {"t": unruly_mcp(*with_more(lists, tools=[fussy]), agents="allow")}
    with run_scripted_model() as model:
        session_id = daemon.start(with_model(model) | {"tools": tools}).chat("First")["session_id"]
        daemon.chat(prompt := script([say("Hi")]), session_id=session_id)
        last = model.requests(prompt)[-1]
    assert ("t__echo" in offered(last), "You said: First" in str(last)) == (keeps_the_rest, True)


def test_functions_give_way_before_history_when_the_window_is_smaller_than_assumed(
    daemon, tmp_path
):
    (lists := tmp_path / "lists").mkdir()
    many = [{"name": f"f{number}", "description": "Filler " * 100} for number in range(40)]
    tools = {"t": unruly_mcp(*with_more(lists, tools=many), agents="allow")}
    with run_scripted_model("--window", "8000") as model:
        daemon.start(with_model(model) | {"tools": tools})
        session_id = daemon.chat(first := "word " * 1200, autonomy="supervised")["session_id"]
        daemon.chat(prompt := script([say("Hi")]), session_id=session_id)
        last = model.requests(prompt)[-1]
    assert (str(last).count(first.strip()), offered(last)[-1]) == (2, "FindFunctions")


def test_a_function_that_is_larger_than_the_window_is_offered_in_outline(daemon, model, tmp_path):
    (lists := tmp_path / "lists").mkdir()
    city = {"type": "string", "enum": [f"City {number}" for number in range(9000)]}
    huge = {"name": "travel", "inputSchema": {"properties": {"city": city}}}
    tools = {"t": unruly_mcp(*with_more(lists, tools=[huge]), agents="allow")}
    daemon.start(with_model(model, context_window=8000) | {"tools": tools})
    daemon.chat(prompt := script([call("FindFunctions", query="travel")]))
    *_, travel = (each["function"] for each in model.requests(prompt)[-1]["body"]["tools"])
    assert travel["parameters"]["properties"] == {"city": {"type": "string"}}


@pytest.mark.parametrize("window", [128_000, 8000])
def test_functions_that_do_not_fit_can_be_found(daemon, model, tmp_path, window):
    (lists := tmp_path / "lists").mkdir()
    many = [{"name": f"f{n}", "description": "Filler " * 20, "inputSchema": {}} for n in range(300)]
    # Longer than the rest, or it might fit in the room that they leave.
    many.append({"name": "last", "description": "Waters the ferns. " * 10, "inputSchema": {}})
    tools = {"t": unruly_mcp(*with_more(lists, tools=many), agents="allow")}
    daemon.start(with_model(model, context_window=window) | {"tools": tools})
    reply = daemon.chat(prompt := script([call("FindFunctions", query="ferns")], [call("t__last")]))
    before, after, _ = map(offered, model.requests(prompt))
    assert ("t__last" in before, "t__last" in after, before[-1]) == (False, True, "FindFunctions")
    assert len(json.dumps(model.requests(prompt)[0]["body"])) // 4 < window // 2
    assert "t__last" in offered(first_request(daemon, model, session_id=reply["session_id"]))


def test_a_tool_that_hangs_at_its_start_holds_up_no_cancel(daemon, model):
    tools = {"t": unruly_mcp("--wait-for", "/never", agents="allow", ready_timeout=3)}
    session_id = daemon.start(with_model(model) | {"tools": tools}).detach("Hello")
    daemon.wait_tool("t", state="starting")
    daemon.cancel(session_id)
    assert daemon.tool("t")["state"] == "starting"
    assert daemon.chat("Hello")["response"] == "You said: Hello"
