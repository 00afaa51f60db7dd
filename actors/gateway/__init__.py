"""The whole pool as one set of functions, prompts and resources, for agents and MCP clients."""

from .menu import FOR_CLIENTS, FOR_MODELS, SEPARATOR, Item, Menu
from .patron import Patron

__all__ = ["FOR_CLIENTS", "FOR_MODELS", "SEPARATOR", "Item", "Menu", "Patron"]
