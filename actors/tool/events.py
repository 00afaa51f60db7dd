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


def on_entering(
    state: ChildState, launched_as: Cause, last: Change, *, asked: bool
) -> tuple[Change, Cause] | None:
    """The event for a move of a tool's child. `asked` is whether a stop has been requested."""
    match state:
        case ChildState.STARTING:
            return Change.STARTING, launched_as
        case ChildState.RUNNING:
            return Change.READY, launched_as
        case ChildState.STOPPING if last in (Change.STARTING, Change.READY):
            if asked:
                return Change.DRAINING, Cause.STOP_REQUESTED
            return Change.UNAVAILABLE, Cause.HEALTHCHECK_FAILED
    return None
