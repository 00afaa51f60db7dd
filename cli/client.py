"""How the commands reach the running daemon."""

from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, TypeVar

from .errors import CommandError

if TYPE_CHECKING:
    from ..client import Client

T = TypeVar("T")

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


def choose(kind: str, wanted: str, items: Collection[T], names: Callable[[T], list[str]]) -> T:
    """The one item that goes by that name. Its names run from its id, which wins, to its best."""
    found = [item for item in items if wanted == names(item)[0]]
    found = found or [item for item in items if wanted in names(item)]
    if not found:
        raise CommandError(f"there is no {kind} {wanted!r}; see `roost {kind} list`")
    if len(found) > 1:
        ids = ", ".join(f"{names(item)[0]} ({names(item)[-1]})" for item in found)
        raise CommandError(f"more than one {kind} is called {wanted!r}; choose from {ids}")
    return found[0]
