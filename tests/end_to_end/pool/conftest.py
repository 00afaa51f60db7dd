from contextlib import ExitStack

import pytest

from tests.support.mcp import open_mcp_session


@pytest.fixture
def connect():
    """Opens sessions on a daemon's `/mcp`, and closes their connections after the test."""
    with ExitStack() as stack:
        yield lambda daemon: stack.enter_context(open_mcp_session(daemon))
