import json

from hypothesis import given
from hypothesis import strategies as st

from roost.actors.errors import Objection
from roost.actors.generation.context import Context
from roost.actors.model import estimate_tokens
from roost.state.recall import View
from roost.state.records import (
    AssistantMessage,
    StopReason,
    StoredMessage,
    ToolCall,
    ToolResult,
    UserMessage,
)


def step(*result_sizes, said=0):
    calls = tuple(ToolCall(str(place), "Read", "{}") for place in range(len(result_sizes)))
    results = [ToolResult(c.id, "é" * size) for c, size in zip(calls, result_sizes, strict=True)]
    return [AssistantMessage("a" * said, calls, "p/m"), *results]


def load(messages, view=None, tokens=3000, failed=()):
    """As the store would give them."""
    view = view or View()
    prompts = [n for n, each in enumerate(messages) if isinstance(each, UserMessage)]
    opening = max(n for n in prompts if n <= view.start)
    history = [
        StoredMessage(n, each, StopReason.ERROR if n in failed else None)
        for n, each in enumerate(messages)
        if n >= view.start or n == opening
    ]
    context = Context("p/m", view, history)
    context.allow(tokens)
    return context


def test_old_results_are_trimmed_before_anything_is_summarised_and_then_nothing_changes():
    context = load([UserMessage("go")])
    for _ in range(4):
        context.add(*step(1400))
    assert context.fit() is None
    lengths = [len(each.text) for each in context.messages if isinstance(each, ToolResult)]
    assert (max(lengths[:3]) < 300, lengths[3]) == (True, 1400)

    before = context.messages
    context.add(*step(1400))
    assert (context.fit(), context.messages[: len(before)]) == (None, before)


def concessions(context, objection):
    shown = []
    while context.concede(objection):
        context.fit()
        shown.append(context.messages)
    return shown


def test_a_refusal_for_another_reason_leaves_the_history_alone_unless_the_last_prompt_failed_too():
    history = [UserMessage("a"), UserMessage("try again"), *step(), UserMessage("b")]
    assert concessions(load(history, failed=[0]), Objection.OTHER) == []


def test_a_second_refusal_in_a_row_gives_up_the_unanswered_step_and_then_the_rest():
    history = [UserMessage("a"), *step(500), *step(7), UserMessage("b")]
    context = load(history, failed=[4])
    assert context.concede(Objection.OTHER)
    assert (context.messages[:4], "left out" in context.messages[4].text) == (history[:4], True)
    assert load(history, context.view, failed=[4]).messages == context.messages
    summarised, bare = concessions(context, Objection.OTHER)
    assert ("User: a" in summarised[0].text, bare) == (True, [history[-1]])


def test_an_overflow_never_costs_the_task_the_summary_or_the_latest_result():
    history = [UserMessage("the task"), UserMessage("try again")]
    context = load(history, tokens=100_000, failed=[0])
    for _ in range(9):
        context.add(*step(3000, said=3000))
    context.add(*step(5))
    *_, least = concessions(context, Objection.LENGTH)
    assert ("User: the task" in least[0].text, least[-1].text) == (True, "é" * 5)


def test_a_reply_that_fills_the_room_by_itself_still_gets_its_result():
    write = ToolCall("0", "Write", json.dumps({"path": "f", "content": "x" * 20_000}))
    context = load([UserMessage("go")])
    reply = AssistantMessage("", (write,), "p/m", {"reasoning_content": "hm" * 10_000})
    context.add(reply, result := ToolResult("0", "Created f."))
    assert (context.fit(), context.messages[-1]) == (None, result)
    assert context.messages[1].calls[0].parsed_arguments["path"] == "f"


def test_the_signatures_that_gemini_insists_on_outlive_a_refusal_of_reasoning():
    signed = AssistantMessage("", (ToolCall("0", "LS", "{}", {"extra_content": 1}),), "p/m")
    context = load([UserMessage("a"), signed, ToolResult("0", ""), UserMessage("b")])
    context.add(signed, ToolResult("0", ""))
    [shown] = concessions(context, Objection.REASONING)
    assert (shown[1].calls[0].echo, shown[4]) == (None, signed)


def test_an_outline_keeps_every_prompt_before_anything_else():
    history = [each for n in range(40) for each in (UserMessage(f"rule {n}."), *step(said=900))]
    outline = load([*history, UserMessage("go")], tokens=8000).fit().outline()
    assert all(f"rule {n}." in outline for n in range(30))


SIZES = st.sampled_from([0, 10, 400, 3000, 40_000])
STEPS = st.builds(lambda sizes, said: step(*sizes, said=said), st.lists(SIZES, min_size=1), SIZES)


@given(st.lists(STEPS | SIZES, max_size=12), st.sampled_from([2000, 20_000]))
def test_any_history_fits_keeps_its_prompt_and_pairs_and_is_the_same_when_reloaded(parts, tokens):
    stored = [prompt := UserMessage("first")]
    context = load(stored, tokens=tokens)
    for part in parts:
        if isinstance(part, int):
            stored += (reply := step())
            context.add(*reply)
            earlier = context.messages
            stored.append(prompt := UserMessage("p" * min(part, tokens)))
            context = load(stored, context.view, tokens)
            if not part and not any("characters cut" in each.text for each in earlier):
                assert context.messages[:-1] == earlier
        else:
            stored += part
            context.add(*part)
        if fold := context.fit():
            assert fold.request().tokens <= tokens + 200
        shown = context.messages
        assert sum(map(estimate_tokens, shown)) <= tokens
        assert [each for each in shown if isinstance(each, UserMessage)][-1] == prompt
        calls = [call.id for each in shown for call in getattr(each, "calls", ())]
        assert calls == [each.call_id for each in shown if isinstance(each, ToolResult)]
