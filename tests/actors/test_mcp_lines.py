import pytest

from roost.actors.tool.mcp.lines import Lines

OUTPUT = (
    'Starting\r\n\n{"jsonrpc":"2.0","id":1,"result":{"text":"café"}}\r\n'
    '{"msg": "a log line"}\nready> {"jsonrpc":"2.0","method":"notifications/x"}\n'
    '{"result":{"id":9,"cut,"jsonrpc":"2.0","id":2}\n'
).encode()


@pytest.mark.parametrize("size", [len(OUTPUT), 1])
def test_messages_are_told_from_other_output_wherever_the_reads_cut(size):
    lines = Lines((other := []).append)
    pieces = (OUTPUT[start : start + size] for start in range(0, len(OUTPUT), size))
    result, notification, broken = (message for piece in pieces for message in lines.feed(piece))
    assert (result.result, notification.method) == ({"text": "café"}, "notifications/x")
    assert (broken.id, broken.error.message) == (2, "the tool's reply is not a valid message")
    assert other[:3] == ["Starting", '{"msg": "a log line"}', "ready> "]
