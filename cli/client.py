"""How the commands reach the running daemon."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from .errors import CommandError

if TYPE_CHECKING:
    from ..client import Client


_NOT_RUNNING = 3  # What init scripts and systemctl use.
_WRONG_OPTIONS = "invalid_chat_request", "invalid_workspace"


@contextmanager
def connect() -> Iterator["Client"]:
    from ..client import ApiError, Client, ClientError, DaemonNotRunning

    try:
        with Client.connect() as client:
            yield client
    except ClientError as error:
        is_misuse = isinstance(error, ApiError) and error.code in _WRONG_OPTIONS
        status = _NOT_RUNNING if isinstance(error, DaemonNotRunning) else 2 if is_misuse else 1
        raise CommandError(str(error), status) from None
