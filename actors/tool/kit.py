"""What stays the same from one run of a tool to the next."""

from attrs import Factory, frozen

from ...state.config import ToolSettings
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
    idle_timeout: float | None = None
    """Only for a tool that is started by whoever needs it."""
    survey: Survey = Factory(Survey)

    @property
    def has_functions(self) -> bool:
        return self.protocol in (MCP, OPENTOOL)

    @property
    def starts_on_call(self) -> bool:
        return self.has_functions and self.idle_timeout is not None
