from roost.actors.generation.context import Context
from roost.state.records import AssistantMessage, ToolCall, ToolResult, UserMessage


def exchange(name):
    call = ToolCall(name, "Bash", "{}")
    return [UserMessage(name), AssistantMessage("", (call,)), ToolResult(name, "x" * 3000)]


def test_the_oldest_whole_exchanges_are_left_out_to_fit():
    context = Context(exchange("a") + exchange("b") + exchange("c"))
    context.fit(8000)
    assert not context.shortened
    context.fit(3000)
    assert (context.messages, context.shortened) == (exchange("b") + exchange("c"), True)


def test_the_current_exchange_is_never_left_out():
    context = Context(exchange("a") + exchange("b"))
    assert [context.halve(), context.halve()] == [True, False]
    context.fit(1)
    assert context.messages == exchange("b")
