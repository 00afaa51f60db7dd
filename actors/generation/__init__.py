"""The work that answers one prompt: requests to a model, and the tool calls between them."""

from .generation import Generation, Outcome
from .models import Models
from .progress import Phase
from .prompt import Engine, Prompt
from .transcript import Transcript

__all__ = [
    "Engine",
    "Generation",
    "Models",
    "Outcome",
    "Phase",
    "Prompt",
    "Transcript",
]
