"""What a generation is asked, and what it works with."""

import httpx2
from attrs import frozen

from ...state.autonomy import Autonomy
from ...state.config import AgentConfig
from ..errors import AutonomyDenied
from ..runtime import Runtime
from .models import Models


@frozen
class Prompt:
    """A field left as None takes the session's value, or else the daemon's."""

    text: str
    model: str | None = None
    cwd: str | None = None
    autonomy: Autonomy | None = None
    max_turns: int | None = None


@frozen
class Engine:
    runtime: Runtime
    config: AgentConfig
    models: Models
    http: httpx2.AsyncClient

    def autonomy_for(self, prompt: Prompt) -> Autonomy:
        cap = self.config.max_autonomy
        if prompt.autonomy is None:
            return min(Autonomy.BASIC, cap, key=lambda autonomy: autonomy.level)
        if prompt.autonomy.level > cap.level:
            raise AutonomyDenied(
                f'autonomy "{prompt.autonomy}" is above this daemon\'s cap of "{cap}"; '
                "raise max_autonomy under [agent] in its configuration"
            )
        return prompt.autonomy
