"""What all generations work with."""

from pathlib import Path

import httpx2
import trio
from attrs import Factory, frozen

from ...state.autonomy import Autonomy
from ...state.config import AgentConfig
from ...state.errors import UnknownPersona
from ...state.personas import Persona, find_persona
from ...state.records import SessionRecord
from ..errors import AutonomyDenied, PriceUnknown
from ..model import Models, Pace
from ..runtime import Runtime
from ..tool import ToolPool
from ..workspace.sandbox import Bubblewrap
from ..workspace.workspaces import Workspaces
from .approvals import Approvals
from .ledger import Ledger
from .prompt import Prompt, Setup

NO_PERSONA = "none"


@frozen
class Engine:
    runtime: Runtime
    config: AgentConfig
    models: Models
    http: httpx2.AsyncClient
    tools: ToolPool
    workspaces: Workspaces
    bubblewrap: Bubblewrap
    approvals: Approvals
    ledger: Ledger
    persona_folders: list[Path]
    pace: Pace = Factory(Pace)

    async def prepare(self, prompt: Prompt, session_id: str, stored: SessionRecord | None) -> Setup:
        """Raises the reason why the prompt cannot be answered, if there is one."""
        config, autonomy = self.config, self._autonomy(prompt)
        persona = await self._persona(prompt.persona or (stored.persona if stored else None))
        if stored and stored.model and not prompt.model:
            model = self.models.resolve_stored(stored.model)
        else:
            model = self.models.resolve(prompt.model or (persona.model if persona else None))
        if prompt.workspace:
            await self.workspaces.check(prompt.workspace, session_id)
        workspace = prompt.workspace or (stored and stored.workspace)

        tariff = await self.models.tariff(model)
        cap = config.max_cost_usd if prompt.max_cost_usd is None else prompt.max_cost_usd
        if not tariff.is_known and (cap, config.max_daily_cost_usd) != (None, None):
            raise PriceUnknown(
                f"the price of {model.full_name} is unknown, so a cost cap cannot be kept; put "
                f'its input and output under [prices."{model.full_name}"] in the configuration'
            )
        workspace = workspace or self.workspaces.default_for(session_id)
        max_turns = prompt.max_turns or config.max_turns
        return Setup(model, tariff, autonomy, workspace, persona, max_turns, cap)

    def _autonomy(self, prompt: Prompt) -> Autonomy:
        cap = self.config.max_autonomy
        if prompt.autonomy is None:
            return min(Autonomy.BASIC, cap, key=lambda autonomy: autonomy.level)
        if prompt.autonomy.level > cap.level:
            raise AutonomyDenied(
                f'autonomy "{prompt.autonomy}" is above this daemon\'s cap of "{cap}"; '
                "raise max_autonomy under [agent] in its configuration"
            )
        return prompt.autonomy

    async def _persona(self, name: str | None) -> Persona | None:
        if name is None or name.lower() == NO_PERSONA:
            return None
        try:
            return await trio.to_thread.run_sync(find_persona, self.persona_folders, name)
        except UnknownPersona as error:
            raise UnknownPersona(f'{error}; or ask for the agent "{NO_PERSONA}"') from None
