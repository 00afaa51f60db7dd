"""The life cycle of a generation, and what others may see of it while it runs."""

import time
from enum import StrEnum

from ...supervisor import Journal, Lifecycle

TEXT_KEPT = 16 * 1024 * 1024
"""Characters by which a reader of the reply may fall behind."""
_COST_OF_A_PIECE = 100


class Phase(StrEnum):
    STORING = "storing"
    QUEUED = "queued"
    LOADING = "loading"
    SUMMARISING = "summarising"
    WAITING = "waiting"
    STREAMING = "streaming"
    TOOL = "tool"
    APPROVAL = "approval"
    ENDING = "ending"
    ENDED = "ended"


_TRANSITIONS: dict[Phase, set[Phase]] = {
    Phase.STORING: {Phase.QUEUED, Phase.ENDING},
    Phase.QUEUED: {Phase.LOADING, Phase.WAITING, Phase.ENDING},
    Phase.LOADING: {Phase.WAITING, Phase.ENDING},
    Phase.SUMMARISING: {Phase.WAITING, Phase.ENDING},
    Phase.WAITING: {Phase.SUMMARISING, Phase.STREAMING, Phase.TOOL, Phase.ENDING},
    Phase.STREAMING: {Phase.SUMMARISING, Phase.WAITING, Phase.TOOL, Phase.ENDING},
    Phase.TOOL: {Phase.APPROVAL, Phase.SUMMARISING, Phase.WAITING, Phase.ENDING},
    Phase.APPROVAL: {Phase.TOOL, Phase.ENDING},
    Phase.ENDING: {Phase.ENDED},
    Phase.ENDED: set(),
}


class Progress:
    def __init__(self) -> None:
        self.life = Lifecycle(_TRANSITIONS, Phase.STORING)
        self.text = Journal[str](TEXT_KEPT, weigh=lambda piece: len(piece) + _COST_OF_A_PIECE)
        self.last_advance = time.time()

    def advance(self, phase: Phase) -> None:
        if phase is not self.life.state:
            self.life.move(phase)
        self.touch()

    def touch(self) -> None:
        self.last_advance = time.time()
