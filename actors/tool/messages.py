"""The messages of a tool's actor."""

from collections.abc import Awaitable, Callable

from attrs import frozen

from ...supervisor import Reply
from .events import Cause
from .kit import Kit
from .status import ToolStatus


@frozen
class Start:
    afresh: bool
    cause: Cause
    reply: Reply[None]


@frozen
class Rouse:
    reply: Reply[None]


@frozen
class Released:
    """Its last user is done with it."""

    idle_timeout: float | None = None
    """If not the usual one."""


@frozen
class Idle:
    pass


@frozen
class Refit:
    kit: Kit
    reply: Reply[None]


@frozen
class Stop:
    reply: Reply[ToolStatus]


@frozen
class Delete:
    erase: Callable[[], Awaitable[None]]
    reply: Reply[None]


@frozen
class Erased:
    failure: Exception | None


@frozen
class Recheck:
    """Something that a launch, or the actor's own end, may have been waiting for is over."""


Message = Start | Rouse | Released | Idle | Refit | Stop | Delete | Erased | Recheck
