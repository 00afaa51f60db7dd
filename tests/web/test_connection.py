"""What would take minutes from outside, with the server in the test's own process."""

import trio

from roost.web.connection import _Outbox

REQUEST = b"GET / HTTP/1.1\r\nHost: localhost\r\n\r\n"


async def respond(send, pieces):
    await send({"type": "http.response.start", "status": 200})
    for piece in pieces:
        await send({"type": "http.response.body", "body": piece, "more_body": True})
    await send({"type": "http.response.body"})


async def test_a_connection_is_closed_when_idle_and_not_while_it_is_answered(connect, mock_clock):
    async def app(scope, receive, send):
        mock_clock.jump(1000)
        await trio.testing.wait_all_tasks_blocked()
        await respond(send, [b"late"])

    async with await connect(app) as client:
        await client.send_all(REQUEST)
        assert (await client.receive_some()).endswith(b"late\r\n0\r\n\r\n")
        await client.send_all(b"GET / HT")
        await trio.testing.wait_all_tasks_blocked()
        mock_clock.jump(76)
        assert await client.receive_some() == b""


async def test_a_response_is_made_no_faster_than_it_is_read(connect):
    made = []

    async def app(scope, receive, send):
        await respond(send, (made.append(n) or bytes(2**16) for n in range(2000)))

    async with await connect(app) as client:
        await client.send_all(REQUEST)
        size = len(await client.receive_some())
        await trio.testing.wait_all_tasks_blocked()
        assert len(made) < 500
        while size < 2000 * 2**16:
            size += len(await client.receive_some(2**20))


async def test_writes_keep_their_order_while_the_client_is_behind(nursery):
    """HTTP/2 has several senders, and its headers cannot be decoded in another order."""
    ours, theirs = trio.testing.lockstep_stream_one_way_pair()
    nursery.start_soon((outbox := _Outbox(ours)).run, None)
    pieces, received = [bytes(100_000), *(bytes([number]) for number in range(20))], b""
    for piece in pieces:
        nursery.start_soon(outbox.put, piece)
        await trio.testing.wait_all_tasks_blocked()
    while len(received) < sum(map(len, pieces)):
        received += await theirs.receive_some()
    assert received == b"".join(pieces)
