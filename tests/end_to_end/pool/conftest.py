from contextlib import ExitStack

import pytest

from tests.support.mcp import McpSession


@pytest.fixture
def connect():
    """Opens sessions on a daemon's `/mcp`, and closes their connections after the test."""
    with ExitStack() as stack:
        yield lambda daemon: stack.enter_context(McpSession(daemon))
