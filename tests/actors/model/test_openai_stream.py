import json

import pytest

from roost.actors.errors import ProviderBusy, ProviderError
from roost.actors.model.openai_stream import OpenAIReply
from roost.state.records import ToolCall, Usage


def delta(finish=None, **members):
    return {"choices": [{"delta": members, "finish_reason": finish}]}


def call(name=None, arguments=None, **members):
    return delta(tool_calls=[{**members, "function": {"name": name, "arguments": arguments}}])


def stream(*chunks):
    reply = OpenAIReply("p/m")
    for chunk in [*chunks, delta("stop")]:
        reply.feed(json.dumps(chunk))
    return reply


def assemble(*chunks):
    message = stream(*chunks).finish()
    return message.text, message


@pytest.mark.parametrize("piece_size", [1000, 1])
def test_interleaved_calls_are_assembled_however_they_are_cut(piece_size):
    arguments = '{"command": "echo é"}'
    pieces = [arguments[at : at + piece_size] for at in range(0, len(arguments), piece_size)]
    _, completion = assemble(
        call("A", index=0, id="a"),
        call("B", index=1, id="b"),
        *[call(arguments=piece, index=index) for piece in pieces for index in (0, 1)],
    )
    assert completion.calls == (ToolCall("a", "A", arguments), ToolCall("b", "B", arguments))


@pytest.mark.parametrize("index", [{"index": 0}, {}])
def test_calls_with_their_own_ids_are_separate_whatever_their_index(index):
    _, completion = assemble(call("A", {"x": 1}, id="a", **index), call("B", "", id="b", **index))
    assert completion.calls == (ToolCall("a", "A", '{"x": 1}'), ToolCall("b", "B", "{}"))


@pytest.mark.parametrize("id", [None, "same"])
def test_calls_with_missing_or_repeated_ids_get_their_own(id):
    _, completion = assemble(call("A", index=0, id=id), call("B", index=1, id=id))
    assert len({each.id for each in completion.calls if each.id}) == 2


def test_an_emoji_cut_in_two_is_joined_and_a_lone_half_is_replaced():
    text, _ = assemble(delta(content="a\ud83d"), delta(content="\ude00\ude00b"))
    assert text == "a😀\ufffdb"


@pytest.mark.parametrize(
    ("more", "expected"),
    [
        ({}, Usage(30, 4)),
        (
            {"prompt_tokens_details": {"cached_tokens": 9, "cache_write_tokens": 5}},
            Usage(30, 4, 9, 5),
        ),
        ({"prompt_cache_hit_tokens": 9}, Usage(30, 4, 9)),
        ({"prompt_cache_hit_tokens": 99}, Usage(30, 4, 30)),
        ({"total_tokens": 134}, Usage(30, 104)),
        ({"cost": 0.5}, Usage(30, 4, cost_usd=0.5)),
        ({"cost": 0.5, "is_byok": True}, Usage(30, 4)),
        ({"cost": float("nan")}, Usage(30, 4)),
    ],
)
def test_usage_is_read_in_each_dialect_alone_or_with_text(more, expected):
    usage = {"usage": {"prompt_tokens": 30, "completion_tokens": 4, **more}}
    assert stream({"choices": [], **usage}).usage == expected
    assert stream(delta(content="hi") | usage).usage == expected


def test_the_pieces_of_openrouters_reasoning_go_back_as_whole_blocks():
    text, sealed = (
        {"type": "reasoning.text", "index": 0},
        {"type": "reasoning.encrypted", "data": "x"},
    )
    pieces = [text | {"text": "a"}, text | {"text": "b"}, text | {"signature": "s"}, sealed, sealed]
    _, message = assemble(*(delta(reasoning="a", reasoning_details=[each]) for each in pieces))
    whole = text | {"text": "ab", "signature": "s"}
    assert message.echo == {"reasoning_details": [whole, sealed, sealed]}


@pytest.mark.parametrize("events", [[], ["[DONE]"], [json.dumps(delta(content="half"))]])
def test_a_stream_that_just_ends_is_not_a_reply(events):
    reply = OpenAIReply("p/m")
    for data in events:
        reply.feed(data)
    with pytest.raises(ProviderBusy, match="before the reply was complete"):
        reply.finish()


def test_a_reply_has_a_limit():
    with pytest.raises(ProviderError, match="over the limit of 8,388,608"):
        assemble(*[delta(content="x" * 1_000_000)] * 9)


@pytest.mark.parametrize(
    "ending",
    [
        delta("function_call_filter: MALFORMED_FUNCTION_CALL"),
        delta("abort", content="half"),
        delta("never heard of"),
        {"error": {"code": "server_error", "message": "Provider disconnected"}},
    ],
)
def test_a_reply_that_went_wrong_is_worth_another_try(ending):
    reply = OpenAIReply("p/m")
    with pytest.raises(ProviderBusy):  # noqa: PT012
        reply.feed(json.dumps(ending))
        reply.finish()


def test_whole_calls_with_neither_id_nor_index_are_separate():
    pieces = [("A", ""), ("B", '{"x": 1}'), ("B", '{"x": "}'), ("B", '"}')]
    _, message = assemble(*(call(*each) for each in pieces))
    assert [each.name + each.arguments for each in message.calls] == [
        "A{}",
        'B{"x": 1}',
        'B{"x": "}"}',
    ]
