"""What stays the same from one run of a tool to the next."""

from attrs import Factory, frozen

from ...state.config import Configured, ToolSettings
from ...supervisor.process import Spawner
from .dialect import Dialect
from .log import ToolLog
from .probe import Prober
from .program import Program
from .survey import Survey

MCP = "mcp"
OPENTOOL = "opentool"
MODEL = "model"


@frozen(kw_only=True)
class Kit:
    protocol: str
    settings: ToolSettings
    program: Program | None
    """None for a server that somebody else runs."""
    dialect: Dialect
    spawner: Spawner
    log: ToolLog
    prober: Prober | None = None
    boots: bool = False
    """It starts with the daemon, unless it was told to stop."""
    stops_when_idle: bool = False
    survey: Survey = Factory(Survey)

    @property
    def idle_timeout(self) -> float | None:
        settings = self.settings
        if self.stops_when_idle and isinstance(settings, Configured):
            return settings.idle_timeout
        return None

    @property
    def has_functions(self) -> bool:
        return self.protocol in (MCP, OPENTOOL)

    @property
    def starts_on_call(self) -> bool:
        return self.has_functions and self.stops_when_idle
