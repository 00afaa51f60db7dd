"""Programs that the daemon keeps running."""

from . import calls
from .dialect import Call
from .events import Cause, Change, ToolEvent
from .model_server import ModelServerDialect
from .opentool import parse_arguments, parse_host_type
from .pool import OPENTOOL, ToolPool
from .status import ToolStatus
from .tool import Tool

__all__ = [
    "OPENTOOL",
    "Call",
    "Cause",
    "Change",
    "ModelServerDialect",
    "Tool",
    "ToolEvent",
    "ToolPool",
    "ToolStatus",
    "calls",
    "parse_arguments",
    "parse_host_type",
]
