"""Durable conversations, each of which answers its prompts one at a time."""

from .roster import Roster
from .sessions import Sessions
from .status import AgentStatus

__all__ = ["AgentStatus", "Roster", "Sessions"]
