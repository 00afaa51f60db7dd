"""Everything the client raises. Each message is fit to show to a user."""

from collections.abc import Iterator
from contextlib import contextmanager

from ..state.errors import StateError


class ClientError(Exception):
    pass


class DaemonNotRunning(ClientError):
    pass


class ConnectionFailed(ClientError):
    """The request may or may not have had its effect."""


class ApiError(ClientError):
    """The daemon refused or failed. `status` is None for an error that ended a stream."""

    def __init__(
        self,
        message: str,
        code: str | None,
        status: int | None = None,
        *,
        retryable: bool = False,
        tool_id: str | None = None,
    ) -> None:
        super().__init__(message)
        self.code = code
        self.status = status
        self.retryable = retryable
        self.tool_id = tool_id
        """Of the tool that a failed create has left."""


class LocalError(ClientError):
    """A file of the home, or the sudo token's, cannot be used, or a name cannot be sent."""


@contextmanager
def translating_file_errors() -> Iterator[None]:
    try:
        yield
    except StateError as error:
        raise LocalError(str(error)) from None
