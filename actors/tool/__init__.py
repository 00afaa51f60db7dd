"""Programs that the daemon keeps running."""

from .pool import ToolPool
from .tool import Tool, ToolStatus

__all__ = ["Tool", "ToolPool", "ToolStatus"]
