import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from roost.actors.errors import ProviderBusy, ProviderError, RequestRefused
from roost.actors.generation.openai_stream import ReplyAssembler, failure
from roost.state.records import ToolCall, Usage


def delta(finish=None, **members):
    return {"choices": [{"delta": members, "finish_reason": finish}]}


def call(name=None, arguments=None, **members):
    return delta(tool_calls=[{**members, "function": {"name": name, "arguments": arguments}}])


def assemble(*chunks):
    reply = ReplyAssembler()
    text = "".join(reply.feed(json.dumps(chunk)) for chunk in [*chunks, delta("stop")])
    return text, reply.finish()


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


def test_usage_may_come_alone_or_with_text():
    usage = {"usage": {"prompt_tokens": 3, "completion_tokens": 4}}
    assert assemble({"choices": [], **usage})[1].usage == Usage(3, 4)
    text, completion = assemble(delta(content="hi") | usage)
    assert (text, completion.usage) == ("hi", Usage(3, 4))


@pytest.mark.parametrize("events", [[], ["[DONE]"], [json.dumps(delta(content="half"))]])
def test_a_stream_that_just_ends_is_not_a_reply(events):
    reply = ReplyAssembler()
    for data in events:
        reply.feed(data)
    with pytest.raises(ProviderBusy, match="before the reply was complete"):
        reply.finish()


def test_a_reply_has_a_limit():
    with pytest.raises(ProviderError, match="over the limit of 8,388,608"):
        assemble(*[delta(content="x" * 1_000_000)] * 9)


@pytest.mark.parametrize(
    ("status", "body", "kind"),
    [
        (401, '{"error": {"message": "bad key"}}', ProviderError),
        (429, '{"error": "slow down"}', ProviderBusy),
        (529, "<html>overloaded</html>", ProviderBusy),
        (400, '{"error": {"message": "no", "code": "context_length_exceeded"}}', RequestRefused),
    ],
)
def test_refusals_are_told_apart(status, body, kind):
    assert type(failure(status, body)) is kind


KEYS = "choices delta content tool_calls function name arguments id index usage error code".split()  # noqa: SIM905
ANY_JSON = st.recursive(
    st.none() | st.integers() | st.floats() | st.text(st.characters(), max_size=3),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(KEYS), inner),
    max_leaves=6,
)


@given(st.lists(ANY_JSON | st.builds(call, ANY_JSON, ANY_JSON, id=ANY_JSON), max_size=3))
def test_any_events_give_a_provider_error_or_a_reply_that_can_be_stored(chunks):
    try:
        text, completion = assemble(*chunks)
    except ProviderError as error:
        text = str(error)
    else:
        text += "".join(each.id + each.name + each.arguments for each in completion.calls)
    assert text.encode().decode() == text
