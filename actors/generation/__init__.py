"""The work that answers one prompt: requests to a model, and the tool calls between them."""

from .approvals import Answer, Approvals
from .engine import Engine
from .feed import Feed, Snapshot
from .generation import Generation, Outcome
from .ledger import Ledger
from .progress import Phase
from .prompt import Prompt
from .transcript import Transcript

__all__ = [
    "Answer",
    "Approvals",
    "Engine",
    "Feed",
    "Generation",
    "Ledger",
    "Outcome",
    "Phase",
    "Prompt",
    "Snapshot",
    "Transcript",
]
