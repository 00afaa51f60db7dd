import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from roost.actors.errors import Objection
from roost.actors.generation.context import Context
from roost.actors.generation.steps import WITHHELD
from roost.actors.model import estimate_tokens
from roost.state.recall import View
from roost.state.records import (
    AssistantMessage,
    Image,
    StoredMessage,
    ToolCall,
    ToolResult,
    UserMessage,
)


def step(*result_sizes, said=0):
    calls = tuple(ToolCall(str(place), "Read", "{}") for place in range(len(result_sizes)))
    results = [ToolResult(c.id, "é" * size) for c, size in zip(calls, result_sizes, strict=True)]
    return [AssistantMessage("a" * said, calls, "p/m"), *results]


def load(messages, view=None, tokens=3000, model="p/m"):
    """As the store would give them."""
    view = view or View()
    prompts = [n for n, each in enumerate(messages) if isinstance(each, UserMessage)]
    opening = max(n for n in prompts if n <= view.start)
    history = [
        StoredMessage(n, each) for n, each in enumerate(messages) if n >= view.start or n == opening
    ]
    context = Context(model, view, history)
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
    while context.concede(objection) or context.guess(objection):
        if fold := context.fit():
            context.summarise(fold, None)
        shown.append(context.messages)
    return shown


def refused(history, objection, view=None, in_mid_reply=False, **options):
    """The view that a generation leaves when every one of its requests is refused."""
    context = load(history, view, **options)
    context.fit()
    if not in_mid_reply:
        concessions(context, objection)
    context.give_up(objection, in_mid_reply=in_mid_reply)
    return context.settled


def texts(messages):
    return ["-" if each.text == WITHHELD else each.text for each in messages]


TASK, ANSWER = UserMessage("task"), AssistantMessage("answer", model="p/m")
BAD, NEXT = UserMessage("bad"), UserMessage("next")


def test_a_first_refusal_for_another_reason_leaves_the_history_alone():
    assert concessions(load([TASK, NEXT]), Objection.OTHER) == []


def test_a_second_in_a_row_gives_up_more_and_more_but_only_for_that_model():
    searched = AssistantMessage("", (ToolCall("0", "Grep", '{"pattern": "bad"}'),), "p/m")
    history = [TASK, ANSWER, UserMessage("search"), searched, ToolResult("0", "found")]
    context = load([*history, NEXT], refused(history, Objection.OTHER))
    unanswered, replies, everything = concessions(context, Objection.OTHER)
    assert texts(unanswered) == ["task", "answer", "search", "", "-", "next"]
    assert unanswered[3].calls[0].arguments == "{}"
    assert texts(replies) == ["task", "-", "search", "", "-", "next"]
    assert texts(everything) == ["-", "-", "-", "", "-", "next"]

    assert load([*history, NEXT], context.settled).messages == [*history, NEXT]
    context.confirm()
    assert load([*history, NEXT], context.settled).messages == everything
    assert load([*history, NEXT], context.settled, model="p/other").messages == [*history, NEXT]


def test_flagged_prompts_are_withheld_however_often_they_come_and_nothing_else_is():
    history, view = [TASK, ANSWER], None
    for _ in range(3):
        view = refused(history := [*history, BAD], Objection.CONTENT, view)
    assert texts(load([*history, NEXT], view).messages) == ["task", "answer", "-", "-", "-", "next"]


def test_a_flagged_reply_is_withheld_and_its_prompt_only_if_that_happens_again():
    half = AssistantMessage("half", model="p/m")
    view = refused([TASK], Objection.CONTENT, in_mid_reply=True)
    assert texts(load([TASK, half, NEXT], view).messages) == ["task", "-", "next"]
    view = refused([TASK, half, NEXT], Objection.CONTENT, view, in_mid_reply=True)
    assert texts(load([TASK, half, NEXT, half, NEXT], view).messages) == [*"----", "next"]


@pytest.mark.parametrize("tokens", [3000, 100_000], ids=["known window", "unknown"])
def test_prompts_that_can_never_fit_cost_no_history(tokens):
    history, view = [TASK, *step(said=5000)], None
    for _ in range(2):
        history = [*history, UserMessage("x" * 50_000)]
        view = refused(history, Objection.LENGTH, view, tokens=tokens)
    context = load([*history, NEXT], view, tokens=100_000)
    assert (context.fit(), texts(context.messages)) == (
        None,
        ["task", "a" * 5000, "-", "-", "next"],
    )


def test_an_overflow_never_costs_the_task_the_summary_or_the_latest_result():
    history = [UserMessage("the task"), UserMessage("try again")]
    context = load(history, tokens=100_000)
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
            context = load(stored, context.settled, tokens)
            if not part and not any("characters cut" in each.text for each in earlier):
                assert context.messages[:-1] == earlier
        else:
            stored += part
            context.add(*part)
        if fold := context.fit():
            assert fold.request().tokens <= tokens + 200
            context.summarise(fold, None)
        context.confirm()
        shown = context.messages
        assert sum(map(estimate_tokens, shown)) <= tokens
        assert [each for each in shown if isinstance(each, UserMessage)][-1] == prompt
        calls = [call.id for each in shown for call in getattr(each, "calls", ())]
        assert calls == [each.call_id for each in shown if isinstance(each, ToolResult)]


def with_screenshots(count, size):
    context = Context("m", View(), [StoredMessage(0, UserMessage("Browse"))])
    context.allow(1_000_000)
    for number in range(count):
        reply = AssistantMessage("", (ToolCall(f"c{number}", "shot", "{}"),), "m")
        context.add(
            reply, ToolResult(f"c{number}", "page", images=(Image("image/png", "x" * size),))
        )
    return context


def shown_images(context):
    return [bool(each.images) for each in context.messages if isinstance(each, ToolResult)]


def test_the_oldest_images_go_when_together_they_are_too_large_to_send():
    (context := with_screenshots(5, 4_000_000)).fit()
    assert shown_images(context) == [False, False, False, True, True]


def test_an_image_goes_before_any_text_when_it_is_most_of_a_request_that_is_too_long():
    assert (context := with_screenshots(1, 900_000)).concede(Objection.LENGTH)
    assert (shown_images(context), context.fit()) == ([False], None)
