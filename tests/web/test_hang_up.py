"""A client that leaves is no error, wherever its request has got to."""

from contextlib import suppress

import pytest
import trio
from quart import request

from roost.web.access import allow, anyone
from roost.web.app import App, scope_of_request
from tests.support.routes import door
from tests.support.waiting import DEADLINE

UNFINISHED_UPLOAD = b"POST / HTTP/1.1\r\nHost: localhost\r\nContent-Length: 2\r\n\r\n{"


async def wait_for_the_body():
    await request.get_data()


async def finish_as_the_client_leaves():
    with suppress(trio.Cancelled):
        await trio.sleep_forever()


@pytest.mark.parametrize(
    "work", [trio.sleep_forever, wait_for_the_body, finish_as_the_client_leaves]
)
async def test_a_hang_up_ends_the_request_and_logs_nothing(connect, caplog, work):
    app = App("test", door(), unknown_routes=anyone, max_body_size=100)
    began, scopes = trio.Event(), []

    @app.post("/")
    @allow(anyone)
    async def view():
        scopes.append(scope_of_request())
        began.set()
        await work()
        return "too late"

    with trio.fail_after(DEADLINE):
        async with await connect(app) as client:
            await client.send_all(UNFINISHED_UPLOAD)
            await began.wait()
        with scopes[0]:
            await trio.sleep_forever()
    await trio.testing.wait_all_tasks_blocked()
    assert caplog.text == ""
