from hypothesis import given
from hypothesis import strategies as st

from roost.actors.errors import RequestRefused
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


def refusal(too_long=False):
    return RequestRefused("no", too_long=too_long, about_reasoning=False)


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


def test_a_first_refusal_for_another_reason_leaves_the_history_alone():
    assert not load([UserMessage("a"), *step(), UserMessage("b")]).concede(refusal())


def test_after_an_earlier_failure_any_refusal_gives_up_that_step_and_then_the_rest():
    history = [UserMessage("a"), *step(500), *step(7), UserMessage("b")]
    context = load(history, failed=[4])
    assert context.concede(refusal())
    assert context.messages == [*history[:3], history[-1]]
    assert load(history, context.view, failed=[4]).messages == context.messages

    concessions = 0
    while context.concede(refusal()):
        context.fit()
        concessions += 1
    assert (context.messages, concessions < 8) == ([history[-1]], True)


SIZES = st.sampled_from([0, 10, 400, 3000, 40_000])
STEPS = st.builds(lambda sizes, said: step(*sizes, said=said), st.lists(SIZES, min_size=1), SIZES)


@given(st.lists(STEPS | SIZES, max_size=12), st.sampled_from([500, 3000, 20_000]))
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
