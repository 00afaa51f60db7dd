"""What happens to tools, for those who keep a list of the usable ones."""

from enum import StrEnum

from attrs import frozen

from ...state.tools import ToolRecord
from ...supervisor import ChildState


class Change(StrEnum):
    STARTING = "starting"
    READY = "ready"
    DRAINING = "draining"
    UNAVAILABLE = "unavailable"
    REMOVED = "removed"


class Cause(StrEnum):
    CREATED = "created"
    STARTED = "started"
    STOP_REQUESTED = "stop_requested"
    DELETE_REQUESTED = "delete_requested"
    HEALTHCHECK_FAILED = "healthcheck_failed"
    DELETED = "deleted"


@frozen
class ToolEvent:
    change: Change
    cause: Cause
    protocol: str
    record: ToolRecord
    at: float


def change_on_entering(state: ChildState, *, asked: bool) -> Change | None:
    """`asked` is whether a stop has been requested."""
    match state:
        case ChildState.STARTING:
            return Change.STARTING
        case ChildState.RUNNING:
            return Change.READY
        case ChildState.STOPPING:
            return Change.DRAINING if asked else Change.UNAVAILABLE
        case _:
            return None
