"""Programs that the daemon keeps running."""

from .pool import ToolPool
from .status import ToolStatus
from .tool import Tool

__all__ = ["Tool", "ToolPool", "ToolStatus"]
