"""How the commands reach the running daemon."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from .errors import CommandError

if TYPE_CHECKING:
    from ..client import Client


_NOT_RUNNING = 3  # What init scripts and systemctl use.


@contextmanager
def connect() -> Iterator["Client"]:
    from ..client import Client, ClientError, DaemonNotRunning

    try:
        with Client.connect() as client:
            yield client
    except ClientError as error:
        status = _NOT_RUNNING if isinstance(error, DaemonNotRunning) else 1
        raise CommandError(str(error), status) from None
