from functools import partial

import pytest
import trio

from roost.web import server


@pytest.fixture
async def connect(nursery):
    async def connect(app):
        await nursery.start(partial(server.serve, app, listener))
        return await trio.open_tcp_stream(*listener.getsockname())

    with server.listen(server.HOST, 0) as listener:
        yield connect
