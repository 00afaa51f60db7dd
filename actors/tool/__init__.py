"""Programs that the daemon keeps running, and servers that it keeps connected."""

from . import calls
from .changes import Changes
from .copies import is_per_session
from .dialect import Call, Receiver
from .entry import Notice
from .events import Cause, Change, ToolEvent
from .kit import MCP, OPENTOOL
from .mcp import INSTANCE
from .model_server import ModelServerDialect
from .offer import Offer, as_text, text_result
from .opentool import parse_arguments, parse_host_type
from .pool import ToolPool
from .status import ToolStatus
from .tool import Tool

__all__ = [
    "INSTANCE",
    "MCP",
    "OPENTOOL",
    "Call",
    "Cause",
    "Change",
    "Changes",
    "ModelServerDialect",
    "Notice",
    "Offer",
    "Receiver",
    "Tool",
    "ToolEvent",
    "ToolPool",
    "ToolStatus",
    "as_text",
    "calls",
    "is_per_session",
    "parse_arguments",
    "parse_host_type",
    "text_result",
]
