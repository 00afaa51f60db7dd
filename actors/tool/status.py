"""What a tool tells others about itself."""

from attrs import evolve, frozen

from ...supervisor import ChildState, ChildStatistics
from ...supervisor.process import describe_exit


@frozen
class ToolStatus:
    id: str
    alias: str
    protocol: str
    state: ChildState
    pid: int | None
    restarts: int
    uptime_seconds: float | None
    reason: str | None
    """Why it is not running."""
    last_output: str | None

    def of_process(self, process: ChildStatistics, pid: int | None, tail: str) -> "ToolStatus":
        status = evolve(self, state=process.state, pid=pid, reason=None)
        match process.state:
            case ChildState.RUNNING:
                return evolve(status, uptime_seconds=round(process.seconds_in_state, 3))
            case ChildState.STARTING | ChildState.STOPPING:
                return status
            case ChildState.BACKOFF | ChildState.STOPPED | ChildState.FAILED:
                return evolve(status, reason=process.failure or describe_exit(0), last_output=tail)
