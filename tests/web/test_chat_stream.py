"""A stream over long stretches of virtual time."""

from types import SimpleNamespace

import httpx2
import trio

from roost.actors.generation import Outcome
from roost.state.records import StopReason, Usage
from roost.supervisor import Journal
from tests.support.routes import rho_app_with


async def stream_of(text):
    async def submit(*_):
        return SimpleNamespace(
            session_id="s",
            read_text=text.read,
            outcome=Outcome(StopReason.COMPLETED, 1, Usage(), None),
        )

    app = rho_app_with(sessions=SimpleNamespace(submit=submit))
    headers = {"X-API-Key": "key", "Accept": "text/event-stream"}
    transport = httpx2.ASGITransport(app)
    async with httpx2.AsyncClient(transport=transport, base_url="http://localhost") as client:
        return (await client.post("/v1/chat", json={"prompt": "hi"}, headers=headers)).text


async def test_a_quiet_stream_sends_comments_and_is_never_cut(autojump_clock, nursery):
    text = Journal(1000)

    async def answer_late():
        await trio.sleep(601)
        text.append("at last")
        text.close()

    nursery.start_soon(answer_late)
    assert (await stream_of(text)).startswith(
        ": keep-alive\n\n" * 40 + "data: at last\n\nevent: done"
    )


async def test_a_reader_that_has_missed_text_gets_an_error_and_not_the_rest():
    text = Journal(1, weigh=len)
    for piece in "ab":
        text.append(piece)
    assert (await stream_of(text)).startswith("event: error\ndata: this stream was read too slowly")
