from roost.actors.generation.context import Context
from roost.state.records import (
    AssistantMessage,
    StopReason,
    StoredMessage,
    ToolCall,
    ToolResult,
    UserMessage,
)


def exchange(name, tokens=1000, ending=StopReason.COMPLETED):
    return [
        StoredMessage(UserMessage(name), None),
        StoredMessage(AssistantMessage("", (ToolCall(name, "Bash", "{}"),)), None),
        StoredMessage(ToolResult(name, "xxx" * tokens), ending),
    ]


def kept(context):
    names = "".join(message.text for message in context.messages[::3])
    assert names == "".join(result.call_id for result in context.messages[2::3])
    return names


def test_the_oldest_whole_exchanges_are_left_out_to_fit_but_never_the_current_one():
    context = Context(exchange("a") + exchange("b") + exchange("c"))
    context.fit(8000)
    assert (kept(context), context.shortened) == ("abc", False)
    context.fit(3000)
    assert (kept(context), context.shortened) == ("bc", True)
    context.fit(1)
    assert kept(context) == "c"


def test_one_huge_exchange_does_not_hide_those_before_it():
    history = exchange("a") + exchange("b", tokens=50_000) + exchange("c")
    (fitted := Context(history)).fit(8000)
    (refused := Context(history)).shed(too_long=True)
    assert (kept(fitted), kept(refused)) == ("ac", "ac")


def test_a_first_refusal_for_another_reason_leaves_the_history_alone():
    context = Context(exchange("a") + exchange("b"))
    assert (context.shed(too_long=False), kept(context)) == (False, "ab")


def test_after_an_earlier_failure_any_refusal_sheds_that_first_and_then_halves():
    failed = exchange("x", ending=StopReason.ERROR)
    context = Context(exchange("a") + exchange("b") + failed + exchange("c"))
    steps = []
    while context.shed(too_long=False):
        steps.append(kept(context))
    assert steps == ["abc", "bc", "c"]
